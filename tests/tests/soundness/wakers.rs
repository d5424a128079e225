//! Wakers that run the joiner's own code while a task's cell holds them.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};

use runq_exec::{Executor, JoinHandle};
use runq_exec_tests::{DropCounter, DropToken, catch_panic};

thread_local!(static EXECUTOR: RefCell<Option<Executor>> = const { RefCell::new(None) });

/// Runs its closure once: when it is woken, or else dropped.
struct Hook(Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl Hook {
    fn waker(action: impl FnOnce() + Send + 'static) -> Waker {
        Arc::new(Self(Mutex::new(Some(Box::new(action))))).into()
    }

    fn fire(&self) {
        let action = self.0.lock().unwrap().take();
        action.into_iter().for_each(|action| action());
    }
}

impl Wake for Hook {
    fn wake(self: Arc<Self>) {
        self.fire();
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        self.fire();
    }
}

/// A task that has not run, whose cell holds the only waker for `action`.
fn watched(
    ex: &Executor,
    drops: &DropCounter,
    action: impl FnOnce() + Send + 'static,
) -> JoinHandle<DropToken> {
    let mut task = ex.spawn(std::future::ready(drops.token()));
    assert!(!is_ready(&mut task, &Hook::waker(action)));
    task
}

fn is_ready(task: &mut JoinHandle<DropToken>, waker: &Waker) -> bool {
    let poll = Pin::new(task).poll(&mut Context::from_waker(waker));
    poll.is_ready()
}

#[test]
fn a_wake_may_drop_the_handle_that_registered_it() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let own = Arc::new(Mutex::new(None));
    let slot = own.clone();
    let task = watched(&ex, &drops, move || drop(slot.lock().unwrap().take()));
    *own.lock().unwrap() = Some(task);
    ex.run();
    assert_eq!(drops.count(), 1);
}

#[test]
fn a_wakers_destructor_may_end_the_task_while_the_handle_is_polled_or_dropped() {
    for poll_again in [true, false] {
        let (ex, drops) = (Executor::fair(), DropCounter::new());
        let mut task = watched(&ex, &drops, || EXECUTOR.take().unwrap().run());
        EXECUTOR.set(Some(ex));
        if poll_again {
            assert!((0..2).any(|_| is_ready(&mut task, Waker::noop())));
        }
        drop(task);
        assert_eq!(drops.count(), 1);
    }
}

#[test]
fn a_waker_that_panics_as_it_is_replaced_leaves_the_handle_usable() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let mut task = watched(&ex, &drops, || panic!("in the waker"));
    let panic = catch_panic(|| is_ready(&mut task, Waker::noop())).unwrap_err();
    assert_eq!(panic.message, "in the waker");
    ex.run();
    assert!(is_ready(&mut task, Waker::noop()));
    assert_eq!(drops.count(), 1);
}

#[test]
fn a_waker_that_panics_as_the_handle_is_dropped_still_detaches_the_task() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    drop(watched(&ex, &drops, || panic!("in the waker")));
    assert_eq!(drops.count(), 0);
    ex.run();
    assert_eq!(drops.count(), 1);
}

#[test]
fn a_waker_that_panics_as_it_is_woken_loses_no_output() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let mut task = watched(&ex, &drops, || panic!("in the waker"));
    ex.run();
    assert_eq!(drops.count(), 0);
    assert!(is_ready(&mut task, Waker::noop()));
    assert_eq!(drops.count(), 1);
}
