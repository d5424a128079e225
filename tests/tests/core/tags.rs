//! Tags: who is woken, in what order, and what a dropped wait leaves.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::thread;

use futures::FutureExt;
use runq_exec::tag::Tags;
use runq_exec::{Executor, Runq, Strip, block_on};
use runq_exec_tests::{DropCounter, Log, catch_panic, on_another_thread, with_deadline};
use tokio_test::{assert_pending, assert_ready_eq, task};

use crate::support::{say, trace};

/// A mock task that has polled `wait` once, and found it pending.
#[track_caller]
fn waiting<F: Future<Output: std::fmt::Debug>>(wait: F) -> task::Spawn<F> {
    let mut task = task::spawn(wait);
    assert_pending!(task.poll());
    assert!(!task.is_woken());
    task
}

#[test]
fn a_signal_wakes_every_waiter_on_its_tag_and_no_other() {
    let tags = Tags::new();
    let [mut a, mut b, mut other] = ["x", "x", "y"].map(|tag| waiting(tags.wait(tag)));
    assert_eq!(tags.clone().signal(&"x"), 2);
    assert_eq!(
        [a.is_woken(), b.is_woken(), other.is_woken()],
        [true, true, false]
    );
    assert_ready_eq!(a.poll(), "x");
    assert_ready_eq!(b.poll(), "x");
    assert_pending!(other.poll());
}

#[test]
fn a_signal_with_no_waiter_is_forgotten() {
    let tags = Tags::new();
    assert_eq!(
        (
            tags.signal(&1),
            tags.signal_one(&1),
            tags.signal_where(|_| true)
        ),
        (0, false, 0)
    );
    assert_pending!(waiting(tags.wait(1)).poll());
}

#[test]
fn a_wait_counts_from_its_creation() {
    let tags = Tags::new();
    let (one, any, matching) = (
        tags.wait(1),
        tags.wait_any([2, 1]),
        tags.wait_where(|tag| *tag < 5),
    );
    assert_eq!(tags.signal(&1), 3);
    assert_eq!(
        [
            one.now_or_never(),
            any.now_or_never(),
            matching.now_or_never()
        ],
        [Some(1); 3]
    );
}

#[test]
fn a_wait_is_claimed_once_by_the_first_signal() {
    let tags = Tags::new();
    let mut any = waiting(tags.wait_any([1, 2, 2, 3]));
    let mut matching = waiting(tags.wait_where(|tag| *tag > 1));
    assert_eq!([2, 2, 1, 3].map(|tag| tags.signal(&tag)), [2, 0, 0, 0]);
    assert_ready_eq!(any.poll(), 2);
    assert_ready_eq!(matching.poll(), 2);
}

#[test]
fn a_wait_on_no_tags_is_never_signalled() {
    let tags = Tags::<u8>::new();
    let mut wait = waiting(tags.wait_any([]));
    assert_eq!(tags.signal_where(|_| true), 0);
    assert_pending!(wait.poll());
}

#[test]
fn a_wait_keeps_only_its_latest_waker() {
    let tags = Tags::new();
    let mut wait = Box::pin(tags.wait(1));
    let (mut earlier, mut latest) = (task::spawn(()), task::spawn(()));
    assert_pending!(earlier.enter(|cx, _| wait.poll_unpin(cx)));
    for _ in 0..3 {
        assert_pending!(latest.enter(|cx, _| wait.poll_unpin(cx)));
    }
    assert_eq!(
        (earlier.waker_ref_count(), latest.waker_ref_count()),
        (1, 2)
    );
    assert_eq!(tags.signal(&1), 1);
    assert_eq!(
        (
            earlier.is_woken(),
            latest.is_woken(),
            latest.waker_ref_count()
        ),
        (false, true, 1)
    );
}

