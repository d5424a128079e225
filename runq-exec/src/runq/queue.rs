//! `Runq`, the handle to a queue.

use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::forest::QueueId;
use super::local::{self, Local};
use super::node::{End, Node, Policy};
use super::run::Burst;
use super::strip::Strip;
use super::tree;

/// The executor that runs a tree of queues.
pub(crate) trait Host: std::any::Any {
    /// Calls `step` with the executor running, or panics if one already is.
    #[track_caller]
    fn run_by_hand(self: Rc<Self>, step: &mut dyn FnMut() -> bool) -> bool;

    /// Calls `body` with the executor entered.
    fn while_entered(self: Rc<Self>, body: &mut dyn FnMut());

    /// Queues the tasks that other threads have spawned.
    fn take_arrivals(&self);
}

/// A queue of ready [`Strip`]s, which decides where a returned strip goes.
///
/// A clone is the same queue. Every method takes `&self`, and a running strip may call any of
/// them on its own queue, except `step` on an executor's.
///
/// When the last handle to a tree of queues is dropped, so are its strips. A strip that owns a
/// handle to its own queue is a cycle, as with `Rc`, until it ends or is [killed](Self::kill).
///
/// ```
/// use std::{cell::RefCell, rc::Rc};
/// use runq_exec::{Runq, Strip, yield_now};
///
/// fn trace(queue: Runq) -> String {
///     let log = Rc::new(RefCell::new(String::new()));
///     for name in ['a', 'b'] {
///         let log = log.clone();
///         queue.add(Strip::from_future(async move {
///             log.borrow_mut().push(name);
///             yield_now().await;
///             log.borrow_mut().push(name);
///         }));
///     }
///     while queue.step() {}
///     log.take()
/// }
///
/// assert_eq!(trace(Runq::fair()), "abab");
/// assert_eq!(trace(Runq::exclusive()), "aabb");
/// ```
#[derive(PartialEq, Eq, Hash)]
pub struct Runq {
    id: QueueId,
    /// The id means something on one thread only.
    not_send: PhantomData<Rc<()>>,
}

impl Runq {
    /// The most queues, or groups, that may stand above one.
    pub const MAX_DEPTH: usize = tree::MAX_DEPTH;

    /// A queue that puts a returned strip at the back, so that strips take turns.
    pub fn fair() -> Self {
        Self::new(Policy::Fair)
    }

    /// A queue that puts a returned strip at the front, so that a strip keeps the processor until
    /// it blocks or ends. A future that yields while it waits for a neighbour never ends here.
    pub fn exclusive() -> Self {
        Self::new(Policy::Exclusive)
    }

    /// A queue that drops what it is given.
    pub fn void() -> Self {
        Self::new(Policy::Void)
    }

    /// Makes `inferior` run as one strip of `superior`, and returns it.
    ///
    /// Whenever `inferior` has ready strips, its *turn* is in `superior`. A turn steps `inferior`
    /// as many times as it has ready strips on entry, and returns itself if any remain. A
    /// void superior drops the turn, so that only a call of [`step`](Self::step) runs `inferior`.
    ///
    /// # Panics
    /// If that makes a cycle, if `inferior` has a superior already or is an executor's root, or if
    /// it nests deeper than [`MAX_DEPTH`](Self::MAX_DEPTH).
    #[track_caller]
    pub fn subordinate(superior: &Runq, inferior: Runq) -> Self {
        match inferior.attach_to(superior) {
            Ok(()) => inferior,
            Err(refusal) => panic!("{refusal}"),
        }
    }

    /// Puts `strip` at the back.
    pub fn add(&self, strip: Strip) {
        self.insert(strip, End::Back);
    }

    /// Puts `strip` at the front.
    pub fn push(&self, strip: Strip) {
        self.insert(strip, End::Front);
    }

