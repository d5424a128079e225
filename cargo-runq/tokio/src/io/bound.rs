//! Ties a native I/O object to the runtime on which it was made.

use std::io;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use runq_exec_core::seam::runtime::net::Background;

use super::reactor::{background_unless_driven, choose_reactor};
use crate::runtime::{IoHandle, context, require_io};

/// Its waits fail once that runtime has shut down.
#[derive(Debug)]
pub(crate) struct Bound<T> {
    native: T,
    runtime: IoHandle,
}

// No native object is left half changed by a panic.
impl<T> UnwindSafe for Bound<T> {}
impl<T> RefUnwindSafe for Bound<T> {}

impl<T> Deref for Bound<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.native
    }
}

impl<T> Bound<T> {
    /// Panics outside a runtime that has I/O, before `open` runs.
    #[track_caller]
    pub fn new(open: impl FnOnce() -> io::Result<T>) -> io::Result<Self> {
        let runtime = require_io();
        runtime.check()?;
        let _reactor = runtime.driver().and_then(|it| it.enter_io());
        open().map(|native| Self { native, runtime })
    }

    pub async fn open(open: impl Future<Output = io::Result<T>>) -> io::Result<Self> {
        let unopened = Bound::new(|| Ok(()))?;
        let native = unopened.wait(open).await?;
        let runtime = unopened.runtime;
        Ok(Self { native, runtime })
    }

    pub fn into_native(self) -> T {
        self.native
    }

    /// Runs a native call that may wait.
    #[inline]
    pub fn poll<R>(
        &self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(&T, &mut Context<'_>) -> Poll<io::Result<R>>,
    ) -> Poll<io::Result<R>> {
        self.runtime.check()?;
        let reactor = reactor_for(&self.runtime, Some(cx.waker()));
        let polled = poll(&self.native, cx);
        drop(reactor);
        if !matches!(polled, Poll::Ready(Ok(_))) {
            // A shutdown since the first check may have missed this waker, or caused the error.
            self.runtime.check()?;
        }
        polled
    }

    /// Like `poll`, for a native future.
    #[inline]
    pub fn wait<F>(&self, future: F) -> Wait<'_, T, F> {
        let bound = self;
        Wait { bound, future }
    }

    /// Runs a native call that asks the reactor and does not wait.
    pub fn ask<R>(&self, ask: impl FnOnce(&T) -> R) -> R {
        let _reactor = reactor_for(&self.runtime, None);
        ask(&self.native)
    }
}

/// Chooses the reactor for a call, which has a `waker` if it may wait. Under tokio a wait goes on
/// even if its thread blocks, unless the object's runtime has no other thread.
#[inline]
fn reactor_for(runtime: &IoHandle, waker: Option<&Waker>) -> impl Sized {
    let rule = move || match (context::role(), runtime.id(), waker) {
        (Some(role), Some(own), _) if role.runtime != own => Background::Always,
        (Some(role), _, Some(waker)) if role.may_block_in_place => background_unless_driven(waker),
        _ => Background::IfNeeded,
    };
    choose_reactor(Some(runtime), rule)
}

pin_project_lite::pin_project! {
    pub(crate) struct Wait<'a, T, F> {
        bound: &'a Bound<T>,
        #[pin]
        future: F,
    }
}

impl<T, R, F: Future<Output = io::Result<R>>> Future for Wait<'_, T, F> {
    type Output = io::Result<R>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        this.bound.poll(cx, |_, cx| this.future.poll(cx))
    }
}
