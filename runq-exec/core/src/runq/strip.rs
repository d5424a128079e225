//! Strips: the pieces that work is cut into.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::progress::Progress;
use crate::sync::per_thread;

/// A piece of work. Running it may return the next piece.
///
/// A strip does nothing until a [`Runq`](crate::Runq) steps it or it is awaited. Dropping one
/// drops what it would have run.
///
/// ```
/// use runq_exec::{Runq, Strip};
///
/// fn countdown(from: u32) -> Strip {
///     Strip::new(move || {
///         println!("{from}");
///         (from > 0).then(|| countdown(from - 1))
///     })
/// }
///
/// let queue = Runq::fair();
/// queue.add(countdown(2));
/// let mut steps = 0;
/// while queue.step() {
///     steps += 1;
/// }
/// assert_eq!(steps, 3);
/// ```
#[must_use = "a strip does nothing until it is added to a runq or awaited"]
pub struct Strip(Option<Kind>);

pub(super) enum Kind {
    Thunk(Box<dyn FnOnce() -> Option<Strip>>),
    Future(Pin<Box<dyn Future<Output = Option<Strip>>>>),
    List(Members),
    Sequence(Members),
    Subtask(Members),
    /// A sequence or subtask that has taken a step.
    Started(Box<dyn Started>),
}

/// A sequence or subtask under way. It owns a queue, and queues hold strips: hence the trait.
pub(super) trait Started {
    /// Runs one strip, and arranges for `cx` to be woken when there is another to run.
    fn step(&mut self, cx: &mut Context<'_>, outer: &mut Progress) -> Poll<()>;
}

pub(super) struct Members {
    pub strips: VecDeque<Strip>,
    nesting: usize,
}

impl Strip {
    /// How deep lists, sequences and subtasks may stand inside each other.
    ///
    /// Building a deeper strip panics. So does stepping a sequence or subtask that has come to be
    /// deeper through returned strips. A sequence's last member replaces it, so a sequence
    /// in that position, or returned from it, adds no level: a loop may be written that way.
    pub const MAX_NESTING: usize = 128;

    /// A strip that calls `thunk`, which returns the next strip, or `None` to end.
    pub fn new(thunk: impl FnOnce() -> Option<Strip> + 'static) -> Self {
        Kind::Thunk(Box::new(thunk)).into_strip()
    }

    /// A strip whose step is a step of its first member. The queue then puts back what that
    /// returned, and then the rest of the list. A member that blocks does not hold up the rest.
    ///
    /// # Panics
    /// If that nests deeper than [`MAX_NESTING`](Self::MAX_NESTING).
    #[track_caller]
    pub fn list(strips: impl IntoIterator<Item = Strip>) -> Self {
        Kind::List(Members::new(strips)).into_strip()
    }

    /// A strip that runs each member to its end, continuations included, before the next starts.
    /// A list in it runs as on an exclusive queue. It is blocked while its current member is.
    ///
    /// # Panics
    /// If that nests deeper than [`MAX_NESTING`](Self::MAX_NESTING).
    #[track_caller]
    pub fn sequence(strips: impl IntoIterator<Item = Strip>) -> Self {
        let strips: VecDeque<_> = strips.into_iter().collect();
        let last = strips.len().wrapping_sub(1);
        let levels = |(index, strip): (usize, &Strip)| match strip.0 {
            Some(Kind::Sequence(_)) if index == last => strip.nesting() - 1,
            _ => strip.nesting(),
        };
        let deepest = strips.iter().enumerate().map(levels).max();
        Kind::Sequence(Members::around(strips, deepest)).into_strip()
    }

    /// A strip that runs its members round-robin, one for each step, and ends when all have.
    /// It is blocked while all that remain are.
    ///
    /// # Panics
    /// If that nests deeper than [`MAX_NESTING`](Self::MAX_NESTING).
    #[track_caller]
    pub fn fair_subtask(strips: impl IntoIterator<Item = Strip>) -> Self {
        Kind::Subtask(Members::new(strips)).into_strip()
    }

    /// A strip whose step is one poll of `future`.
    ///
    /// If the poll is pending and the future woke itself during it, the strip is put back like
    /// any returned strip. If it is pending otherwise, the strip is blocked, and a wake adds it at
    /// the back of its queue.
    pub fn from_future(future: impl Future<Output = ()> + 'static) -> Self {
        Self::after(future, |()| None)
    }

