//! The one allocation of a spawned task: a header, then the future, which its result replaces.
//!
//! Every `unsafe` block in this module and below rests on these rules.
//!
//! 1. **References.** A `Task`, `Ended`, `Claim` or `TaskRef` owns one counted reference, and the
//!    cell lives until the last is given up. By then the stage and the waker field are empty, so
//!    any thread may free it.
//! 2. **The future.** While the `Task` exists, the stage holds the future, and only the `Task`
//!    touches it. It is dropped in place and never moved. A `Task` is not `Send`, except as a
//!    `SendTask`, whose future and output are.
//! 3. **The result.** Ending the `Task` gives an `Ended`, and the stage holds the result. Setting
//!    `DONE` passes it to the `Claim` if there is one; otherwise the `Ended` drops it. A `Claim`
//!    is `Send` only if the output is.
//! 4. **The waker.** The field is the `Claim`'s while `WAKER` is clear. While it is set nobody
//!    touches the field, until `DONE` is set too: then it is the `Ended`'s. The `Claim` changes
//!    `WAKER` only while `DONE` is clear.
//! 5. **No unwinding.** The vtable's functions catch every panic of the user's code, so no rule is
//!    left half kept.
//! 6. **The current task.** `POLLING` names a cell only while that cell's `Task` is in a call
//!    further up this thread's stack, so its reference can be cloned.

#![allow(unsafe_code)]

mod claim;
mod state;
mod task;

use std::cell::UnsafeCell;
use std::mem::{self, ManuallyDrop};
use std::panic::Location;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};

pub(crate) use claim::Claim;
use state::State;
pub(crate) use task::SendTask;
pub(super) use task::{Ended, Polled, Task};

use super::word::{Id, Word};
use super::{local, waker};
use crate::sync::{AtomicU32, RaceCheck};
use crate::unwind::{Payload, catch, discard};

/// Why a task has no output. The payload is boxed again to keep small tasks small.
pub(crate) enum Failure {
    Cancelled,
    Panicked(Box<Payload>),
}

#[repr(C)]
struct Cell<F: Future> {
    header: Header,
    stage: Stage<F>,
}

#[repr(C)]
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    result: ManuallyDrop<Result<F::Output, Failure>>,
}

struct Header {
    vtable: &'static Vtable,
    state: State,
    key: AtomicU32,
    waker: UnsafeCell<Option<Waker>>,
    id: Id,
    location: &'static Location<'static>,
    stage_access: RaceCheck,
    waker_access: RaceCheck,
}

/// What the stage holds after a call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Future,
    Result,
    Panic,
}

struct Vtable {
    poll: unsafe fn(NonNull<Header>, Word) -> Holds,
    cancel: unsafe fn(NonNull<Header>) -> Holds,
    drop_result: unsafe fn(NonNull<Header>) -> Option<Payload>,
    free: unsafe fn(NonNull<Header>),
    stage_offset: usize,
}

/// Makes a task for the calling thread, which must place it before sharing the claim.
#[inline]
pub(super) fn new<F: Future + 'static>(
    future: F,
    id: Id,
    location: &'static Location<'static>,
) -> (Task, Claim<F::Output>) {
    Cell::allocate(future, id, location, State::new(true))
}

/// Makes a task for another thread.
pub(crate) fn new_send<F>(
    future: F,
    id: Id,
    location: &'static Location<'static>,
) -> (SendTask, Claim<F::Output>)
where
    F: Future<Output: Send> + Send + 'static,
{
    let (task, claim) = Cell::allocate(future, id, location, State::new(false));
    // SAFETY: the bounds above make the future and its output `Send`.
    (unsafe { SendTask::new(task) }, claim)
}

