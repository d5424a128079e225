use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::task::Poll;
use std::thread;

use futures::FutureExt;
use runq_exec::task::{self, Scope};
use runq_exec::{block_on, scope, spawn, yield_now};
use runq_exec_tests::{
    DropCounter, Gate, Log, OnDrop, WakerSlot, catch_panic, with_deadline, with_small_stack,
    yield_times,
};

use crate::run;

#[test]
fn children_borrow_locals_and_end_before_the_scope_does() {
    run(async || {
        let (step, mut cells) = (10, [1, 2, 3]);
        let output = scope(async |s| {
            for cell in &mut cells {
                s.spawn(async {
                    yield_times(*cell).await;
                    *cell += step;
                });
            }
            "body"
        })
        .await;
        assert_eq!((output, cells), ("body", [11, 12, 13]));
    });
}

#[test]
fn a_handle_gives_a_borrowed_output_to_the_body_or_a_sibling() {
    run(async || {
        let text = String::from("one two");
        let word = scope(async |s| {
            let words = s.spawn(async { text.split(' ') });
            assert!(!words.is_finished());
            let last = s.spawn(async { words.await.next_back() });
            yield_now().await;
            assert!(last.is_finished());
            last.await
        });
        assert_eq!(word.await, Some("two"));
    });
}

#[test]
fn children_take_turns_with_each_other_and_with_other_tasks() {
    run(async || {
        let log = Log::new();
        spawn(log.yielder("t", 3));
        scope(async |s| {
            s.spawn(log.yielder("a", 2));
            s.spawn(log.yielder("b", 2));
            log.yielder("body", 2).await;
        })
        .await;
        assert_eq!(log.take(), "body1 t1 a1 b1 body2 t2 a2 b2");
    });
}

#[test]
fn woken_children_are_polled_once_each_in_wake_order() {
    run(async || {
        let (log, gates) = (Log::new(), [(); 3].map(|()| Gate::new()));
        scope(async |s| {
            for (gate, name) in gates.iter().zip(["a", "b", "c"]) {
                s.spawn(log.after(gate.wait(), name));
            }
            yield_now().await;
            gates[2].waker().wake();
            for index in [0, 2, 1] {
                gates[index].open();
            }
        })
        .await;
        assert_eq!(log.take(), "c a b");
        assert_eq!(gates.map(|gate| gate.polls()), [2; 3]);
    });
}

#[test]
fn ten_thousand_children_woken_one_by_one_are_polled_twice_each() {
    run(async || {
        let gates: Vec<_> = (0..10_000).map(|_| Gate::new()).collect();
        scope(async |s| {
            let children: Vec<_> = gates.iter().map(|gate| s.spawn(gate.wait())).collect();
            yield_now().await;
            for (gate, child) in gates.iter().zip(children) {
                gate.open();
                child.await;
            }
        })
        .await;
        assert!(gates.iter().all(|gate| gate.polls() == 2));
    });
}

#[test]
fn a_crowd_of_ready_children_gives_way_to_other_tasks() {
    run(async || {
        let (neighbour, before) = (RefCell::new(None), Cell::new(0));
        scope(async |s| {
            for _ in 0..1000 {
                s.spawn(async {
                    let mut neighbour = neighbour.borrow_mut();
                    if !neighbour
                        .get_or_insert_with(|| spawn(async {}))
                        .is_finished()
                    {
                        before.set(before.get() + 1);
                    }
                });
            }
        })
        .await;
        assert_eq!(before.get(), 128);
    });
}

#[test]
fn a_long_chain_of_siblings_needs_no_stack() {
    fn relay<'scope>(s: &'scope Scope<'scope, '_>, left: &'scope Cell<u32>) {
        s.spawn(async move {
            left.set(left.get() - 1);
            if left.get() > 0 {
                relay(s, left);
            }
        });
    }
    with_small_stack(|| {
        let left = Cell::new(50_000);
        block_on(scope(async |s| relay(s, &left)));
        assert_eq!(left.get(), 0);
    });
}

#[test]
fn scopes_nest_and_share_their_tasks_id() {
    run(async || {
        let id = scope(async |outer| {
            let child = outer.spawn(async {
                let mut id = None;
                scope(async |inner| drop(inner.spawn(async { id = task::try_id() }))).await;
                id
            });
            child.await
        });
        assert_eq!(id.await, Some(task::id()));
    });
}

