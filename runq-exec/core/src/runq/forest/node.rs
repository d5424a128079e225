//! The state of one queue.

use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::task::Waker;

use super::joiners::Joiners;
use super::ranked::Ranked;
use super::slots::{List, MemberList, ReadyList, Slot};
use super::turn::TurnState;
use crate::runq::ids::{Key, QueueId};

/// The executor that runs a tree of queues.
pub(crate) trait QueueExecutor: std::any::Any {
    /// Calls `step` with the executor running, or panics if one already is.
    #[track_caller]
    fn run_by_hand(self: Rc<Self>, step: &mut dyn FnMut() -> bool) -> bool;

    /// Calls `body` with the executor entered.
    fn while_entered(self: Rc<Self>, body: &mut dyn FnMut());

    /// Queues the tasks that other threads have spawned.
    fn queue_remote_tasks(&self);
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Policy {
    Fair,
    Exclusive,
    /// Takes nothing: a void queue, or one whose executor has gone.
    Void,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::runq) enum End {
    Front,
    Back,
}

/// Where a subordinate's turn is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::runq) enum Place {
    /// Nowhere: the queue is empty or paused.
    Off,
    /// In the superior. The queue is not empty.
    Queued,
    /// Out of the superior, because a strip below it is running.
    Running,
}

/// How a subordinate hangs from its superior.
#[derive(Clone, Copy)]
pub(in crate::runq) struct Superior {
    pub queue: QueueId,
    /// The slot that stands for the subordinate there.
    pub turn: Key,
}

pub(in crate::runq) struct Node {
    /// The queue's own ready strips, and the turns of subordinates of priority 0.
    pub ready: ReadyList,
    /// The turns of other priorities.
    pub ranked: Ranked,
    pub policy: Policy,
    /// Whether the next strip to become ready may concern a superior, a watcher, or a running turn
    /// that is uncontested or of lower priority. One flag keeps them all off the path of a wake.
    pub must_announce: bool,

    /// Every strip and task of this queue, ready or not.
    pub members: MemberList,
    /// The future of a `block_on`. It is no member, so `kill` and `join` pass it by.
    pub main: Option<Key>,
    /// The turn slots of the subordinates.
    pub inferiors: MemberList,
    pub superior: Option<Superior>,
    pub place: Place,
    pub turn: TurnState,
    pub priority: i32,
    pub paused: bool,
    /// A group's turn goes to the back when it ends, even in an exclusive superior.
    pub is_group: bool,

    /// `Runq`s that name this queue, and subordinates that have holds.
    pub holds: usize,
    /// One if there are members, and one for each subordinate that is occupied.
    pub occupancy: u32,
    /// Woken once, when a strip becomes ready.
    pub watcher: Option<Waker>,
    /// Whether the thread's inbox may have a watcher for this queue.
    pub watches_inbox: bool,
    /// Woken when occupancy falls to zero.
    pub joiners: Joiners,

    /// On a root: the executor that runs it.
    pub executor: Option<Weak<dyn QueueExecutor>>,
    /// On a root: whether a task's panic that no handle takes unwinds from the run call.
    pub unwinds: bool,
    /// On a root: whether its executor keeps busy time.
    pub measured: bool,
    /// On a root: killed strips that the executor has yet to drop.
    pub killed: Vec<Key>,

    pub name: Option<Arc<str>>,
    /// Steps taken here and below.
    pub polls: u64,
    /// The time that the measured ones among them took.
    pub busy_nanos: u64,
}

impl Node {
    pub fn new(policy: Policy) -> Self {
        Self {
            ready: List::new(),
            ranked: Ranked::default(),
            policy,
            must_announce: false,
            members: List::new(),
            main: None,
            inferiors: List::new(),
            superior: None,
            place: Place::Off,
            turn: TurnState::default(),
            priority: 0,
            paused: false,
            is_group: false,
            holds: 1,
            occupancy: 0,
            watcher: None,
            watches_inbox: false,
            joiners: Joiners::default(),
            executor: None,
            unwinds: false,
            measured: false,
            killed: Vec::new(),
            name: None,
            polls: 0,
            busy_nanos: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.ready.len() + self.ranked.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.ranked.is_empty()
    }

    /// Where this queue puts a returned strip.
    #[inline(always)]
    pub fn put_back_end(&self) -> End {
        if self.policy == Policy::Exclusive {
            End::Front
        } else {
            End::Back
        }
    }

    /// The ready list of the highest priority that has anything, with that priority.
    #[inline(always)]
    pub fn first_lane(&self) -> (i32, &ReadyList) {
        match self.ranked.first() {
            Some((priority, lane)) if *priority > 0 || self.ready.is_empty() => (*priority, lane),
            _ => (0, &self.ready),
        }
    }

    /// Every ready list, highest priority first.
    pub fn lanes(&self) -> impl Iterator<Item = ReadyList> {
        let above = self.ranked.iter().take_while(|(priority, _)| *priority > 0);
        let below = self.ranked.iter().skip_while(|(priority, _)| *priority > 0);
        above
            .chain([(0, self.ready)])
            .chain(below)
            .map(|(_, lane)| lane)
    }

    #[inline(always)]
    pub fn link(&mut self, slots: &mut [Slot], priority: i32, key: Key, end: End) {
        let lane = if priority == 0 {
            &mut self.ready
        } else {
            self.ranked.lane_to_join(priority)
        };
        match end {
            End::Front => lane.push_front(slots, key),
            End::Back => lane.push_back(slots, key),
        }
    }

    #[inline(always)]
    pub fn unlink(&mut self, slots: &mut [Slot], priority: i32, key: Key) {
        if priority == 0 {
            self.ready.remove(slots, key);
        } else {
            self.ranked.unlink(slots, priority, key);
        }
    }
}