    /// Runs the front strip, and puts back what it returns. False if no strip is ready.
    ///
    /// # Panics
    /// With the strip's panic; the queue stays usable, and keeps its other strips. Also if this is
    /// one of an executor's queues and an executor is running on this thread.
    #[track_caller]
    pub fn step(&self) -> bool {
        match self.host() {
            Some(host) => host.run_by_hand(&mut || self.step_front(true)),
            None => self.step_front(false),
        }
    }

    /// The number of ready strips. A list or a subordinate's turn is one; the running strip and
    /// blocked strips are none.
    pub fn len(&self) -> usize {
        local::collect_mail();
        if let Some(host) = self.host() {
            host.take_arrivals();
        }
        self.read(Node::len)
    }

    /// Whether no strip is ready.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Takes out the ready and blocked strips of this queue and its subordinates, then drops them.
    /// All the queues stay usable.
    ///
    /// What a running thunk returns afterwards is put back as usual, and so is the rest of any
    /// list, sequence or subtask that it is in. A running future is dropped when its poll returns,
    /// with any of those that it is in, unless it is the future of a `block_on`.
    ///
    /// # Panics
    /// With the first panic of a strip's destructor, once all are dropped.
    pub fn kill(&self) {
        let mut kill = || {
            let victims = local::edit(|forest| forest.doom(self.id));
            local::with(|local| local.bury(victims)).resume_unless_unwinding();
        };
        let Some(host) = self.host() else {
            return kill();
        };
        host.take_arrivals();
        // A task's destructor may spawn.
        host.while_entered(&mut kill);
    }

    pub(crate) fn host(&self) -> Option<Rc<dyn Host>> {
        local::read(|forest| {
            forest.queues[forest.root_of(self.id)]
                .host
                .as_ref()?
                .upgrade()
        })
    }

    pub(crate) fn new(policy: Policy) -> Self {
        local::inbox();
        Self {
            id: local::edit(|forest| forest.queues.insert(Node::new(policy))),
            not_send: PhantomData,
        }
    }

    /// Another handle to a queue that is alive.
    pub(crate) fn from_id(id: QueueId) -> Self {
        local::edit(|forest| forest.hold(id));
        Self {
            id,
            not_send: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn id(&self) -> QueueId {
        self.id
    }

    #[inline]
    pub(super) fn read<T>(&self, look: impl FnOnce(&Node) -> T) -> T {
        local::read(|forest| look(&forest.queues[self.id]))
    }

    pub(crate) fn attach_to(&self, superior: &Runq) -> Result<(), tree::Refusal> {
        local::edit(|forest| forest.attach(superior.id, self.id))
    }

    fn insert(&self, strip: Strip, end: End) {
        let id = local::with(Local::next_id);
        let refused = local::edit(|forest| forest.add_strip(self.id, id, strip, end));
        drop(refused);
    }

    fn step_front(&self, hosted: bool) -> bool {
        local::collect_mail();
        let mut stepped = false;
        loop {
            let progress = self.run(Burst {
                limit: 1,
                hosted,
                ..Burst::default()
            });
            progress.panic.resume();
            stepped |= progress.polls > 0;
            if progress.polls == 0 || progress.step_ended {
                return stepped;
            }
        }
    }
}

impl Clone for Runq {
    fn clone(&self) -> Self {
        Self::from_id(self.id)
    }
}

impl Drop for Runq {
    fn drop(&mut self) {
        if self.read(|node| node.holds == 1 && node.watches_inbox) {
            self.unwatch();
        }
        local::with(|local| {
            let victims =
                local.edit(|forest| forest.release(self.id).map(|root| forest.close(root)));
            let panic = local.bury(victims.unwrap_or_default());
            local.retire_if_done();
            panic.resume_unless_unwinding();
        });
    }
}

impl fmt::Debug for Runq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (policy, len) = self.read(|node| (node.policy, node.len()));
        f.debug_struct("Runq")
            .field("policy", &policy)
            .field("len", &len)
            .finish()
    }
}
