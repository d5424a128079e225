//! The tasks of one run, and the stable ids by which other runs know them.
//!
//! `spawn` tells the simulation nothing, so that it costs production nothing. But a thread gives
//! out ids in order, and so the ids that one poll used up are its children's.

use std::collections::HashMap;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

use super::schedule::{PerTopic, PollId, StableId};
use crate::runq::cell::TaskRef;
use crate::runq::choosing::mark_serials;
use crate::runq::{Id, Key, Leaf};

/// A task's place in its run's roster. A parent's is before its children's.
pub(super) type TaskIndex = usize;

/// Stands for the test's own code, outside any poll.
pub(super) const OUTSIDE: TaskIndex = 0;

#[derive(Clone, Default)]
pub(super) struct Label {
    pub name: Option<Arc<str>>,
    pub group: Option<Arc<str>>,
    /// `None` for a bare strip, and for the future of a `block_on`.
    pub spawned_at: Option<&'static Location<'static>>,
    pub is_main: bool,
}

pub(super) struct Task {
    pub id: StableId,
    pub parent: TaskIndex,
    pub label: Label,
    /// The polls that have begun.
    pub polls: u32,
    pub questions: PerTopic<u32>,
    pub draws: u32,
    /// The deviation that has held up its next poll, if one has.
    pub hold: Option<usize>,
    /// Kept until we know that the task did not panic unheard.
    pub cell: Option<TaskRef>,
    children: u32,
}

impl Task {
    fn new(id: StableId, parent: TaskIndex, label: Label, cell: Option<TaskRef>) -> Self {
        Self {
            id,
            parent,
            label,
            polls: 0,
            questions: PerTopic::default(),
            draws: 0,
            hold: None,
            cell,
            children: 0,
        }
    }

    pub fn next_poll(&self) -> PollId {
        PollId {
            task: self.id,
            number: self.polls + 1,
        }
    }

    pub fn panicked_unheard(&self) -> bool {
        self.cell
            .as_ref()
            .is_some_and(TaskRef::has_unreceived_panic)
    }
}

/// Consecutive children of one task.
struct Litter {
    serials: Range<u64>,
    parent: TaskIndex,
    first_ordinal: u32,
}

pub(super) struct Roster {
    pub tasks: Vec<Task>,
    /// The latest occupant of each slot.
    by_key: Vec<Option<(Id, TaskIndex)>>,
    litters: Vec<Litter>,
    next_serial: u64,
    /// Tasks that other threads have spawned.
    immigrants: u32,
}

impl Roster {
    pub fn new() -> Self {
        let mut tasks = Vec::with_capacity(8);
        tasks.push(Task::new(
            StableId::OUTSIDE,
            OUTSIDE,
            Label::default(),
            None,
        ));
        Self {
            tasks,
            by_key: vec![None; 16],
            litters: Vec::new(),
            next_serial: mark_serials().1,
            immigrants: 0,
        }
    }

    /// Whatever has been spawned since the last call is a child of `parent`.
    #[inline]
    pub fn credit_births(&mut self, parent: TaskIndex) {
        let (reached, next) = mark_serials();
        let serials = std::mem::replace(&mut self.next_serial, next)..reached;
        if !serials.is_empty() {
            let children = &mut self.tasks[parent].children;
            let first_ordinal = *children;
            *children = children.wrapping_add((serials.end - serials.start) as u32);
            self.litters.push(Litter {
                serials,
                parent,
                first_ordinal,
            });
        }
    }

    /// The strip in a slot, unless it is new.
    #[inline(always)]
    pub fn find(&self, key: Key, id: Id) -> Option<TaskIndex> {
        let (known, index) = (*self.by_key.get(key as usize)?)?;
        (known == id).then_some(index)
    }

    /// The strip with this id, if it has been enrolled and its slot has not passed on.
    pub fn index_by_id(&self) -> HashMap<Id, TaskIndex> {
        self.by_key.iter().flatten().copied().collect()
    }

    pub fn enrol(&mut self, key: Key) -> TaskIndex {
        let leaf = Leaf::at(key);
        let serial = leaf.id.serial();
        let place = self
            .litters
            .partition_point(|litter| litter.serials.end <= serial);
        let (parent, ordinal) = match self.litters.get(place) {
            Some(litter) if litter.serials.contains(&serial) => {
                let offset = (serial - litter.serials.start) as u32;
                (litter.parent, litter.first_ordinal.wrapping_add(offset))
            }
            _ => {
                self.immigrants += 1;
                (OUTSIDE, self.immigrants.wrapping_neg())
            }
        };
        let label = Label {
            group: leaf.group,
            spawned_at: leaf.task.as_ref().map(TaskRef::location),
            name: leaf.name,
            is_main: leaf.is_main,
        };
        let (id, index) = (self.tasks[parent].id.child(ordinal), self.tasks.len());
        self.tasks.push(Task::new(id, parent, label, leaf.task));

        let key = leaf.key as usize;
        if self.by_key.len() <= key {
            self.by_key.resize(key + 8, None);
        }
        if let Some((_, former)) = self.by_key[key].replace((leaf.id, index)) {
            self.release(former);
        }
        index
    }

    /// Frees the memory of a task that has ended, unless its panic has yet to be heard.
    fn release(&mut self, task: TaskIndex) {
        if !self.tasks[task].panicked_unheard() {
            self.tasks[task].cell = None;
        }
    }
}
