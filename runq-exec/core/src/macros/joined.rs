//! One branch of a `join!`: a future, and then its output.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

pin_project_lite::pin_project! {
    /// A future that is dropped as soon as it ends, leaving its output in its place.
    #[project = Projection]
    #[project_replace = Replaced]
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub enum Joined<F: Future> {
        Running { #[pin] future: F },
        Done { output: F::Output },
        Taken,
    }
}

impl<F: Future> Joined<F> {
    /// Polls the future, if it has not ended.
    #[inline]
    pub fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if let Projection::Running { future } = self.as_mut().project() {
            let output = ready!(future.poll(cx));
            self.set(Self::Done { output });
        }
        Poll::Ready(())
    }

    /// Takes the output of the future, which has ended.
    #[inline]
    pub fn take(self: Pin<&mut Self>) -> F::Output {
        match self.project_replace(Self::Taken) {
            Replaced::Done { output } => output,
            _ => unreachable!("a branch of `join!` has no output"),
        }
    }
}

impl<T, E, F: Future<Output = Result<T, E>>> Joined<F> {
    /// Like `poll`, but takes out an error.
    #[inline]
    pub fn try_poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), E>> {
        ready!(self.as_mut().poll(cx));
        Poll::Ready(match *self {
            Self::Done { output: Err(_) } => self.take().map(drop),
            _ => Ok(()),
        })
    }

    /// Takes the value of the future, which has succeeded.
    #[inline]
    pub fn take_ok(self: Pin<&mut Self>) -> T {
        self.take()
            .unwrap_or_else(|_| unreachable!("`try_poll` leaves no error behind"))
    }
}
