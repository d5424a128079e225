//! The allocation that holds a task's future, and then its result.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::ptr;
use std::rc::Rc;
use std::task::{Context, Poll};

use runq_exec::{Executor, JoinHandle, task};
use runq_exec_tests::{DropCounter, OnDrop, catch_panic, on_another_thread, with_deadline};

/// Records its address at each poll and in its destructor.
#[repr(align(256))]
struct Anchored {
    addresses: Rc<RefCell<Vec<usize>>>,
    last_poll: fn() -> Poll<()>,
    _pinned: PhantomPinned,
}

impl Anchored {
    fn record(&self) -> usize {
        let mut addresses = self.addresses.borrow_mut();
        addresses.push(ptr::from_ref(self).addr());
        addresses.len()
    }
}

impl Future for Anchored {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.record() == 2 {
            return (self.last_poll)();
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

impl Drop for Anchored {
    fn drop(&mut self) {
        self.record();
    }
}

#[test]
fn a_future_is_aligned_and_is_dropped_where_it_was_polled_however_it_ends() {
    type Case = (fn() -> Poll<()>, fn(&Executor, &JoinHandle<()>));
    let cases: [Case; 5] = [
        (|| Poll::Ready(()), |_, _| ()),
        (|| panic!("in the poll"), |_, _| ()),
        (|| Poll::Pending, |_, task| task.abort()),
        (|| Poll::Pending, |ex, _| ex.runq().kill()),
        (|| Poll::Pending, |_, _| ()),
    ];
    for (last_poll, end) in cases {
        let (ex, addresses) = (Executor::fair(), Rc::<RefCell<_>>::default());
        let task = ex.spawn(Anchored {
            addresses: addresses.clone(),
            last_poll,
            _pinned: PhantomPinned,
        });
        ex.run_until_stalled();
        end(&ex, &task);
        ex.run_until_stalled();
        drop(ex);
        let addresses = addresses.take();
        assert_eq!(addresses, [addresses[0]; 3]);
        assert_eq!(addresses[0] % 256, 0);
    }
}

#[test]
fn an_output_may_be_larger_and_more_aligned_than_its_future() {
    #[derive(Debug, PartialEq)]
    #[repr(align(512))]
    struct Wide([u8; 2000], String);

    let wide = || Wide([7; 2000], "owned".into());
    let ex = Executor::fair();
    let [awaited, unread] = [(); 2].map(|()| ex.spawn(async move { wide() }));
    assert_eq!(ex.block_on(awaited).unwrap(), wide());
    ex.run();
    drop(unread);
}

#[test]
fn a_future_may_drop_its_own_handle_in_its_destructor() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let (own, id) = (Rc::new(Cell::new(None)), Rc::new(Cell::new(None)));
    let (slot, seen, token) = (own.clone(), id.clone(), drops.token());
    let guard = OnDrop::new(move || {
        drop(slot.take());
        seen.set(task::try_id());
    });
    let task = ex.spawn(async move {
        let _guard = guard;
        token
    });
    let expected = task.id();
    own.set(Some(task));
    ex.run();
    assert_eq!((id.get(), drops.count()), (Some(expected), 1));
}

#[test]
fn an_output_may_hold_the_last_handle_to_its_own_task() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let own = Rc::new(Cell::new(None));
    let (slot, token) = (own.clone(), drops.token());
    let task = ex.spawn(async move { (slot.take(), token) });
    own.set(Some(task.abort_handle()));
    drop(task);
    ex.run();
    assert_eq!(drops.count(), 1);
}

#[test]
fn no_task_is_current_once_its_cell_is_freed() {
    let (ex, inner) = (Executor::fair(), Executor::fair());
    inner.spawn(pending::<()>());
    let ids = ex.spawn(async move {
        drop(inner);
        task::id()
    });
    assert_eq!(ids.id(), ex.block_on(ids).unwrap());
    assert_eq!(task::try_id(), None);

    ex.spawn(async { panic!("in the poll") });
    ex.spawn(OnDrop::new(|| panic!("in the destructor")).hold_for_ever());
    ex.run_until_stalled();
    assert_eq!(task::try_id(), None);
    drop(ex);
    assert_eq!(task::try_id(), None);
}

#[test]
fn handles_outlive_the_thread_of_their_task() {
    let (finished, blocked) = on_another_thread(|| {
        let ex = Executor::fair();
        let local = Rc::new(String::from("kept"));
        let tasks = (
            ex.spawn(async move { String::clone(&local) }),
            ex.spawn(pending::<()>()),
        );
        ex.run_until_stalled();
        tasks
    });
    let stop = blocked.abort_handle();
    let ex = Executor::fair();
    assert_eq!(ex.block_on(finished).unwrap(), "kept");
    assert!(ex.block_on(blocked).unwrap_err().is_cancelled());
    stop.abort();
    assert!(stop.is_finished());
}

#[test]
fn a_handle_past_the_limit_is_refused_and_the_task_goes_on() {
    with_deadline(|| {
        let ex = Executor::fair();
        let task = ex.spawn(async { 7 });
        // The executor and `task` hold one each.
        let handles = vec![task.abort_handle(); (1 << 24) - 2];
        let panic = catch_panic(|| task.abort_handle()).unwrap_err();
        assert_eq!(
            panic.message,
            "a task cannot have more than 16777216 handles"
        );
        drop(handles);
        assert_eq!(ex.block_on(task).unwrap(), 7);
    });
}