#[test]
fn waiters_of_every_kind_wake_in_order_of_creation() {
    let signals: [fn(&Tags<u8>); 2] = [
        |tags| assert_eq!(tags.signal(&1), 4),
        |tags| {
            assert_eq!(
                [(); 5].map(|()| tags.signal_one(&1)),
                [true, true, true, true, false]
            )
        },
    ];
    for signal in signals {
        let (ex, tags, log) = (Executor::fair(), Tags::new(), Log::new());
        let waits = [
            log.after(tags.wait(1), "a").boxed(),
            log.after(tags.wait_where(|_| true), "b").boxed(),
            log.after(tags.wait_any([2, 1]), "c").boxed(),
            log.after(tags.wait(1), "d").boxed(),
        ];
        waits
            .into_iter()
            .rev()
            .for_each(|wait| drop(ex.spawn(wait)));
        ex.run_until_stalled();
        signal(&tags);
        ex.run_until_stalled();
        assert_eq!(log.take(), "a b c d");
    }
}

#[test]
fn signal_where_wakes_oldest_first_across_tags() {
    let (ex, tags, log) = (Executor::fair(), Tags::new(), Log::new());
    for tag in [9, 3, 7, 4, 3, 1, 5, 9, 11] {
        let log = log.clone();
        ex.spawn(tags.wait(tag).map(move |tag| log.push(tag)));
    }
    ex.run_until_stalled();
    assert_eq!(tags.signal_where(|tag| tag % 2 == 1), 8);
    ex.run_until_stalled();
    assert_eq!(log.take(), "9 3 7 3 1 5 9 11");
}

#[test]
fn signal_where_matches_concrete_tags_only_and_counts_a_wait_once() {
    let tags = Tags::new();
    let (mut any, matching) = (
        waiting(tags.wait_any([1, 2, 3])),
        waiting(tags.wait_where(|_| true)),
    );
    assert_eq!(tags.signal_where(|tag| *tag > 1), 1);
    assert!(matches!(any.poll(), std::task::Poll::Ready(2 | 3)));
    assert!(!matching.is_woken());
}

#[test]
fn a_predicate_that_refuses_a_tag_keeps_waiting() {
    let tags = Tags::new();
    let (mut even, mut exact) = (
        waiting(tags.wait_where(|tag| tag % 2 == 0)),
        waiting(tags.wait(1)),
    );
    assert!(tags.signal_one(&1) && !even.is_woken());
    assert_ready_eq!(exact.poll(), 1);
    assert_eq!((tags.signal(&3), tags.signal(&4)), (0, 1));
    assert_ready_eq!(even.poll(), 4);
}

#[test]
fn a_dropped_wait_leaves_no_tag_predicate_or_waker_behind() {
    let (tags, tag, drops) = (Tags::new(), Arc::new(1), DropCounter::new());
    let token = drops.token();
    let mut waits = [
        tags.wait(tag.clone()).boxed(),
        tags.wait_any([tag.clone(), Arc::new(2)]).boxed(),
        tags.wait_where(move |_| {
            let _owned = &token;
            true
        })
        .boxed(),
    ];
    let mut task = task::spawn(());
    for wait in &mut waits {
        assert_pending!(task.enter(|cx, _| wait.poll_unpin(cx)));
    }
    drop(waits);
    assert_eq!(
        (
            Arc::strong_count(&tag),
            drops.count(),
            task.waker_ref_count()
        ),
        (1, 1, 1)
    );
    assert_eq!((tags.signal(&tag), task.is_woken()), (0, false));
}

#[test]
fn a_dropped_wait_hands_an_unconsumed_signal_one_to_the_next_waiter() {
    let tags = Tags::new();
    let (first, second) = (tags.wait_any([2, 1]), waiting(tags.wait_where(|_| true)));
    let (other, mut third, fourth) = (
        waiting(tags.wait(2)),
        waiting(tags.wait(1)),
        waiting(tags.wait(1)),
    );
    assert!(tags.signal_one(&1) && !second.is_woken());
    drop(first);
    assert!(second.is_woken() && !third.is_woken());
    drop(second);
    assert!(third.is_woken());
    assert_ready_eq!(third.poll(), 1);
    drop(third);
    assert!(!fourth.is_woken() && !other.is_woken());
}

