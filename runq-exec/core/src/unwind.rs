//! Catching panics, so that the scheduler's bookkeeping always runs to its end.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::Waker;

/// What a panic carries.
pub type Payload = Box<dyn Any + Send>;

#[inline(always)]
pub fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Payload> {
    catch_unwind(AssertUnwindSafe(body))
}

/// Drops `value` and never unwinds.
pub fn discard<T>(value: T) {
    if let Err(payload) = catch(|| drop(value)) {
        // A payload's destructor may panic in its turn, without end.
        std::mem::forget(catch(|| drop(payload)));
    }
}

/// Runs `last` when the result is dropped, on a return or a panic.
#[must_use]
pub fn on_exit(last: impl FnOnce()) -> impl Drop {
    struct OnExit<F: FnOnce()>(Option<F>);
    impl<F: FnOnce()> Drop for OnExit<F> {
        #[inline]
        fn drop(&mut self) {
            if let Some(last) = self.0.take() {
                last();
            }
        }
    }
    OnExit(Some(last))
}

/// Keeps the first of several panics, to be resumed once the work in hand is done.
#[derive(Default)]
pub struct FirstPanic(Option<Payload>);

impl FirstPanic {
    #[cold]
    pub(crate) fn record(&mut self, payload: Payload) {
        match self.0 {
            None => self.0 = Some(payload),
            Some(_) => discard(payload),
        }
    }

    /// Runs `body`, recording its panic.
    #[inline]
    pub fn guard<T>(&mut self, body: impl FnOnce() -> T) -> Option<T> {
        catch(body).map_err(|payload| self.record(payload)).ok()
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        if let Some(payload) = other.0 {
            self.record(payload);
        }
    }

    #[inline]
    pub fn is_some(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub fn resume(self) {
        if let Some(payload) = self.0 {
            std::panic::resume_unwind(payload);
        }
    }

    /// Resumes the panic, unless a second one would abort the process.
    pub(crate) fn resume_unless_unwinding(self) {
        if self.is_some() && std::thread::panicking() {
            discard(self);
        } else {
            self.resume();
        }
    }
}

/// Wakes every waker, even if one panics.
#[inline]
pub fn wake_all(wakers: impl IntoIterator<Item = Waker>) {
    let mut panic = FirstPanic::default();
    for waker in wakers {
        panic.guard(|| waker.wake());
    }
    panic.resume_unless_unwinding();
}

/// Drops every value, even if several panic. The first panic then unwinds, unless one already is.
#[inline]
pub(crate) fn drop_each<T>(values: impl IntoIterator<Item = T>) {
    let mut panic = FirstPanic::default();
    for value in values {
        panic.guard(|| drop(value));
    }
    panic.resume_unless_unwinding();
}

/// Values that are dropped by [`drop_each`].
pub(crate) struct DropEach<T>(pub Vec<T>);

impl<T> Drop for DropEach<T> {
    fn drop(&mut self) {
        drop_each(self.0.drain(..));
    }
}

/// Drops a pinned value in place, and discards its destructor's panic if another is unwinding.
#[derive(Debug)]
pub struct Guarded<'a, T>(Pin<&'a mut Option<T>>);

impl<'a, T> Guarded<'a, T> {
    /// Guards `value`, which must be `Some`.
    #[inline(always)]
    pub fn new(value: Pin<&'a mut Option<T>>) -> Self {
        Self(value)
    }

    /// The value.
    #[inline(always)]
    pub fn pinned(&mut self) -> Pin<&mut T> {
        let value = self.0.as_mut().as_pin_mut();
        value.expect("only the destructor takes it")
    }
}

impl<T> Drop for Guarded<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Err(payload) = catch(|| self.0.set(None)) {
            FirstPanic(Some(payload)).resume_unless_unwinding();
        }
    }
}

/// The text of a panic made by `panic!`.
pub fn message(payload: &(dyn Any + Send)) -> Option<&str> {
    let literal = payload.downcast_ref::<&'static str>().copied();
    literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str))
}
