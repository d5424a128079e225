//! A future on its way to the heap.

use std::pin::Pin;
use std::{mem, ptr};

/// Whether a `T` should be passed on in a box, to spare the stack.
pub const fn is_large<T>() -> bool {
    size_of::<T>() > 2048
}

/// A debug build copies an argument in most functions that pass it on, each time onto the stack.
/// So a spawning function puts its future here before all else, and passes a reference.
#[repr(u8)]
pub enum Unspawned<F> {
    Taken = 0,
    Here(F),
}

impl<F> Unspawned<F> {
    #[inline]
    pub(crate) fn take(&mut self) -> F {
        match mem::replace(self, Self::Taken) {
            Self::Here(future) => future,
            Self::Taken => unreachable!("a future is spawned once"),
        }
    }

    pub(crate) fn boxed(&mut self) -> Pin<Box<F>> {
        let mut place = Box::<F>::new_uninit();
        // SAFETY: the new box has room for an `F`, which `move_to` puts there.
        Box::into_pin(unsafe {
            self.move_to(place.as_mut_ptr());
            place.assume_init()
        })
    }

    /// # Safety
    /// `place` is valid for writing an `F`, and lies outside `self`.
    #[inline(always)]
    pub(super) unsafe fn move_to(&mut self, place: *mut F) {
        let Self::Here(future) = self else {
            unreachable!("a future is spawned once")
        };
        // SAFETY: the caller vouches for `place`. A `repr(u8)` enum starts with its tag, and 0 makes
        // it `Taken`, so the future has one owner. Writing a whole `Taken` would take stack.
        unsafe {
            ptr::copy_nonoverlapping(future, place, 1);
            ptr::from_mut(self).cast::<u8>().write(0);
        }
    }
}