#[test]
fn an_aborted_child_is_dropped_by_the_scope_without_another_poll() {
    run(async || {
        let (gate, drops) = (Gate::new(), DropCounter::new());
        scope(async |s| {
            let started = s.spawn(drops.track(gate.wait()));
            yield_now().await;
            started.abort();
            s.spawn(drops.track(gate.wait())).abort();
            assert_eq!(drops.count(), 0);
        })
        .await;
        assert_eq!((gate.polls(), drops.count()), (1, 2));
    });
}

#[test]
fn dropping_the_scope_drops_its_children_and_what_their_destructors_spawn() {
    run(async || {
        let drops = DropCounter::new();
        let mut future = Box::pin(scope(async |s| {
            let last_words = OnDrop::new(|| {
                s.spawn(drops.track(async { unreachable!("polled in a dropped scope") }));
            });
            s.spawn(drops.track(last_words.hold_for_ever()));
            drops.track(pending::<()>()).await;
        }));
        for _ in 0..2 {
            assert!(futures::poll!(&mut future).is_pending());
        }
        assert_eq!(drops.count(), 0);
        drop(future);
        assert_eq!(drops.count(), 3);
    });
}

#[test]
fn the_children_of_a_forgotten_scope_never_run_again() {
    run(async || {
        let gate = Gate::new();
        let mut future = Box::pin(scope(async |s| s.spawn(gate.wait()).await));
        for _ in 0..2 {
            assert!(futures::poll!(&mut future).is_pending());
        }
        // Forgets it, but leaves its address where the leak check will find it.
        static FORGOTTEN: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());
        FORGOTTEN.store(Box::into_raw(Box::new(future)).cast(), SeqCst);
        std::hint::black_box(&FORGOTTEN);
        gate.open();
        yield_times(3).await;
        assert_eq!(gate.polls(), 1);
    });
}

#[test]
fn a_childs_panic_unwinds_from_the_scope_even_if_its_siblings_destructors_panic() {
    with_deadline(|| {
        let drops = DropCounter::new();
        let panic = catch_panic(|| {
            block_on(scope(async |s| {
                for _ in 0..2 {
                    s.spawn(drops.track(OnDrop::new(|| panic!("later")).hold_for_ever()));
                }
                s.spawn(async { panic!("first") });
            }));
        });
        assert_eq!(panic.unwrap_err().message, "first");
        assert_eq!(drops.count(), 2);
    });
}

#[test]
fn the_waker_of_an_ended_child_does_not_poll_its_successor() {
    run(async || {
        let (stale, gate) = (WakerSlot::new(), Gate::new());
        scope(async |s| {
            s.spawn(poll_fn(|cx| {
                stale.set(cx.waker());
                Poll::Ready(())
            }))
            .await;
            s.spawn(gate.wait());
            yield_now().await;
            stale.get().wake();
            yield_times(2).await;
            assert_eq!(gate.polls(), 1);
            gate.open();
        })
        .await;
    });
}

#[test]
fn another_thread_wakes_a_child_on_another_executor() {
    with_deadline(|| {
        let gate = Gate::new();
        thread::scope(|threads| {
            threads.spawn(|| gate.open_once_polled());
            let future = scope(async |s| s.spawn(gate.wait().map(|()| 4)).await);
            assert_eq!(futures::executor::block_on(future), 4);
        });
    });
}

#[test]
fn polling_a_spent_handle_panics_and_does_not_hang() {
    let panic = with_deadline(|| {
        catch_panic(|| {
            block_on(scope(async |s| {
                let mut child = s.spawn(async {});
                (&mut child).await;
                child.await;
            }));
        })
    });
    assert!(panic.unwrap_err().message.contains("had given its output"));
}

#[test]
fn a_child_that_is_always_ready_gives_way_to_siblings_and_tasks_on_any_queue() {
    for executor in [runq_exec::Executor::fair, runq_exec::Executor::exclusive] {
        with_deadline(move || {
            executor().block_on(async {
                let (neighbour, sibling) = (spawn(async {}), Cell::new(false));
                scope(async |s| {
                    s.spawn(scope(async |_| {
                        while !(neighbour.is_finished() && sibling.get()) {
                            runq_exec::consume_budget().await;
                        }
                    }));
                    s.spawn(async { sibling.set(true) });
                })
                .await;
            });
        });
    }
}