impl<F: Future + 'static> Cell<F> {
    const VTABLE: &'static Vtable = &Vtable {
        poll: Self::poll,
        cancel: Self::cancel,
        drop_result: Self::drop_result,
        free: Self::free,
        stage_offset: mem::offset_of!(Self, stage),
    };

    #[inline]
    fn allocate(
        future: F,
        id: Id,
        location: &'static Location<'static>,
        state: State,
    ) -> (Task, Claim<F::Output>) {
        let header = Header {
            vtable: Self::VTABLE,
            state,
            // Names no slot.
            key: AtomicU32::new(u32::MAX),
            waker: UnsafeCell::new(None),
            id,
            location,
            stage_access: RaceCheck::new(),
            waker_access: RaceCheck::new(),
        };
        // Filled in place: a debug build would copy a large future at each level of a literal.
        let cell = NonNull::from(Box::leak(Box::<Self>::new_uninit())).cast::<Self>();
        // SAFETY: the allocation is a `Cell<F>`, whose stage is a `repr(C)` union with an `F`.
        unsafe {
            (&raw mut (*cell.as_ptr()).header).write(header);
            (&raw mut (*cell.as_ptr()).stage).cast::<F>().write(future);
        }
        let cell = cell.cast();
        // SAFETY: the state counts these two references (rule 1), the stage holds the future
        // (rule 2), and the claim's type is its output's.
        unsafe { (Task::new(TaskRef(cell)), Claim::new(TaskRef(cell))) }
    }

    /// # Safety
    /// `cell` is a live `Cell<F>`, and the caller owns its stage.
    #[inline(always)]
    unsafe fn stage(cell: NonNull<Header>) -> *mut Stage<F> {
        // SAFETY: the cell is live, and the pointer was made from the whole of it.
        unsafe {
            cell.as_ref().stage_access.write();
            &raw mut (*cell.cast::<Self>().as_ptr()).stage
        }
    }

    /// # Safety
    /// The caller is the `Task` of this `Cell<F>`, and ends unless the future stays.
    unsafe fn poll(cell: NonNull<Header>, word: Word) -> Holds {
        // Made here, where the compiler can see through the future's calls on it.
        let waker = waker::for_word(word);
        let cx = &mut Context::from_waker(&waker);
        // SAFETY: by rule 2 the stage holds the future, which is ours alone and never moves.
        let future = unsafe { Pin::new_unchecked(&mut *Self::stage(cell).cast::<F>()) };
        let result = match catch(|| future.poll(cx)) {
            Ok(Poll::Pending) => return Holds::Future,
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(Failure::Panicked(Box::new(payload))),
        };
        // SAFETY: the caller's promise, passed on.
        unsafe { Self::conclude(cell, result) }
    }

    /// # Safety
    /// The caller is the `Task` of this `Cell<F>`, and ends.
    unsafe fn cancel(cell: NonNull<Header>) -> Holds {
        // SAFETY: the caller's promise, passed on.
        unsafe { Self::conclude(cell, Err(Failure::Cancelled)) }
    }

    /// Replaces the future with `result`, or with its destructor's panic if that is the first.
    ///
    /// # Safety
    /// The caller is the `Task` of this `Cell<F>`, and ends.
    #[inline(always)]
    unsafe fn conclude(cell: NonNull<Header>, mut result: Result<F::Output, Failure>) -> Holds {
        // SAFETY: the `Task` owns the stage (rule 2).
        let stage = unsafe { Self::stage(cell) };
        // SAFETY: the stage holds the future, and is overwritten below even if this panics.
        if let Err(payload) = catch(|| unsafe { ptr::drop_in_place(stage.cast::<F>()) }) {
            match result {
                Err(Failure::Panicked(_)) => discard(payload),
                _ => discard(mem::replace(
                    &mut result,
                    Err(Failure::Panicked(Box::new(payload))),
                )),
            }
        }
        let panicked = matches!(result, Err(Failure::Panicked(_)));
        // SAFETY: the stage is empty, and is a `repr(C)` union with room for the result.
        unsafe { stage.cast::<Result<F::Output, Failure>>().write(result) };
        if panicked {
            Holds::Panic
        } else {
            Holds::Result
        }
    }

    /// Drops a result that nobody wants. Returns the task's panic, or the output's destructor's.
    ///
    /// # Safety
    /// The caller owns the result in this `Cell<F>` (rule 3), and does not use it again.
    unsafe fn drop_result(cell: NonNull<Header>) -> Option<Payload> {
        // SAFETY: the stage holds the result, and the caller hands it to us.
        match unsafe {
            Self::stage(cell)
                .cast::<Result<F::Output, Failure>>()
                .read()
        } {
            Ok(output) => catch(|| drop(output)).err(),
            Err(Failure::Panicked(payload)) => Some(*payload),
            Err(Failure::Cancelled) => None,
        }
    }

    /// # Safety
    /// The caller has given up the last reference to this `Cell<F>`.
    unsafe fn free(cell: NonNull<Header>) {
        // SAFETY: the cell came from a `Box<Self>`, and nobody else can reach it. A union drops
        // no field, and the stage is empty (rule 1).
        let cell = unsafe { Box::from_raw(cell.cast::<Self>().as_ptr()) };
        cell.header.stage_access.write();
        cell.header.waker_access.write();
    }
}

/// A reference to a task that reaches neither its future nor its result.
pub(crate) struct TaskRef(NonNull<Header>);

// SAFETY: it reads only the header's atomic and immutable fields, and may free the cell on any
// thread (rule 1).
unsafe impl Send for TaskRef {}
// SAFETY: as for `Send`.
unsafe impl Sync for TaskRef {}

impl TaskRef {
    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: our reference keeps the cell alive (rule 1), and nobody borrows a header mutably.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(crate) fn id(&self) -> Id {
        self.header().id
    }

    pub(crate) fn location(&self) -> &'static Location<'static> {
        self.header().location
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.header().state.load().is_done()
    }

    /// Whether the task has panicked, and no poll of its handle has returned that.
    pub(crate) fn has_unreceived_panic(&self) -> bool {
        self.header().state.load().has_unreceived_panic()
    }

    /// Marks the task, and wakes it so that its own thread drops it.
    pub(crate) fn abort(&self) {
        let header = self.header();
        if header.state.abort() {
            local::wake(Word::any_occupant(
                header.id.owner(),
                header.key.load(Relaxed),
            ));
        }
    }
}

impl Clone for TaskRef {
    fn clone(&self) -> Self {
        self.header().state.retain();
        Self(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        let free = self.header().vtable.free;
        if self.header().state.release() {
            // SAFETY: that was the last reference, and the vtable is this cell's.
            unsafe { free(self.0) };
        }
    }
}
