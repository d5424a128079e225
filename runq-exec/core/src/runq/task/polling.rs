//! The executor's side of a task's cell. The rules are in the parent module.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use super::header::{Header, Holds, TaskRef};
use super::state::Published;
use crate::runq::ids::{Id, Key, Word};
use crate::sync::per_thread;
use crate::unwind::{Payload, catch, discard, on_exit};

per_thread! {
    static POLLING: Cell<Option<NonNull<Header>>> = Cell::new(None);
}

per_thread! {
    static DESTRUCTOR_OBSERVER: Cell<Option<fn(TaskRef)>> = Cell::new(None);
}

per_thread! {
    static ON_BEHALF: Cell<Option<OnBehalf>> = Cell::new(None);
}

/// Code that runs for a task although that is not the current one: the destructor of an output that
/// nobody took, or what a poll does outside its executor.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "runtime"), expect(dead_code))]
struct OnBehalf {
    of: Id,
    /// What `POLLING` was as that began. It is only compared.
    under: Option<NonNull<Header>>,
}

/// Has the thread call `observer`, which must not unwind, with each task that panics as it is
/// cancelled. Returns the one before.
pub fn observe_destructor_panics(observer: Option<fn(TaskRef)>) -> Option<fn(TaskRef)> {
    DESTRUCTOR_OBSERVER.with(|installed| installed.replace(observer))
}

/// Owns a task's future. Dropping it cancels the task.
pub(in crate::runq) struct Task {
    cell: ManuallyDrop<TaskRef>,
    not_send: PhantomData<*const ()>,
}

/// Owns a task's result until it is published.
#[must_use]
pub(in crate::runq) struct Ended {
    cell: ManuallyDrop<TaskRef>,
    panicked: bool,
    not_send: PhantomData<*const ()>,
}

pub(in crate::runq) enum Polled {
    Pending(Task),
    Ended(Ended),
}

impl Task {
    /// # Safety
    /// The cell's stage holds its future, and it has no other `Task`.
    #[inline]
    pub(super) unsafe fn new(cell: TaskRef) -> Self {
        Self {
            cell: ManuallyDrop::new(cell),
            not_send: PhantomData,
        }
    }

    #[inline]
    pub fn id(&self) -> Id {
        self.cell.id()
    }

    pub fn share(&self) -> TaskRef {
        TaskRef::clone(&self.cell)
    }

    #[cfg(feature = "runtime")]
    pub(super) fn cell(&self) -> NonNull<Header> {
        self.cell.0
    }

    /// Tells the task's handles which slot to wake when they abort it.
    #[inline]
    pub fn place(&self, key: Key) {
        let header = self.cell.header();
        header.key.store(key, Relaxed);
        header.state.place();
    }

    /// Polls the future, or drops it if the task has been aborted. Never unwinds.
    #[inline(always)]
    pub fn poll(self, word: Word) -> Polled {
        let task = ManuallyDrop::new(self);
        let (cell, header) = (task.cell.0, task.cell.header());
        if header.state.load().is_aborted() {
            return Polled::Ended(ManuallyDrop::into_inner(task).cancel());
        }
        // SAFETY: we are the `Task`, the vtable is this cell's and does not unwind (rule 5), and we
        // end if the future does.
        match unsafe { while_current(cell, || (header.site.vtable.poll)(cell, word)) } {
            Holds::Future => Polled::Pending(ManuallyDrop::into_inner(task)),
            // SAFETY: the stage holds the result, and `task` is neither used nor dropped.
            holds => Polled::Ended(unsafe { Ended::new(cell, holds) }),
        }
    }

    /// Drops the future. Never unwinds.
    pub fn cancel(self) -> Ended {
        // SAFETY: the task is not used again, not even by its destructor.
        unsafe { ManuallyDrop::new(self).cancel_in_place() }
    }

    /// # Safety
    /// The `Task` is not used afterwards: its reference passes to the `Ended`.
    #[cold]
    unsafe fn cancel_in_place(&mut self) -> Ended {
        let (cell, cancel) = (self.cell.0, self.cell.header().site.vtable.cancel);
        let outer = POLLING.with(|polling| polling.get());
        // SAFETY: we are the `Task`, the vtable is this cell's and does not unwind (rule 5), and we
        // end here.
        let holds = unsafe { while_current(cell, || cancel(cell)) };
        // A running task can kill others. Its call is still further up the stack (rule 6).
        POLLING.with(|polling| polling.set(outer));
        if holds == Holds::Panic
            && let Some(observer) = DESTRUCTOR_OBSERVER.with(|installed| installed.get())
        {
            observer(self.share());
        }
        // SAFETY: the stage holds the result, and the caller gives up the `Task`.
        unsafe { Ended::new(cell, holds) }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // SAFETY: this is the task's last use.
        discard(unsafe { self.cancel_in_place() }.publish());
    }
}

