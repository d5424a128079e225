//! Join handles: outputs, aborts and panics.

use std::future::{pending, poll_fn};
use std::panic::panic_any;
use std::task::Poll;

use futures::FutureExt;
use futures::channel::oneshot;
use runq_exec::{Executor, JoinError, JoinHandle, UnhandledPanic, block_on, spawn, yield_now};
use runq_exec_tests::{DropCounter, Gate, Log, OnDrop, catch_panic, panic_message, with_deadline};
use tokio_test::{assert_pending, assert_ready, task};

mod combinations;

#[test]
fn a_handle_wakes_only_its_latest_waker_and_only_when_the_task_ends() {
    let ex = Executor::fair();
    let mut handle = ex.spawn(yield_now().map(|()| 7));
    let (mut earlier, mut latest) = (task::spawn(()), task::spawn(()));
    assert_pending!(earlier.enter(|cx, _| handle.poll_unpin(cx)));
    assert_pending!(latest.enter(|cx, _| handle.poll_unpin(cx)));
    assert_eq!(
        (earlier.waker_ref_count(), latest.waker_ref_count()),
        (1, 2)
    );
    ex.step();
    assert!(!latest.is_woken() && !handle.is_finished());
    ex.step();
    assert!(latest.is_woken() && handle.is_finished() && !earlier.is_woken());
    assert_eq!(
        assert_ready!(latest.enter(|cx, _| handle.poll_unpin(cx))).unwrap(),
        7
    );
    drop(handle);
    assert_eq!(latest.waker_ref_count(), 1);
}

#[test]
fn a_tasks_future_is_dropped_before_its_joiner_runs() {
    with_deadline(|| {
        let drops = DropCounter::new();
        let token = drops.token();
        let future = poll_fn(move |_| {
            let _owned = &token;
            Poll::Ready(())
        });
        block_on(async {
            let mut handle = spawn(future);
            (&mut handle).await.unwrap();
            assert_eq!(drops.count(), 1);
        });
    });
}

#[test]
fn a_dropped_handle_detaches_its_task_and_is_not_woken() {
    with_deadline(|| {
        let (ex, log) = (Executor::fair(), Log::new());
        let (mut handle, mut joiner) = (ex.spawn(log.yielder("a", 2)), task::spawn(()));
        assert_pending!(joiner.enter(|cx, _| handle.poll_unpin(cx)));
        drop(handle);
        ex.run();
        assert_eq!(
            (
                log.take().as_str(),
                joiner.is_woken(),
                joiner.waker_ref_count()
            ),
            ("a1 a2", false, 1)
        );
    });
}

#[test]
fn abort_only_marks_the_task_and_the_executor_drops_it() {
    with_deadline(|| {
        let (ex, gate, drops) = (Executor::fair(), Gate::new(), DropCounter::new());
        let handle = ex.spawn(drops.track(gate.wait()));
        ex.run_until_stalled();
        handle.abort();
        handle.abort();
        gate.open();
        assert_eq!(drops.count(), 0);
        ex.run();
        assert_eq!(
            (drops.count(), gate.polls(), handle.is_finished()),
            (1, 1, true)
        );
        assert!(ex.block_on(handle).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_task_that_aborts_itself_finishes_its_poll_and_is_not_polled_again() {
    with_deadline(|| {
        for ex in [Executor::fair(), Executor::exclusive()] {
            let (log, (give, take)) = (Log::new(), oneshot::channel::<JoinHandle<()>>());
            let inner = log.clone();
            let handle = ex.spawn(async move {
                let _guard = OnDrop::new(|| inner.push("dropped"));
                take.await.unwrap().abort();
                inner.push("alive");
                yield_now().await;
                inner.push("polled-again");
            });
            assert!(give.send(handle).is_ok());
            ex.run();
            assert_eq!(log.take(), "alive dropped");
        }
    });
}

#[test]
fn aborting_a_finished_task_does_not_touch_a_later_one() {
    with_deadline(|| {
        let (ex, gate) = (Executor::fair(), Gate::new());
        let finished = ex.spawn(async { 7 });
        ex.run();
        let later = ex.spawn(gate.wait());
        ex.run_until_stalled();
        finished.abort();
        ex.run_until_stalled();
        assert_eq!((later.is_finished(), gate.polls()), (false, 1));
        assert_eq!(ex.block_on(finished).unwrap(), 7);
    });
}

#[test]
fn a_join_error_tells_a_cancellation_from_a_panic_and_keeps_the_payload() {
    with_deadline(|| {
        let ex = Executor::fair();
        let aborted = ex.spawn(pending::<()>());
        aborted.abort();
        let cancelled = ex.block_on(aborted).unwrap_err();
        assert!(cancelled.is_cancelled() && !cancelled.is_panic());
        assert!(cancelled.to_string().contains("cancelled"), "{cancelled}");
        assert!(cancelled.try_into_panic().unwrap_err().is_cancelled());

        let with_text: JoinError = ex.block_on(ex.spawn(async { panic!("boom") })).unwrap_err();
        assert!(with_text.is_panic() && !with_text.is_cancelled());
        assert!(with_text.to_string().contains("boom"), "{with_text}");
        assert_eq!(panic_message(with_text.into_panic()), "boom");

        let with_value = ex
            .block_on(ex.spawn(async { panic_any(7_u8) }))
            .unwrap_err();
        assert_eq!(
            with_value.try_into_panic().unwrap().downcast_ref(),
            Some(&7_u8)
        );
    });
}

#[test]
fn an_unhandled_panic_is_ignored_by_default() {
    with_deadline(|| {
        let (ex, log) = (Executor::fair(), Log::new());
        ex.spawn(async { panic!("boom") });
        ex.spawn(log.yielder("a", 2));
        ex.run();
        assert_eq!(log.take(), "a1 a2");
    });
}

#[test]
fn an_unhandled_panic_can_unwind_from_every_run_call_and_the_executor_goes_on() {
    with_deadline(|| {
        let runs: [fn(&Executor); 4] = [
            Executor::run,
            Executor::run_until_stalled,
            |ex| _ = ex.step(),
            |ex| ex.block_on(pending()),
        ];
        for run in runs {
            let ex = Executor::builder()
                .unhandled_panic(UnhandledPanic::Unwind)
                .build();
            let log = Log::new();
            ex.spawn(async { panic!("boom") });
            ex.spawn(log.yielder("a", 2));
            assert_eq!(catch_panic(|| run(&ex)).unwrap_err().message, "boom");
            ex.run();
            assert_eq!(log.take(), "a1 a2");
        }
    });
}

#[test]
fn an_ignored_panic_whose_payload_panics_on_drop_loses_no_other_task() {
    with_deadline(|| {
        let (ex, log) = (Executor::fair(), Log::new());
        ex.spawn(async { panic_any(OnDrop::new(|| panic!("payload"))) });
        ex.spawn(log.yielder("a", 2));
        _ = catch_panic(|| ex.run());
        ex.run();
        assert_eq!(log.take(), "a1 a2");
    });
}
