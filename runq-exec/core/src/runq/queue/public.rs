//! `Runq`, and what users can do with one.

use std::fmt;
use std::rc::Rc;

use crate::runq::forest::{End, MAX_DEPTH, Node, Policy, QueueExecutor, Refusal};
use crate::runq::ids::QueueId;
use crate::runq::run::{Burst, QueueRef, drop_killed};
use crate::runq::strip::Strip;
use crate::runq::thread::local;

/// A queue of ready [`Strip`]s, which decides where a returned strip goes.
///
/// A clone is the same queue. Every method takes `&self`, and a running strip may call any of
/// them on its own queue, except `step` on an executor's.
///
/// When the last handle to a tree of queues is dropped, so are its strips. A strip that owns a
/// handle to its own queue is a cycle, as with `Rc`, until it ends or is [killed](Self::kill).
///
/// A thread holds at most 2³² − 1 strips, tasks and turns, and at most 65,535 live threads may have
/// used queues. On 32-bit targets those limits are 2²² − 1 and 1,023. Passing one panics.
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
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Runq(pub(super) QueueRef);

impl Runq {
    /// The most queues, or groups, that may stand above one.
    pub const MAX_DEPTH: usize = MAX_DEPTH;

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
        self.0.insert(strip, End::Back);
    }

    /// Puts `strip` at the front.
    pub fn push(&self, strip: Strip) {
        self.0.insert(strip, End::Front);
    }

    /// Runs the front strip, and puts back what it returns. False if no strip is ready.
    ///
    /// # Panics
    /// With the strip's panic; the queue stays usable, and keeps its other strips. Also if this is
    /// one of an executor's queues and an executor is running on this thread.
    #[track_caller]
    pub fn step(&self) -> bool {
        match self.executor() {
            Some(executor) => executor.run_by_hand(&mut || self.step_front(true)),
            None => self.step_front(false),
        }
    }

    /// The number of ready strips. A list or a subordinate's turn is one; the running strip and
    /// blocked strips are none.
    pub fn len(&self) -> usize {
        local::collect_mail();
        if let Some(executor) = self.executor() {
            executor.queue_remote_tasks();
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
            let killed = local::edit(|forest| forest.mark_killed(self.id()));
            local::with(|local| drop_killed(local, killed)).resume_unless_unwinding();
        };
        let Some(executor) = self.executor() else {
            return kill();
        };
        executor.queue_remote_tasks();
        // A task's destructor may spawn.
        executor.while_entered(&mut kill);
    }

    pub(crate) fn executor(&self) -> Option<Rc<dyn QueueExecutor>> {
        local::read(|forest| {
            forest.queues[forest.root_of(self.id())]
                .executor
                .as_ref()?
                .upgrade()
        })
    }

    pub(crate) fn new(policy: Policy) -> Self {
        Self(QueueRef::new(policy))
    }

    /// Another handle to a queue that is alive.
    pub(crate) fn from_id(id: QueueId) -> Self {
        Self(QueueRef::from_id(id))
    }

    #[inline]
    pub(crate) fn id(&self) -> QueueId {
        self.0.id()
    }

    #[inline]
    pub(super) fn read<T>(&self, look: impl FnOnce(&Node) -> T) -> T {
        self.0.read(look)
    }

    pub(crate) fn attach_to(&self, superior: &Runq) -> Result<(), Refusal> {
        local::edit(|forest| forest.attach(superior.id(), self.id()))
    }

    fn step_front(&self, by_executor: bool) -> bool {
        local::collect_mail();
        let mut stepped = false;
        loop {
            let progress = self.run(Burst {
                limit: 1,
                by_executor,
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

impl fmt::Debug for Runq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (policy, len) = self.read(|node| (node.policy, node.len()));
        f.debug_struct("Runq")
            .field("policy", &policy)
            .field("len", &len)
            .finish()
    }
}
