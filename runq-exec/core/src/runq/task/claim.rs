//! The join handle's side of a task's cell. The rules are in the parent module.

use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::task::{Context, Poll, Waker};

use super::header::{Failure, TaskRef};
use super::polling::dropping_output;
use super::state::{Done, Snapshot};

/// The right to a task's result. Dropping it detaches the task.
pub struct Claim<T> {
    cell: ManuallyDrop<TaskRef>,
    output: PhantomData<T>,
}

// SAFETY: `&Claim` gives only the `TaskRef`, and never reaches the output. (`Send` follows `T`
// through the marker, as rule 3 demands.)
unsafe impl<T: Send> Sync for Claim<T> {}

impl<T> Unpin for Claim<T> {}

impl<T> Claim<T> {
    /// # Safety
    /// The cell's output is a `T`, it is marked as claimed, and it has no other `Claim`.
    #[inline]
    pub(super) unsafe fn new(cell: TaskRef) -> Self {
        Self {
            cell: ManuallyDrop::new(cell),
            output: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn task(&self) -> &TaskRef {
        &self.cell
    }

    /// Gives the result once, and `None` after that.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, Failure>>> {
        let mut seen = self.cell.header().state.load();
        if !seen.is_done() {
            if self.swap_waker(seen, Some(cx.waker().clone())).is_ok() {
                return Poll::Pending;
            }
            seen = self.cell.header().state.load();
        }
        Poll::Ready(if seen.is_claimed() {
            self.cell.header().state.receive(seen);
            // SAFETY: the task is done, and we have just cleared the flag that allows this.
            Some(unsafe { self.take_result() })
        } else {
            None
        })
    }

    /// Has the task wake `waker` when it ends. False if it has ended already.
    pub(crate) fn wake_at_end(&mut self, waker: Waker) -> bool {
        let seen = self.cell.header().state.load();
        !seen.is_done() && self.swap_waker(seen, Some(waker)).is_ok()
    }

    /// Replaces the waker that the task will wake. Only the claim changes `WAKER`, so `seen` is
    /// right about it. Wakers are dropped last, since their destructors may panic.
    fn swap_waker(&mut self, seen: Snapshot, waker: Option<Waker>) -> Result<(), Done> {
        let header = self.cell.header();
        if seen.has_waker() {
            header.state.retract_waker()?;
        }
        let offers = waker.is_some();
        header.waker_access.write();
        // SAFETY: `WAKER` is clear, so the field is ours (rule 4).
        let _replaced = mem::replace(unsafe { &mut *header.waker.get() }, waker);
        if offers && header.state.offer_waker().is_err() {
            header.waker_access.write();
            // SAFETY: the offer failed, so `WAKER` is still clear.
            let _unused = unsafe { (*header.waker.get()).take() };
            return Err(Done);
        }
        Ok(())
    }

    /// # Safety
    /// `DONE` was set while the task was claimed, and the result has not been taken.
    #[inline]
    unsafe fn take_result(&mut self) -> Result<T, Failure> {
        let header = self.cell.header();
        header.stage_access.write();
        // SAFETY: by rule 3 the stage holds the result and it is ours. The offset is that of this
        // cell's stage, a `repr(C)` union, and `T` is its output type.
        unsafe {
            self.cell
                .0
                .byte_add(header.site.vtable.stage_offset)
                .cast()
                .read()
        }
    }
}

impl<T> Drop for Claim<T> {
    #[inline]
    fn drop(&mut self) {
        let seen = self.cell.header().state.load();
        if seen.is_claimed() {
            // SAFETY: this is the claim's last use, and `seen` says that it still has its right.
            unsafe { self.give_up(seen) };
        } else {
            // SAFETY: this is the reference's last use.
            unsafe { ManuallyDrop::drop(&mut self.cell) };
        }
    }
}

impl<T> Claim<T> {
    /// Detaches the task, or drops its result if it has one.
    ///
    /// # Safety
    /// The result has not been taken, and the claim is not used again.
    #[inline(never)]
    unsafe fn give_up(&mut self, seen: Snapshot) {
        if !seen.is_done() {
            if seen.has_waker() {
                // If the waker's destructor panicked here, the claim would never be given up.
                crate::unwind::discard(crate::unwind::catch(|| self.swap_waker(seen, None)));
            }
            if self.cell.header().state.detach().is_ok() {
                return;
            }
        }
        let _dropping = dropping_output::<T>(self.cell.id());
        // SAFETY: the task is done, and was claimed then.
        let result = unsafe { self.take_result() };
        // SAFETY: this is the reference's last use.
        unsafe { ManuallyDrop::drop(&mut self.cell) };
        drop(result);
    }
}
