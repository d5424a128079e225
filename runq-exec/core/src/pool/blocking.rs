//! Blocking the thread on one future or stream.

use std::future::poll_fn;
use std::ops::{Deref, DerefMut};
use std::pin::Pin;

use futures_core::Stream;

use crate::executor::{Executor, UnhandledPanic};

/// Runs `future` to completion on this thread.
///
/// # Panics
/// Inside a running executor.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    Executor::builder()
        .unhandled_panic(UnhandledPanic::Unwind)
        .build()
        .block_on(future)
}

/// Turns `stream` into an iterator that blocks for each item.
///
/// ```
/// let numbers = futures::stream::iter(1..=3);
/// assert_eq!(runq_exec::pool::block_on_stream(numbers).sum::<i32>(), 6);
/// ```
pub fn block_on_stream<S: Stream + Unpin>(stream: S) -> BlockingStream<S> {
    BlockingStream(stream)
}

/// The iterator of [`block_on_stream`].
#[derive(Debug)]
pub struct BlockingStream<S: Stream + Unpin>(S);

impl<S: Stream + Unpin> BlockingStream<S> {
    /// Gives the stream back.
    pub fn into_inner(self) -> S {
        self.0
    }
}

impl<S: Stream + Unpin> Iterator for BlockingStream<S> {
    type Item = S::Item;

    #[track_caller]
    fn next(&mut self) -> Option<S::Item> {
        block_on(poll_fn(|cx| Pin::new(&mut self.0).poll_next(cx)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<S: Stream + Unpin> Deref for BlockingStream<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.0
    }
}

impl<S: Stream + Unpin> DerefMut for BlockingStream<S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.0
    }
}