#[test]
fn a_dropped_wait_hands_on_no_broadcast_and_stores_no_signal() {
    let tags = Tags::new();
    let first = tags.wait(1);
    assert_eq!(tags.signal(&1), 1);
    let second = waiting(tags.wait(1));
    drop(first);
    assert!(!second.is_woken());
    assert!(tags.signal_one(&1));
    drop(second);
    assert_pending!(waiting(tags.wait(1)).poll());
}

#[test]
fn a_wait_outlives_its_table_and_crosses_threads() {
    fn shareable<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let tags = Tags::new();
    let unsync = Cell::new(1);
    let (one, matching) = (
        shareable(tags.wait(1)),
        shareable(tags.wait_where(move |tag| *tag == unsync.get())),
    );
    tags.signal(&1);
    drop(tags);
    assert_eq!(
        on_another_thread(|| (one.now_or_never(), matching.now_or_never())),
        (Some(1), Some(1))
    );
}

#[test]
fn a_waker_may_use_the_table_when_woken_or_dropped() {
    struct Reenter(Tags<u8>, Log);
    impl Wake for Reenter {
        fn wake(self: Arc<Self>) {
            self.1.push(format_args!("woken:{}", self.0.signal(&2)));
        }
    }
    impl Drop for Reenter {
        fn drop(&mut self) {
            self.1.push(format_args!("dropped:{}", self.0.signal(&2)));
        }
    }

    with_deadline(|| {
        let (tags, log) = (Tags::new(), Log::new());
        let register = |wait: &mut futures::future::BoxFuture<'_, u8>| {
            let waker = Waker::from(Arc::new(Reenter(tags.clone(), log.clone())));
            assert_pending!(wait.poll_unpin(&mut Context::from_waker(&waker)));
        };
        let signals: [fn(&Tags<u8>); 3] = [
            |tags| _ = tags.signal(&1),
            |tags| _ = tags.signal_one(&1),
            |tags| _ = tags.signal_where(|tag| *tag == 1),
        ];
        for signal in signals {
            let (mut wait, _other) = (tags.wait(1).boxed(), tags.wait(2));
            register(&mut wait);
            signal(&tags);
            assert_eq!(log.take(), "woken:1 dropped:0");
        }
        let mut wait = tags.wait(1).boxed();
        register(&mut wait);
        register(&mut wait);
        drop(wait);
        assert_eq!(log.take(), "dropped:0 dropped:0");
    });
}

#[test]
fn a_predicate_may_own_a_wait_on_the_same_table() {
    with_deadline(|| {
        let tags = Tags::new();
        for signalled in [false, true] {
            let inner = tags.wait(2);
            let outer = tags.wait_where(move |tag| {
                let _owned = &inner;
                *tag == 1
            });
            if signalled {
                assert_eq!(tags.signal(&1), 1);
            }
            drop(outer);
            assert_eq!(tags.signal(&2), 0);
        }
    });
}

#[test]
fn a_panicking_predicate_leaves_the_table_usable_and_loses_no_waiter() {
    with_deadline(|| {
        let tags = Tags::new();
        let mut before = waiting(tags.wait(1));
        let bomb = tags.wait_where(|_| panic!("stored"));
        let mut after = waiting(tags.wait(1));
        assert_eq!(
            catch_panic(|| tags.signal(&1)).unwrap_err().message,
            "stored"
        );
        assert_eq!(
            catch_panic(|| tags.signal_where(|_| panic!("given")))
                .unwrap_err()
                .message,
            "given"
        );
        drop(bomb);
        tags.signal(&1);
        assert!(before.is_woken() && after.is_woken());
        assert_ready_eq!(before.poll(), 1);
        assert_ready_eq!(after.poll(), 1);
    });
}

