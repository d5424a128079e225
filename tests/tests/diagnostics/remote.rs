//! Dumps through a `Handle`.

use std::future::pending;
use std::thread;

use futures::FutureExt;
use futures::channel::oneshot;
use runq_exec::{Budget, Executor, Group, block_on, yield_now};
use runq_exec_tests::{on_another_thread, with_deadline};

#[test]
fn another_thread_gets_a_dump_of_an_executor_that_has_nothing_ready() {
    with_deadline(|| {
        let executor = Executor::fair();
        let stuck = executor.spawn(pending::<()>());
        let (handle, (sender, receiver)) = (executor.handle(), oneshot::channel());
        let dump = executor.block_on(async {
            thread::spawn(move || sender.send(block_on(handle.dump())).is_ok());
            receiver.await.unwrap().unwrap()
        });
        assert!(dump.task(stuck.id()).is_some());
        assert_eq!(dump.root.stats.tasks, 1);
    });
}

#[test]
fn a_request_is_answered_while_a_higher_priority_starves_the_root() {
    let executor = Executor::fair();
    let (handle, (sender, mut receiver)) = (executor.handle(), oneshot::channel());
    let urgent = Group::builder().priority(1).build_in(&executor.root());
    let hog = urgent.spawn(async move {
        assert!(sender.send(handle.dump()).is_ok());
        loop {
            yield_now().await;
        }
    });
    let _ = executor.tick(Budget::Polls(65));
    let answer = receiver.try_recv().unwrap().unwrap().now_or_never();
    assert!(answer.unwrap().unwrap().task(hog.id()).is_some());
}

#[test]
fn a_task_can_await_its_own_executors_handle() {
    let dump = with_deadline(|| block_on(async { runq_exec::Handle::current().dump().await }));
    assert_eq!(dump.unwrap().tasks().count(), 1);
}

#[test]
fn a_dropped_executor_answers_with_none() {
    let executor = Executor::fair();
    let handle = executor.handle();
    let mut early = Box::pin(handle.dump());
    assert_eq!(early.as_mut().now_or_never(), None);
    drop(executor);
    assert_eq!(early.now_or_never(), Some(None));
    assert_eq!(handle.dump().now_or_never(), Some(None));
}

#[test]
fn tasks_in_transit_from_another_thread_are_counted_and_listed() {
    let executor = Executor::fair();
    let handle = executor.handle();
    on_another_thread(|| handle.spawn(async {}));
    assert_eq!(executor.stats().tasks, 1);
    on_another_thread(|| handle.spawn(async {}));
    assert_eq!(executor.dump().tasks().count(), 2);
}