/// # Safety
/// The caller is the `Task` of `cell`, and `call` does not unwind. That keeps rule 6.
#[inline(always)]
unsafe fn while_current(cell: NonNull<Header>, call: impl FnOnce() -> Holds) -> Holds {
    POLLING.with(|polling| polling.set(Some(cell)));
    let holds = call();
    POLLING.with(|polling| polling.set(None));
    holds
}

/// The task whose future this thread is polling or dropping.
pub(in crate::runq) fn current_task() -> Option<TaskRef> {
    // By rule 6 the cell is alive. The reference is its `Task`'s, and not ours to drop.
    let borrowed = ManuallyDrop::new(TaskRef(POLLING.with(|polling| polling.get())?));
    Some(TaskRef::clone(&borrowed))
}

/// Notes that the output of the task `of` is being dropped, while the result lives.
/// Only `acting_task_id` asks.
#[inline(always)]
pub(super) fn dropping_output<T>(of: Id) -> Option<impl Drop> {
    (cfg!(feature = "runtime") && mem::needs_drop::<T>()).then(|| act_on_behalf(of))
}

#[inline(always)]
fn act_on_behalf(of: Id) -> impl Drop {
    let under = POLLING.with(|polling| polling.get());
    let outer = ON_BEHALF.with(|it| it.replace(Some(OnBehalf { of, under })));
    on_exit(move || ON_BEHALF.with(|it| it.set(outer)))
}

/// The id of the task for which the thread acts, or else of the current one.
#[cfg(feature = "runtime")]
pub fn acting_task_id() -> Option<Id> {
    let polling = POLLING.with(|polling| polling.get());
    match ON_BEHALF.with(|it| it.get()) {
        Some(OnBehalf { of, under }) if under == polling => Some(of),
        // By rule 6 the cell is alive. The reference is its `Task`'s, and not ours to drop.
        _ => Some(ManuallyDrop::new(TaskRef(polling?)).id()),
    }
}

/// Runs `body` with no current task, but on that task's behalf.
#[cfg(feature = "runtime")]
pub(in crate::runq) fn without_current_task<T>(body: impl FnOnce() -> T) -> T {
    let id = acting_task_id();
    let outer = POLLING.with(|polling| polling.take());
    // Its call is still further up the stack (rule 6).
    let _restore = on_exit(|| POLLING.with(|polling| polling.set(outer)));
    let _acting = id.map(act_on_behalf);
    body()
}

impl Ended {
    /// Takes over the reference of the `Task` that has just ended.
    ///
    /// # Safety
    /// The stage of `cell` holds its result, and its `Task` is not used again.
    #[inline(always)]
    unsafe fn new(cell: NonNull<Header>, holds: Holds) -> Self {
        let cell = ManuallyDrop::new(TaskRef(cell));
        Self {
            cell,
            panicked: holds == Holds::Panic,
            not_send: PhantomData,
        }
    }

    #[cfg(feature = "runtime")]
    pub(super) fn cell(&self) -> &TaskRef {
        &self.cell
    }

    /// Passes the result to the task's handle, or drops it. Returns a panic that no handle will
    /// see. Never unwinds.
    #[inline(always)]
    pub fn publish(self) -> Option<Payload> {
        let cell = ManuallyDrop::into_inner(self.cell);
        match cell.header().state.publish(self.panicked) {
            Published::HandedOver => {
                mem::forget(cell);
                None
            }
            Published::WakeClaim => {
                cell.header().waker_access.write();
                // SAFETY: `WAKER` was set when we set `DONE`, so the field is ours (rule 4).
                let waker = unsafe { (*cell.header().waker.get()).take() };
                drop(cell);
                catch(|| waker.map(std::task::Waker::wake)).err()
            }
            // SAFETY: there is no claim, so the result is ours (rule 3), on its own thread.
            Published::Unclaimed => unsafe { (cell.header().site.vtable.drop_result)(cell.0) },
        }
    }
}

/// A task on its way to the thread that will run it.
pub(crate) struct SendTask(Task);

// SAFETY: `new` demands a future and an output that are `Send`.
unsafe impl Send for SendTask {}

impl SendTask {
    /// # Safety
    /// The task's future and its output are `Send`.
    pub(super) unsafe fn new(task: Task) -> Self {
        Self(task)
    }

    /// Polls it once, in no queue, and cancels it if that does not end it.
    #[cfg(feature = "runtime")]
    pub(crate) fn poll_once(self) {
        if let Polled::Ended(ended) = self.0.poll(Word::SLOTLESS) {
            discard(ended.publish());
        }
    }

    pub(in crate::runq) fn into_task(self) -> Task {
        self.0
    }
}
