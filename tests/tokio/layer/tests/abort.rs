//! Aborts of a multi-thread runtime's task, in each state and from each kind of thread.

mod support;

use std::future::pending;
use std::sync::{Arc, mpsc};

use tokio::runtime::Runtime;
use tokio::task::{AbortHandle, JoinHandle};

use support::{block_a_worker, multi_thread, spawn_and_poll, with_deadline, with_workers};

#[derive(Clone, Copy, Debug)]
enum Caller {
    PlainThread,
    BlockingJob,
    OwnWorker,
    OtherWorker,
}

/// Returns a function that aborts from a thread that is already running.
fn aborter(caller: Caller, own: &Runtime, other: &Runtime) -> impl FnOnce(AbortHandle) + use<> {
    let ((ask, asked), (tell, told)) = (mpsc::channel::<AbortHandle>(), mpsc::channel());
    let serve = move || {
        tell.send(()).unwrap();
        asked.recv().unwrap().abort();
        tell.send(()).unwrap();
    };
    match caller {
        Caller::PlainThread => drop(std::thread::spawn(serve)),
        Caller::BlockingJob => drop(own.spawn_blocking(serve)),
        Caller::OwnWorker => drop(own.spawn(async move { serve() })),
        Caller::OtherWorker => drop(other.spawn(async move { serve() })),
    }
    told.recv().unwrap();
    move |task| {
        ask.send(task).unwrap();
        told.recv().unwrap();
    }
}

type Abort = Box<dyn FnOnce(AbortHandle)>;

/// `test` gets one free worker, a value for its task to hold, and the function that aborts.
fn from_each_caller(test: fn(&Runtime, Arc<()>, Abort) -> JoinHandle<()>) {
    use Caller::*;
    with_deadline(move || {
        for caller in [PlainThread, BlockingJob, OtherWorker, OwnWorker] {
            let own = with_workers(1 + usize::from(matches!(caller, OwnWorker)));
            let (other, alive) = (multi_thread(), Arc::new(()));
            let task = test(&own, alive.clone(), Box::new(aborter(caller, &own, &other)));
            assert!(own.block_on(task).unwrap_err().is_cancelled(), "{caller:?}");
            assert_eq!(Arc::strong_count(&alive), 1, "{caller:?}");
        }
    });
}

#[test]
fn an_idle_task_is_dropped() {
    from_each_caller(|runtime, alive, abort| {
        let task = spawn_and_poll(runtime, async move {
            let _alive = alive;
            pending().await
        });
        // The one free worker can only start this once that poll has returned.
        drop(block_a_worker(runtime));
        abort(task.abort_handle());
        task
    });
}

#[test]
fn a_queued_task_is_never_polled() {
    from_each_caller(|runtime, alive, abort| {
        let _blocked = block_a_worker(runtime);
        let task = runtime.spawn(async move { drop(alive) });
        abort(task.abort_handle());
        task
    });
}

#[test]
fn a_running_task_is_dropped_once_its_poll_returns() {
    from_each_caller(|runtime, alive, abort| {
        let ((tell, told), (_hold, held)) = (mpsc::channel(), mpsc::channel::<()>());
        let watched = Arc::downgrade(&alive);
        let task = runtime.spawn(async move {
            let _alive = alive;
            tell.send(()).unwrap();
            held.recv().unwrap_err();
            pending().await
        });
        told.recv().unwrap();
        abort(task.abort_handle());
        assert!(!task.is_finished());
        assert_eq!(watched.strong_count(), 2);
        task
    });
}
