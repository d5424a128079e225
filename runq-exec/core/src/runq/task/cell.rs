//! Making a cell, and the functions that know its future's type. The rules are in the parent module.

use std::cell::UnsafeCell;
use std::convert::{Infallible, identity};
use std::mem::{self, ManuallyDrop};
use std::panic::Location;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Context, Poll, Waker, ready};

use super::claim::Claim;
use super::header::{Failure, Header, Holds, Site, TaskRef, Vtable};
use super::polling::{SendTask, Task, dropping_output};
use super::spare;
use super::state::State;
use super::unspawned::{Unspawned, is_large};
use crate::runq::ids::{Id, Word};
use crate::sync::{AtomicU32, RaceCheck};
use crate::unwind::{Payload, catch, discard};

/// How a task is woken. A value of this type lies in the cell, after the header.
///
/// # Safety
/// `waker` does not unwind: the vtable's `poll` calls it before catching panics (rule 5). `WAKE`
/// is sound for any live cell of this kind.
pub(in crate::runq) unsafe trait TaskKind: Send + Sync + 'static {
    /// Wakes a task that has no slot, given its cell.
    const WAKE: Option<unsafe fn(*const ())> = None;

    /// The waker that a task is polled with.
    ///
    /// # Safety
    /// `cell` is of this kind, and outlives the result.
    unsafe fn waker(cell: *const (), word: Word) -> ManuallyDrop<Waker>;
}

#[repr(C)]
struct Cell<K, F: Future> {
    head: Head<K>,
    stage: Stage<F>,
}

#[repr(C)]
struct Head<K> {
    header: Header,
    kind: K,
}

#[repr(C)]
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    result: ManuallyDrop<Result<F::Output, Failure>>,
}

/// Makes a task for the calling thread, which must place it before sharing the claim.
#[inline]
pub(in crate::runq) fn new<K: TaskKind, F: Future + 'static>(
    future: &mut Unspawned<F>,
    kind: K,
    id: Id,
    location: &'static Location<'static>,
) -> (Task, Claim<F::Output>) {
    Cell::allocate(future, kind, id, location, State::new(true))
}

/// Makes a task for another thread.
pub(in crate::runq) fn new_send<K: TaskKind, F>(
    future: &mut Unspawned<F>,
    kind: K,
    id: Id,
    location: &'static Location<'static>,
) -> (SendTask, Claim<F::Output>)
where
    F: Future<Output: Send> + Send + 'static,
{
    let (task, claim) = new_unplaced(future, kind, id, location);
    // SAFETY: the bounds above make the future and its output `Send`.
    (unsafe { SendTask::new(task) }, claim)
}

#[inline]
pub(super) fn new_unplaced<K: TaskKind, F: Future + 'static>(
    future: &mut Unspawned<F>,
    kind: K,
    id: Id,
    location: &'static Location<'static>,
) -> (Task, Claim<F::Output>) {
    Cell::allocate(future, kind, id, location, State::new(false))
}

/// # Safety
/// `cell` was made with a `K`, and stays alive while the result is used.
#[cfg(feature = "runtime")]
#[inline(always)]
pub(super) unsafe fn kind_of<'a, K>(cell: NonNull<Header>) -> &'a K {
    // SAFETY: the cell starts with a `Head<K>`, which nobody borrows mutably.
    unsafe { &cell.cast::<Head<K>>().as_ref().kind }
}

