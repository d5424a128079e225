//! Misuse panics at the caller's line, says what to write instead, and harms nothing.

use futures::FutureExt;
use runq_exec::{Executor, Handle, Runq, block_on, pool, spawn};
use runq_exec_tests::{Log, assert_panics_here, catch_panic, with_deadline};

use crate::support::{chain, drain};

/// Runs `misuse` inside a task, and checks its panic's advice and that the executor carries on.
fn assert_refused_in_a_task(misuse: fn(&Executor) -> String) {
    with_deadline(move || {
        let (ex, log) = (std::rc::Rc::new(Executor::fair()), Log::new());
        let same = ex.clone();
        let task = ex.spawn(async move { (misuse(&same), spawn(async { 7 }).await.unwrap()) });
        ex.spawn(log.yielder("a", 2));
        ex.run();
        let (message, spawned) = task.now_or_never().unwrap().unwrap();
        assert!(
            message.contains("await") || message.contains("spawn"),
            "no advice in {message:?}"
        );
        assert_eq!((spawned, log.take().as_str()), (7, "a1 a2"));
    });
}

#[test]
fn block_on_inside_a_task_panics() {
    assert_refused_in_a_task(|_| assert_panics_here(|| block_on(async {})));
    assert_refused_in_a_task(|_| assert_panics_here(|| pool::block_on(async {})));
    assert_refused_in_a_task(|ex| assert_panics_here(|| ex.block_on(async {})));
}

#[test]
fn running_the_executor_inside_its_own_task_panics() {
    assert_refused_in_a_task(|ex| assert_panics_here(|| ex.run()));
    assert_refused_in_a_task(|ex| assert_panics_here(|| ex.run_until_stalled()));
    assert_refused_in_a_task(|ex| assert_panics_here(|| ex.step()));
}

#[test]
fn running_another_executor_inside_a_task_panics() {
    assert_refused_in_a_task(|_| assert_panics_here(|| Executor::fair().run()));
    assert_refused_in_a_task(|_| assert_panics_here(|| pool::LocalPool::new().run()));
}

#[test]
fn stepping_an_executors_queue_inside_a_task_panics() {
    assert_refused_in_a_task(|ex| assert_panics_here(|| ex.runq().step()));
    assert_refused_in_a_task(|_| assert_panics_here(|| Executor::fair().runq().step()));
    assert_refused_in_a_task(|ex| {
        let sub = Runq::subordinate(&ex.runq(), Runq::fair());
        assert_panics_here(|| sub.step())
    });
}

#[test]
fn block_on_inside_block_on_panics() {
    let message = with_deadline(|| block_on(async { assert_panics_here(|| block_on(async {})) }));
    assert!(message.contains("await"), "{message}");
}

#[test]
fn stepping_a_bare_queue_inside_a_task_is_allowed() {
    with_deadline(|| {
        let (q, log) = (Runq::fair(), Log::new());
        q.add(chain(&log, "x y"));
        q.add(runq_exec::Strip::from_future(log.yielder("a", 2)));
        assert_eq!(block_on(async { drain(&q) }), 4);
        assert_eq!(log.take(), "x a1 y a2");
    });
}

#[test]
fn spawn_with_no_executor_running_or_entered_panics() {
    with_deadline(|| {
        let check = || {
            let message = assert_panics_here(|| spawn(async {}));
            assert!(
                message.contains("block_on") || message.contains("enter"),
                "{message}"
            );
        };
        check();
        let ex = Executor::fair();
        check();
        ex.block_on(async {});
        check();
        drop(ex.enter());
        check();
        catch_panic(|| ex.block_on(async { panic!("boom") })).unwrap_err();
        check();
    });
}

#[test]
fn the_current_handle_with_no_executor_panics() {
    let message = assert_panics_here(|| _ = Handle::current());
    assert!(message.contains("executor"), "{message}");
}

#[test]
fn polling_a_handle_after_it_gave_its_output_panics() {
    with_deadline(|| {
        let ex = Executor::fair();
        let mut handle = ex.spawn(async { String::from("once") });
        assert_eq!(ex.block_on(&mut handle).unwrap(), "once");
        let panic = catch_panic(|| (&mut handle).now_or_never()).unwrap_err();
        assert!(panic.message.contains("JoinHandle"), "{panic:?}");
    });
}

#[test]
fn taking_the_panic_of_a_cancelled_task_panics() {
    let handle = Executor::fair().spawn(async {});
    let error = handle.now_or_never().unwrap().unwrap_err();
    let message = assert_panics_here(|| error.into_panic());
    assert!(message.contains("cancelled"), "{message}");
}