#[test]
fn a_signal_does_not_look_at_other_tags() {
    thread_local!(static LOOKS: Cell<usize> = const { Cell::new(0) });
    #[derive(Clone)]
    struct Counted(u32);
    impl PartialEq for Counted {
        fn eq(&self, other: &Self) -> bool {
            LOOKS.set(LOOKS.get() + 1);
            self.0 == other.0
        }
    }
    impl Eq for Counted {}
    impl Hash for Counted {
        fn hash<H: Hasher>(&self, state: &mut H) {
            LOOKS.set(LOOKS.get() + 1);
            self.0.hash(state);
        }
    }

    with_deadline(|| {
        let tags = Tags::new();
        let _waits: Vec<_> = (0..100_000).map(|n| tags.wait(Counted(n))).collect();
        LOOKS.set(0);
        assert_eq!(
            (0..100)
                .map(|n| tags.signal(&Counted(n * 1000)))
                .sum::<usize>(),
            100
        );
        assert!(
            LOOKS.get() < 100 * 10,
            "{} hashes and comparisons",
            LOOKS.get()
        );
    });
}

#[test]
fn many_waits_on_one_tag_are_dropped_and_signalled_one_by_one_in_linear_time() {
    with_deadline(|| {
        let tags = Tags::new();
        let mut waits: Vec<_> = (0..300_000).map(|_| Some(tags.wait(1))).collect();
        waits
            .iter_mut()
            .rev()
            .step_by(2)
            .for_each(|wait| *wait = None);
        assert_eq!(
            std::iter::repeat_with(|| tags.signal_one(&1))
                .take_while(|&woke| woke)
                .count(),
            150_000
        );
    });
}

#[test]
fn a_thunk_blocks_on_a_tag_through_after() {
    let (q, tags, log) = (Runq::fair(), Tags::new(), Log::new());
    let (table, inner) = (tags.clone(), log.clone());
    let thunk = Strip::new(move || {
        Some(Strip::after(table.wait("go"), move |tag| {
            Some(say(&inner, tag))
        }))
    });
    assert_eq!(trace(&q, &log, [thunk]), "");
    assert_eq!(on_another_thread(|| tags.signal(&"go")), 1);
    assert_eq!(trace(&q, &log, []), "go");
}

#[test]
fn two_threads_on_different_executors_take_turns_through_one_table() {
    with_deadline(|| {
        let tags = Tags::new();
        let (table, mut ping) = (tags.clone(), tags.wait(("ping", 0)));
        let other = thread::spawn(move || {
            for round in 0..2000 {
                assert_eq!(futures::executor::block_on(ping), ("ping", round));
                ping = table.wait(("ping", round + 1));
                assert_eq!(table.signal(&("pong", round)), 1);
            }
        });
        block_on(async {
            for round in 0..2000 {
                let pong = tags.wait(("pong", round));
                assert!(tags.signal_one(&("ping", round)));
                assert_eq!(pong.await, ("pong", round));
            }
        });
        other.join().unwrap();
    });
}

#[test]
fn signals_racing_on_several_threads_claim_each_wait_once() {
    with_deadline(|| {
        let tags = &Tags::new();
        let waits: Vec<_> = (0..5000).map(|_| tags.wait_any([0, 1, 2])).collect();
        let claims = thread::scope(|scope| {
            let claim = |tag| {
                std::iter::repeat_with(|| tags.signal_one(&tag))
                    .take_while(|&woke| woke)
                    .count()
            };
            [0, 1, 2]
                .map(|tag| scope.spawn(move || claim(tag)))
                .map(|thread| thread.join().unwrap())
        });
        let mut received = [0; 3];
        waits
            .into_iter()
            .for_each(|wait| received[wait.now_or_never().unwrap()] += 1);
        assert_eq!(claims, received);
    });
}