    /// Like [`from_future`](Self::from_future), but the step that completes `future` gives its
    /// output to `then`, which returns the next strip. A thunk blocks by returning one of these.
    pub fn after<F: Future + 'static>(
        future: F,
        then: impl FnOnce(F::Output) -> Option<Strip> + 'static,
    ) -> Self {
        Kind::Future(Box::pin(After {
            future,
            then: Some(then),
        }))
        .into_strip()
    }

    /// Opens lists down to the first strip that is not one, or to an empty one. What remains of
    /// each goes to `rests`, outermost first.
    pub(super) fn first_member(mut self, rests: &mut Vec<Strip>) -> Option<Kind> {
        loop {
            let mut members = match self.0.take() {
                Some(Kind::List(members)) => members,
                other => return other,
            };
            self = members.strips.pop_front()?;
            match members.strips.len() {
                0 | 1 => rests.extend(members.strips.pop_front()),
                _ => rests.push(Kind::List(members).into_strip()),
            }
        }
    }

    /// Takes the members out of a sequence that has some and has not started.
    pub(super) fn take_sequence(&mut self) -> Option<VecDeque<Strip>> {
        match &mut self.0 {
            Some(Kind::Sequence(members)) if !members.strips.is_empty() => {
                Some(std::mem::take(&mut members.strips))
            }
            Some(Kind::List(members)) if members.strips.len() == 1 => {
                members.strips[0].take_sequence()
            }
            _ => None,
        }
    }

    fn nesting(&self) -> usize {
        match &self.0 {
            Some(Kind::List(members) | Kind::Sequence(members) | Kind::Subtask(members)) => {
                members.nesting
            }
            _ => 0,
        }
    }

    #[track_caller]
    pub(super) fn refuse_nesting() -> ! {
        panic!(
            "lists, sequences and subtasks nest to a limit of {} (Strip::MAX_NESTING)",
            Self::MAX_NESTING
        )
    }
}

impl Members {
    #[track_caller]
    fn new(strips: impl IntoIterator<Item = Strip>) -> Self {
        let strips: VecDeque<_> = strips.into_iter().collect();
        let deepest = strips.iter().map(Strip::nesting).max();
        Self::around(strips, deepest)
    }

    #[track_caller]
    fn around(strips: VecDeque<Strip>, deepest: Option<usize>) -> Self {
        let nesting = 1 + deepest.unwrap_or(0);
        if nesting > Strip::MAX_NESTING {
            Strip::refuse_nesting();
        }
        Self { strips, nesting }
    }
}

impl Kind {
    pub fn into_strip(self) -> Strip {
        Strip(Some(self))
    }
}

pin_project! {
    /// An `async` block would have room for the future twice.
    struct After<F, Then> {
        #[pin]
        future: F,
        then: Option<Then>,
    }
}

impl<F: Future, Then: FnOnce(F::Output) -> Option<Strip>> Future for After<F, Then> {
    type Output = Option<Strip>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Strip>> {
        let this = self.project();
        this.future.poll(cx).map(|output| this.then.take()?(output))
    }
}

impl fmt::Debug for Strip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match &self.0 {
            Some(Kind::Thunk(_)) | None => "thunk",
            Some(Kind::Future(_)) => "future",
            Some(Kind::List(_)) => "list",
            Some(Kind::Sequence(_)) => "sequence",
            Some(Kind::Subtask(_)) => "subtask",
            Some(Kind::Started(_)) => "started",
        };
        write!(f, "Strip({kind})")
    }
}

/// A thunk may own its continuation, and that its own, without limit. Strips this far inside
/// others' destructors are set aside for the outermost to drop, so the stack does not grow.
const MAX_DROP_DEPTH: u32 = 16;

struct Dropping {
    depth: Cell<u32>,
    set_aside: RefCell<Vec<Kind>>,
}

per_thread! {
    static DROPPING: Dropping = Dropping { depth: Cell::new(0), set_aside: RefCell::new(Vec::new()) };
}

impl Drop for Strip {
    fn drop(&mut self) {
        let Some(kind) = self.0.take() else { return };
        DROPPING.with(|dropping| {
            let depth = dropping.depth.get();
            if depth == MAX_DROP_DEPTH {
                return dropping.set_aside.borrow_mut().push(kind);
            }
            let mut panic = crate::unwind::FirstPanic::default();
            dropping.depth.set(depth + 1);
            panic.guard(|| drop(kind));
            while depth == 0 && dropping.set_aside.borrow().capacity() > 0 {
                for kind in dropping.set_aside.take() {
                    panic.guard(|| drop(kind));
                }
            }
            dropping.depth.set(depth);
            panic.resume_unless_unwinding();
        });
    }
}
