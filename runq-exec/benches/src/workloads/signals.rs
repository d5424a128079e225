//! The least that lets tasks of one thread wait for each other, so that the figures are the
//! executor's and not a channel's.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

/// Wakes its own task and is pending once.
pub fn yield_now() -> impl Future<Output = ()> {
    let mut yielded = false;
    poll_fn(move |cx| {
        if yielded {
            return Poll::Ready(());
        }
        yielded = true;
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// A count of tokens that one task takes.
#[derive(Default)]
pub struct Mailbox {
    tokens: Cell<usize>,
    owner: Cell<Option<Waker>>,
}

impl Mailbox {
    #[inline]
    pub fn give(&self) {
        self.tokens.set(self.tokens.get() + 1);
        if let Some(owner) = self.owner.take() {
            owner.wake();
        }
    }

    #[inline]
    pub fn take(&self) -> impl Future<Output = ()> {
        poll_fn(|cx| match self.tokens.get().checked_sub(1) {
            Some(left) => {
                self.tokens.set(left);
                Poll::Ready(())
            }
            None => {
                self.owner.set(Some(cx.waker().clone()));
                Poll::Pending
            }
        })
    }
}

/// Holds a known number of tasks until another task opens it, once.
pub struct Gate {
    /// A place for each task, written at creation so that it is resident before anything is measured.
    wakers: RefCell<Vec<Waker>>,
    arrived: Cell<usize>,
    full: Mailbox,
    is_open: Cell<bool>,
}

impl Gate {
    pub fn new(tasks: usize) -> Self {
        Gate {
            wakers: RefCell::new(vec![Waker::noop().clone(); tasks]),
            arrived: Cell::new(0),
            full: Mailbox::default(),
            is_open: Cell::new(false),
        }
    }

    /// Each pending poll is one arrival, so a task that waits here must have no other waker.
    pub fn poll_pass(&self, cx: &Context<'_>) -> Poll<()> {
        if self.is_open.get() {
            return Poll::Ready(());
        }
        let mut wakers = self.wakers.borrow_mut();
        wakers[self.arrived.get()] = cx.waker().clone();
        self.arrived.set(self.arrived.get() + 1);
        if self.arrived.get() == wakers.len() {
            self.full.give();
        }
        Poll::Pending
    }

    pub fn pass(&self) -> impl Future<Output = ()> {
        poll_fn(|cx| self.poll_pass(cx))
    }

    /// Ends when every task is waiting.
    pub fn filled(&self) -> impl Future<Output = ()> {
        self.full.take()
    }

    pub fn open(&self) {
        self.is_open.set(true);
        self.wakers.borrow_mut().drain(..).for_each(Waker::wake);
    }
}
