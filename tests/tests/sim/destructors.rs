//! A task that is ended before its first poll, and panics in its destructor.

// Each case gives its handle back unawaited, since awaiting it would receive the panic.
#![allow(clippy::async_yields_async)]

use std::cell::RefCell;

use runq_exec::sim::{self as controls, FailureKind};
use runq_exec::{Group, JoinHandle, spawn, yield_now};

use crate::support::{assert_says, found_and_replayed, named, sim};

struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("in a destructor");
    }
}

fn doomed() -> impl Future<Output = ()> {
    let bomb = Bomb;
    async move { std::mem::forget(bomb) }
}

/// The handle that `end` gives outlives the run.
#[track_caller]
fn assert_fails(end: impl AsyncFn() -> JoinHandle<()>) {
    let handles = RefCell::new(Vec::new());
    let failure = found_and_replayed(sim().schedules(1), || async {
        let handle = end().await;
        handles.borrow_mut().push(handle);
    });
    assert_eq!(failure.kind(), FailureKind::Panic);
    assert_says(&failure, &["(spawned at", "in a destructor"]);
    assert!(!failure.to_string().contains("panic: main"), "{failure}");
}

#[test]
fn an_abort_fails_the_run() {
    assert_fails(async || {
        let handle = spawn(doomed());
        handle.abort();
        yield_now().await;
        handle
    });
}

#[test]
fn killing_its_group_fails_the_run() {
    for goes_on in [false, true] {
        assert_fails(async || {
            let group = Group::builder().build();
            let handle = group.spawn(doomed());
            group.kill();
            if goes_on {
                yield_now().await;
            }
            handle
        });
    }
}

#[test]
fn killing_its_queue_fails_the_run() {
    assert_fails(async || {
        let group = Group::builder().build();
        let handle = group.spawn(doomed());
        group.runq().kill();
        handle
    });
}

#[test]
fn a_crash_of_its_host_fails_the_run() {
    assert_fails(async || {
        let host = controls::host("node", || async {});
        let handle = host.group().spawn(doomed());
        host.crash();
        yield_now().await;
        handle
    });
}

#[test]
fn dropping_its_executor_fails_the_run() {
    assert_fails(async || named("doomed", doomed()));
}

#[test]
fn a_panic_that_the_handle_gives_is_no_failure() {
    let test = || async {
        let group = Group::builder().build();
        let handle = group.spawn(doomed());
        group.kill();
        assert!(handle.await.unwrap_err().is_panic());
    };
    assert!(sim().exhaustive().check(test).unwrap().is_complete());
}
