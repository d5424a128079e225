//! Thunks and futures that do what the input says, and report to the model.

use std::panic::resume_unwind;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::thread;

use runq_exec::Strip;

use crate::model::{ActorId, Kind, QueueId, Shape};
use crate::wakers::wake;
use crate::world::{Fate, below, with};

/// Issues the operations of one poll or destructor. It is given the queue that `spawn` must add to,
/// if that is known.
pub type Operate = fn(Option<QueueId>);

pub struct Actor {
    pub id: ActorId,
    kind: Kind,
    home: QueueId,
    operate: Operate,
    /// Yields that read no input, so that a few bytes make a long burst.
    spins: usize,
    /// A destructor's panic could take the returned strip with it.
    has_returned_strip: bool,
}

impl Actor {
    pub fn new(kind: Kind, home: QueueId, operate: Operate) -> Self {
        let id = with(|world| {
            world.wakers.push(None);
            world.fates.push(Fate::Cancelled);
            world.model.new_actor(kind, home)
        });
        Self {
            id,
            kind,
            home,
            operate,
            spins: 0,
            has_returned_strip: false,
        }
    }

    /// Returns whether it ends, with what.
    fn act(&mut self, waker: Option<&Waker>) -> Poll<Option<Strip>> {
        let id = self.id;
        with(|world| {
            world.model.begin_poll(id);
            world.wakers[id] = waker.cloned();
        });
        if self.spins == 0 {
            (self.operate)((self.kind == Kind::Task).then_some(self.home));
            match (below(8), self.kind) {
                (1, _) if !thread::panicking() => {
                    with(|world| world.model.panicked(id));
                    self.panic();
                }
                (2, Kind::Thunk | Kind::Future) | (3..=5, Kind::Thunk) => {
                    let levels = 2 * usize::from(with(|world| world.model.nesting()) < 4);
                    let (strip, shape) = strip(self.home, levels, self.operate);
                    with(|world| world.model.returned(id, Some(shape)));
                    self.has_returned_strip = true;
                    return Poll::Ready(Some(strip));
                }
                (0 | 1, _) | (_, Kind::Thunk) => {
                    with(|world| {
                        world.model.returned(id, None);
                        world.fates[id] = Fate::Finished;
                    });
                    return Poll::Ready(None);
                }
                (2 | 3, _) => self.spins = 1 + below(80),
                (4 | 5, _) => self.spins = 1,
                _ => {}
            }
        }
        if self.spins > 0 {
            self.spins -= 1;
            wake(id);
        }
        with(|world| world.model.returned_pending());
        Poll::Pending
    }

    /// Passes the panic hook by, which takes every other panic for a finding.
    fn panic(&self) -> ! {
        with(|world| {
            world.fates[self.id] = Fate::Panicked;
            world.loose_panics += usize::from(self.kind != Kind::Task || world.unwinds);
        });
        resume_unwind(Box::new(()))
    }
}

impl Future for Actor {
    type Output = Option<Strip>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Strip>> {
        self.act(Some(cx.waker()))
    }
}

impl Drop for Actor {
    fn drop(&mut self) {
        let has_run = with(|world| {
            world.model.begin_drop(self.id);
            world.drops += 1;
            world.wakers[self.id].is_some()
        });
        (self.operate)((self.kind == Kind::Task && has_run).then_some(self.home));
        with(|world| world.model.end_drop(self.id));
        if below(8) == 1 && !self.has_returned_strip && !thread::panicking() {
            self.panic();
        }
    }
}

/// A strip for `home`, with members up to `levels` deep.
pub fn strip(home: QueueId, levels: usize, operate: Operate) -> (Strip, Shape) {
    let members = || -> (Vec<_>, Vec<_>) {
        (0..=below(3))
            .map(|_| strip(home, levels - 1, operate))
            .unzip()
    };
    match below(if levels == 0 { 2 } else { 7 }) {
        4 => {
            let (strips, shapes) = members();
            (Strip::list(strips), Shape::List(shapes))
        }
        5 => {
            let (strips, shapes) = members();
            (Strip::sequence(strips), Shape::Sequence(shapes))
        }
        6 => {
            let (strips, shapes) = members();
            (Strip::fair_subtask(strips), Shape::Subtask(shapes))
        }
        0 | 2 => {
            let mut actor = Actor::new(Kind::Thunk, home, operate);
            let shape = Shape::Actor(actor.id);
            let thunk = move || match actor.act(None) {
                Poll::Ready(next) => next,
                Poll::Pending => unreachable!("a thunk always ends"),
            };
            (Strip::new(thunk), shape)
        }
        _ => {
            let actor = Actor::new(Kind::Future, home, operate);
            let shape = Shape::Actor(actor.id);
            (Strip::after(actor, |next| next), shape)
        }
    }
}
