//! The library's objects beside the model, and the input that is left.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::Waker;

use runq_exec::group::Join;
use runq_exec::{Executor, Group, JoinHandle, Runq, Strip};

use crate::input::Input;
use crate::model::{ActorId, Model, QueueId};
use crate::tag_model::TagWaits;
use crate::timer_model::Timers;

#[derive(Default)]
pub struct World {
    pub model: Model,
    pub executor: Option<Rc<Executor>>,
    /// Whether the executor unwinds with a panic that no handle takes.
    pub unwinds: bool,
    pub tags: TagWaits,
    pub timers: Timers,
    /// For each actor. Kept after its end, when a wake must do nothing.
    pub wakers: Vec<Option<Waker>>,
    pub fates: Vec<Fate>,
    pub drops: usize,
    /// Panics that may unwind from a run call.
    pub loose_panics: usize,
    pub root: QueueId,
    pub is_running: bool,
    pub depth: usize,
    pub queues: Vec<Queue>,
    pub handles: BTreeMap<ActorId, JoinHandle<Option<Strip>>>,
    /// The tasks whose handles owe a wake.
    pub awaited: BTreeSet<ActorId>,
    /// Each with whether it has been woken.
    pub joins: BTreeMap<QueueId, (Join, Arc<AtomicBool>)>,
    /// The victims of a group's kill, which the executor drops when it next runs.
    pub deferred: Vec<ActorId>,
}

#[derive(Clone)]
pub struct Queue {
    pub id: QueueId,
    pub runq: Runq,
    pub group: Option<Group>,
    pub is_hosted: bool,
}

/// How a task's handle must report its end.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Fate {
    Cancelled,
    Finished,
    Panicked,
}

thread_local! {
    pub static WORLD: RefCell<World> = RefCell::default();
    pub static INPUT: RefCell<Input> = RefCell::new(Input::new(Vec::new()));
}

/// `body` must not call anything that polls, drops or wakes an actor.
pub fn with<T>(body: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(body)
}

pub fn below(options: usize) -> usize {
    INPUT.with_borrow_mut(|input| input.below(options))
}

/// An index below `count`. Choice 0 is the newest.
pub fn pick(count: impl FnOnce(&mut World) -> usize) -> Option<usize> {
    let count = with(count);
    (count > 0).then(|| count - 1 - below(count))
}