impl<K: TaskKind, F: Future + 'static> Cell<K, F> {
    #[inline]
    fn allocate(
        future: &mut Unspawned<F>,
        kind: K,
        id: Id,
        location: &'static Location<'static>,
        state: State,
    ) -> (Task, Claim<F::Output>) {
        let vtable = const {
            &Vtable {
                poll: Self::poll,
                cancel: Self::cancel,
                drop_result: Self::drop_result,
                free: Self::free,
                wake: K::WAKE,
                stage_offset: mem::offset_of!(Self, stage),
            }
        };
        let header = Header {
            site: Site::of(vtable, location),
            state,
            // Names no slot.
            key: AtomicU32::new(u32::MAX),
            waker: UnsafeCell::new(None),
            id,
            stage_access: RaceCheck::new(),
            waker_access: RaceCheck::new(),
        };
        // Filled in place: a debug build would copy a large future at each level of a literal.
        let cell = spare::allocate::<Self>();
        // SAFETY: the allocation is a `Cell<K, F>`, whose stage is a `repr(C)` union with an `F`.
        unsafe {
            (&raw mut (*cell.as_ptr()).head).write(Head { header, kind });
            future.move_to((&raw mut (*cell.as_ptr()).stage).cast::<F>());
        }
        let cell = cell.cast();
        // SAFETY: the state counts these two references (rule 1), the stage holds the future
        // (rule 2), and the claim's type is its output's.
        unsafe { (Task::new(TaskRef(cell)), Claim::new(TaskRef(cell))) }
    }

    /// # Safety
    /// `cell` is a live `Cell<K, F>`, and the caller owns its stage.
    #[inline(always)]
    unsafe fn stage(cell: NonNull<Header>) -> *mut Stage<F> {
        // SAFETY: the cell is live, and the pointer was made from the whole of it.
        unsafe {
            cell.as_ref().stage_access.write();
            &raw mut (*cell.cast::<Self>().as_ptr()).stage
        }
    }

    /// # Safety
    /// The caller is the `Task` of this `Cell<K, F>`, and ends unless the future stays.
    unsafe fn poll(cell: NonNull<Header>, word: Word) -> Holds {
        // Made here, where the compiler can see through the future's calls on it.
        // SAFETY: the cell is of this kind, and the `Task` keeps it alive.
        let waker = unsafe { K::waker(cell.as_ptr().cast_const().cast(), word) };
        let cx = &mut Context::from_waker(&waker);
        // SAFETY: by rule 2 the stage holds the future, which is ours alone and never moves.
        let future = unsafe { Pin::new_unchecked(&mut *Self::stage(cell).cast::<F>()) };
        if const { is_large::<F::Output>() } {
            let poll = || Poll::Ready(Box::new(ready!(future.poll(cx))));
            // SAFETY: the caller's promise, passed on.
            unsafe { Self::after_poll(cell, catch(poll), |output| *output) }
        } else {
            // SAFETY: the caller's promise, passed on.
            unsafe { Self::after_poll(cell, catch(|| future.poll(cx)), identity) }
        }
    }

    /// # Safety
    /// As for `poll`, and `unpack` does not unwind.
    #[inline(always)]
    unsafe fn after_poll<T>(
        cell: NonNull<Header>,
        poll: Result<Poll<T>, Payload>,
        unpack: impl FnOnce(T) -> F::Output,
    ) -> Holds {
        let result = match poll {
            Ok(Poll::Pending) => return Holds::Future,
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(Failure::Panicked(Box::new(payload))),
        };
        // SAFETY: the caller's promise, passed on.
        unsafe { Self::conclude(cell, result, unpack) }
    }

    /// # Safety
    /// The caller is the `Task` of this `Cell<K, F>`, and ends.
    unsafe fn cancel(cell: NonNull<Header>) -> Holds {
        // SAFETY: the caller's promise, passed on.
        unsafe {
            Self::conclude(
                cell,
                Err(Failure::Cancelled),
                |never: Infallible| match never {},
            )
        }
    }

    /// Replaces the future with `result`, or with its destructor's panic if that is the first.
    ///
    /// # Safety
    /// The caller is the `Task` of this `Cell<K, F>`, and ends. `unpack` does not unwind.
    #[inline(always)]
    unsafe fn conclude<T>(
        cell: NonNull<Header>,
        mut result: Result<T, Failure>,
        unpack: impl FnOnce(T) -> F::Output,
    ) -> Holds {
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
        unsafe {
            stage
                .cast::<Result<F::Output, Failure>>()
                .write(result.map(unpack))
        };
        if panicked {
            Holds::Panic
        } else {
            Holds::Result
        }
    }

    /// Drops a result that nobody wants. Returns the task's panic, or the output's destructor's.
    ///
    /// # Safety
    /// The caller owns the result in this `Cell<K, F>` (rule 3), and does not use it again.
    unsafe fn drop_result(cell: NonNull<Header>) -> Option<Payload> {
        // SAFETY: the cell is live, its stage holds the result, and the caller hands that to us.
        let (id, result) = unsafe {
            let result = Self::stage(cell).cast::<Result<F::Output, Failure>>();
            (cell.as_ref().id, &mut *result)
        };
        match result {
            Ok(output) => {
                let _dropping = dropping_output::<F::Output>(id);
                // SAFETY: it is not used again. Moving it out first would take stack.
                catch(|| unsafe { ptr::drop_in_place(output) }).err()
            }
            Err(failure) => match mem::replace(failure, Failure::Cancelled) {
                Failure::Panicked(payload) => Some(*payload),
                Failure::Cancelled => None,
            },
        }
    }

    /// # Safety
    /// The caller has given up the last reference to this `Cell<K, F>`.
    unsafe fn free(cell: NonNull<Header>) {
        // SAFETY: the cell came from `spare::allocate`, and nobody else can reach it. The stage is
        // empty (rule 1), so only the head is left to drop.
        unsafe {
            cell.as_ref().stage_access.write();
            cell.as_ref().waker_access.write();
            cell.cast::<Head<K>>().drop_in_place();
            spare::free(cell.cast::<Self>());
        }
    }
}
