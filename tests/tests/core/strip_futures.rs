//! Futures as strips, and strips as futures.

use std::future::{IntoFuture, poll_fn};
use std::task::Poll;

use runq_exec::{Executor, Runq, Strip, yield_now};
use runq_exec_tests::{DropCounter, Gate, Log, on_another_thread, with_deadline};
use tokio_test::{assert_pending, assert_ready, task};

use crate::support::{chain, doomed, drain, say, stuck, trace};

fn gated(log: &Log, gate: &Gate, name: &'static str) -> Strip {
    Strip::from_future(log.after(gate.wait(), name))
}

#[test]
fn a_ready_future_ends_and_is_dropped_in_one_step() {
    let (q, drops) = (Runq::fair(), DropCounter::new());
    let token = drops.token();
    q.add(Strip::from_future(poll_fn(move |cx| {
        let _owned = &token;
        cx.waker().wake_by_ref();
        Poll::Ready(())
    })));
    assert!(q.step());
    assert_eq!((drops.count(), q.len()), (1, 0));
}

#[test]
fn a_yield_is_put_back_like_a_returned_strip() {
    let log = Log::new();
    let strips = || [Strip::from_future(log.yielder("a", 3)), chain(&log, "x y")];
    assert_eq!(trace(&Runq::fair(), &log, strips()), "a1 x a2 y a3");
    assert_eq!(trace(&Runq::exclusive(), &log, strips()), "a1 a2 a3 x y");
}

#[test]
fn wakes_add_each_strip_once_at_the_back_in_wake_order() {
    for q in [Runq::fair(), Runq::exclusive()] {
        let (log, [a, b, c]) = (Log::new(), [(); 3].map(|()| Gate::new()));
        assert_eq!(
            trace(
                &q,
                &log,
                [
                    gated(&log, &a, "a"),
                    gated(&log, &b, "b"),
                    gated(&log, &c, "c")
                ]
            ),
            ""
        );
        q.add(say(&log, "x"));
        for gate in [&c, &a, &c, &b, &a] {
            gate.waker().wake();
        }
        [&a, &b, &c].into_iter().for_each(Gate::open);
        assert_eq!((q.len(), trace(&q, &log, []).as_str()), (4, "x c a b"));
    }
}

#[test]
fn len_is_empty_and_step_each_see_a_wake_from_another_thread() {
    let probes: [fn(&Runq) -> bool; 3] = [|q| q.len() == 1, |q| !q.is_empty(), Runq::step];
    for probe in probes {
        let (q, log, gate) = (Runq::fair(), Log::new(), Gate::new());
        trace(&q, &log, [gated(&log, &gate, "woken")]);
        assert!(!probe(&q));
        on_another_thread(|| gate.open());
        assert!(probe(&q));
        assert_eq!(trace(&q, &log, []), "woken");
    }
}

#[test]
fn a_wake_from_another_thread_during_the_poll_is_not_a_yield() {
    let (q, log, mut woken) = (Runq::exclusive(), Log::new(), false);
    let future = poll_fn(move |cx| {
        if std::mem::replace(&mut woken, true) {
            return Poll::Ready(());
        }
        let waker = cx.waker();
        on_another_thread(|| waker.wake_by_ref());
        Poll::Pending
    });
    assert_eq!(
        trace(
            &q,
            &log,
            [Strip::from_future(log.after(future, "a")), say(&log, "x")]
        ),
        "x a"
    );
}

#[test]
fn a_wake_goes_to_the_strips_own_queue() {
    let (own, other, log, gate) = (Runq::fair(), Runq::fair(), Log::new(), Gate::new());
    trace(&own, &log, [gated(&log, &gate, "woken")]);
    assert_eq!(
        trace(
            &other,
            &log,
            [Strip::from_future(async move { gate.open() })]
        ),
        ""
    );
    assert_eq!(trace(&own, &log, []), "woken");
}

#[test]
fn after_hands_the_output_to_its_closure_and_puts_back_what_that_returns() {
    let (q, log) = (Runq::fair(), Log::new());
    let (send, receive) = futures::channel::oneshot::channel();
    let inner = log.clone();
    let strip = Strip::after(receive, move |name| Some(say(&inner, name.unwrap())));
    assert_eq!(trace(&q, &log, [strip]), "");
    send.send("received").unwrap();
    assert_eq!(trace(&q, &log, [say(&log, "x")]), "x received");
}

