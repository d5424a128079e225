use std::future::pending;
use std::rc::Rc;
use std::thread;

use runq_exec::{Executor, spawn, yield_now};
use runq_exec_tests::{DropCounter, Gate, on_another_thread};

use crate::run;

#[test]
fn an_abort_from_another_thread_drops_the_task_on_its_own() {
    run(async || {
        let drops = DropCounter::new();
        let task = spawn(drops.track(pending::<Rc<()>>()));
        let stop = task.abort_handle();
        yield_now().await;
        on_another_thread(|| stop.clone().abort());
        assert!(!stop.is_finished());
        let error = task.await.unwrap_err();
        assert!(error.is_cancelled() && stop.is_finished());
        assert_eq!(error.id(), stop.id());
        assert_eq!(drops.threads(), [thread::current().id()]);
    });
}

#[test]
fn it_aborts_a_detached_task_and_does_nothing_when_dropped() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let stop = ex.spawn(drops.track(pending::<()>())).abort_handle();
    drop(stop.clone());
    ex.run_until_stalled();
    assert_eq!(drops.count(), 0);
    stop.abort();
    ex.run_until_stalled();
    assert_eq!(drops.count(), 1);
}

#[test]
fn it_does_not_keep_the_output() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let token = drops.token();
    let stop = ex.spawn(async { token }).abort_handle();
    ex.run_until_stalled();
    assert!(stop.is_finished());
    assert_eq!(drops.count(), 1);
}

#[test]
fn a_late_abort_spares_the_output_and_the_next_task() {
    run(async || {
        let first = spawn(async { 7 });
        yield_now().await;
        let gate = Gate::new();
        let next = spawn(gate.wait());
        yield_now().await;
        first.abort_handle().abort();
        yield_now().await;
        assert_eq!(gate.polls(), 1);
        gate.open();
        assert_eq!(first.await.unwrap(), 7);
        next.await.unwrap();
    });
}