#[test]
fn a_blocked_member_holds_up_its_sequence_without_spinning() {
    let (q, log, gate) = (Runq::fair(), Log::new(), Gate::new());
    q.add(Strip::sequence([
        say(&log, "a"),
        gated(&log, &gate, "b"),
        say(&log, "c"),
    ]));
    assert_eq!((drain(&q), log.take().as_str()), (2, "a"));
    gate.open();
    assert_eq!(
        (drain(&q), log.take().as_str(), gate.polls()),
        (2, "b c", 2)
    );
}

#[test]
fn a_blocked_member_keeps_its_subtask_from_ending_while_the_others_run() {
    let (q, log, gate) = (Runq::fair(), Log::new(), Gate::new());
    let subtask = Strip::fair_subtask([gated(&log, &gate, "a"), chain(&log, "b1 b2")]);
    q.add(Strip::sequence([subtask, say(&log, "end")]));
    assert_eq!((drain(&q), log.take().as_str()), (3, "b1 b2"));
    gate.open();
    assert_eq!(
        (drain(&q), log.take().as_str(), gate.polls()),
        (2, "a end", 2)
    );
}

#[test]
fn a_blocked_member_does_not_hold_up_a_list_but_does_hold_up_the_sequence_around_it() {
    let (q, log, gate) = (Runq::fair(), Log::new(), Gate::new());
    let list = Strip::list([gated(&log, &gate, "a"), say(&log, "b")]);
    assert_eq!(
        trace(&q, &log, [Strip::sequence([list, say(&log, "end")])]),
        "b"
    );
    gate.open();
    assert_eq!(trace(&q, &log, []), "a end");
}

#[test]
fn an_awaited_strip_takes_one_step_for_each_poll_and_wakes_between_them() {
    let log = Log::new();
    let mut future = task::spawn(chain(&log, "a b c").into_future());
    for name in ["a", "b"] {
        assert_pending!(future.poll());
        assert_eq!((log.take().as_str(), future.is_woken()), (name, true));
    }
    assert_ready!(future.poll());
    assert_eq!(log.take(), "c");
}

#[test]
fn an_awaited_strip_that_blocks_wakes_its_latest_waker_from_any_thread() {
    let opens: [fn(&Gate); 2] = [Gate::open, |gate| on_another_thread(|| gate.open())];
    for open in opens {
        let (log, gate) = (Log::new(), Gate::new());
        let mut future = Box::pin(Strip::sequence([gated(&log, &gate, "a")]).into_future());
        let (mut earlier, mut latest) = (task::spawn(()), task::spawn(()));
        assert_pending!(earlier.enter(|cx, _| future.as_mut().poll(cx)));
        assert_pending!(latest.enter(|cx, _| future.as_mut().poll(cx)));
        assert!(!latest.is_woken());
        open(&gate);
        assert_eq!((earlier.is_woken(), latest.is_woken()), (false, true));
        assert_ready!(latest.enter(|cx, _| future.as_mut().poll(cx)));
        assert_eq!(log.take(), "a");
    }
}

#[test]
fn an_awaited_strip_woken_from_another_thread_ends_under_another_crates_executor() {
    with_deadline(|| {
        let (log, gate) = (Log::new(), Gate::new());
        let strip = Strip::fair_subtask([gated(&log, &gate, "a"), chain(&log, "b1 b2")]);
        std::thread::scope(|scope| {
            scope.spawn(|| gate.open_once_polled());
            futures::executor::block_on(Strip::sequence([strip, say(&log, "end")]).into_future());
        });
        assert!(log.take().ends_with(" end"));
        assert_eq!(gate.polls(), 2);
    });
}

#[test]
fn a_task_that_awaits_a_strip_shares_the_executor_between_its_steps() {
    with_deadline(|| {
        let (ex, log) = (Executor::fair(), Log::new());
        ex.spawn(log.after(chain(&log, "a b c").into_future(), "end"));
        ex.spawn(log.yielder("x", 3));
        ex.run();
        assert_eq!(log.take(), "a x1 b x2 c end x3");
    });
}

#[test]
fn dropping_an_awaited_strip_drops_its_members() {
    let drops = DropCounter::new();
    let mut future = task::spawn(Strip::sequence([stuck(&drops), doomed(&drops)]).into_future());
    assert_pending!(future.poll());
    drop(future);
    assert_eq!(drops.count(), 2);
}

#[test]
fn yield_now_is_pending_once_and_wakes_whatever_waker_it_is_given() {
    let mut future = task::spawn(yield_now());
    assert_pending!(future.poll());
    assert_eq!((future.is_woken(), future.waker_ref_count()), (true, 1));
    assert_ready!(future.poll());
    assert!(!future.is_woken());
}
