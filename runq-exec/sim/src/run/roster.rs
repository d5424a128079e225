//! The tasks of one run, and the stable ids by which other runs know them.
//!
//! `spawn` tells the simulation nothing, so that it costs production nothing. But a thread gives
//! out ids in order, and so the ids that one poll used up are its children's.

use std::collections::HashMap;
use std::ops::Range;

use runq_exec_core::seam::{Key, Leaf, TaskRef, mark_serials, place_of, serial_of};
use runq_exec_core::task::Id;
use runq_exec_search::model::{Caught, Format, Label, OUTSIDE, StableId, Task, TaskIndex};

use super::occupants::Occupants;

/// What a run knows of a task beyond its record.
#[derive(Default)]
pub struct Tracked {
    /// Its calls of `sim::random`.
    pub draws: u32,
    /// The deviation that has held up its next poll, if one has.
    pub hold: Option<usize>,
    /// Kept until we know that no panic of the task's went unreceived.
    pub cell: Option<TaskRef>,
    /// Whether some budget is known to be left: it has just been refilled, or checked.
    pub has_budget: bool,
    /// The number of the thread that last polled it, on a multi-thread runtime.
    pub worker: Option<usize>,
    children: u32,
}

impl Tracked {
    pub fn has_unreceived_panic(&self) -> bool {
        self.cell
            .as_ref()
            .is_some_and(TaskRef::has_unreceived_panic)
    }
}

/// Consecutive children of one task.
struct Siblings {
    serials: Range<u64>,
    parent: TaskIndex,
    first_ordinal: u32,
}

/// A task whose destructor panicked before any strategy had met it.
struct Cancelled {
    cell: TaskRef,
    label: Label,
    /// The panic's place among those of the run.
    panic: Option<usize>,
}

pub struct Roster {
    pub tasks: Vec<Task>,
    /// One for each of `tasks`.
    pub tracked: Vec<Tracked>,
    by_key: Occupants,
    spawns: Vec<Siblings>,
    /// Kept out of `tasks` until the run ends, so that strategies meet the same tasks either way.
    cancelled: Vec<Cancelled>,
    next_serial: u64,
    format: Format,
    /// Tasks that other threads have spawned.
    from_other_threads: u32,
}

fn outside() -> Task {
    Task::new(StableId::OUTSIDE, OUTSIDE, Label::default())
}

impl Roster {
    pub fn new(format: Format) -> Self {
        let (mut tasks, mut tracked) = (Vec::with_capacity(8), Vec::with_capacity(8));
        tasks.push(outside());
        tracked.push(Tracked::default());
        Self {
            tasks,
            tracked,
            format,
            by_key: Occupants::new(),
            spawns: Vec::with_capacity(4),
            cancelled: Vec::new(),
            next_serial: mark_serials().1,
            from_other_threads: 0,
        }
    }

    /// Keeps an entry for `OUTSIDE`, since a panic payload's destructor may yet call `sim::random`.
    pub fn take_tasks(&mut self) -> Vec<Task> {
        self.by_key.clear();
        self.spawns.clear();
        self.tracked.clear();
        self.tracked.push(Tracked::default());
        std::mem::replace(&mut self.tasks, vec![outside()])
    }

    /// Whatever has been spawned since the last call is a child of `parent`.
    #[inline]
    pub fn assign_children(&mut self, parent: TaskIndex) {
        let (reached, next) = mark_serials();
        let serials = std::mem::replace(&mut self.next_serial, next)..reached;
        if !serials.is_empty() {
            let children = &mut self.tracked[parent].children;
            let first_ordinal = *children;
            *children = children.wrapping_add((serials.end - serials.start) as u32);
            self.spawns.push(Siblings {
                serials,
                parent,
                first_ordinal,
            });
        }
    }

    /// The strip in a slot, unless it is new.
    #[inline(always)]
    pub fn find(&self, key: Key, id: Id) -> Option<TaskIndex> {
        let (known, index) = self.by_key.get(key)?;
        (known == id).then_some(index)
    }

    /// The strip with each id, if it has been added and its slot has not passed on.
    pub fn index_by_id(&self) -> HashMap<Id, TaskIndex> {
        self.by_key.iter().collect()
    }

    pub fn add(&mut self, key: Key) -> TaskIndex {
        let leaf = Leaf::at(key);
        let label = Label {
            group: leaf.group,
            spawned_at: leaf.task.as_ref().map(|task| task.location().into()),
            name: leaf.name,
            is_main: leaf.is_main,
            ..Label::default()
        };
        let index = self.push(leaf.id, label, leaf.task);
        if let Some((_, former)) = self.by_key.insert(leaf.key, (leaf.id, index)) {
            self.release(former);
        }
        index
    }

    /// `cell` is being cancelled, and its destructor has panicked.
    pub fn note_destructor_panic(&mut self, cell: TaskRef, panic: Option<usize>) {
        let place = place_of(&cell);
        let known = place.as_ref().and_then(|it| self.find(it.0, cell.id()));
        if known.is_none() {
            let [name, group] = place.map(|it| it.1).unwrap_or_default();
            let label = Label {
                name,
                group,
                spawned_at: Some(cell.location().into()),
                ..Label::default()
            };
            self.cancelled.push(Cancelled { cell, label, panic });
        }
    }

    /// Adds those of such tasks whose panics nobody has received, and blames them in `panics`.
    pub fn add_cancelled(&mut self, panics: &mut [(TaskIndex, Caught)]) {
        for Cancelled { cell, label, panic } in std::mem::take(&mut self.cancelled) {
            if cell.has_unreceived_panic() {
                let index = self.push(cell.id(), label, Some(cell));
                if let Some((culprit, _)) = panic.and_then(|it| panics.get_mut(it)) {
                    *culprit = index;
                }
            }
        }
    }

    fn push(&mut self, id: Id, label: Label, cell: Option<TaskRef>) -> TaskIndex {
        let serial = serial_of(id);
        let place = self
            .spawns
            .partition_point(|siblings| siblings.serials.end <= serial);
        let (parent, ordinal) = match self.spawns.get(place) {
            Some(siblings) if siblings.serials.contains(&serial) => {
                let offset = (serial - siblings.serials.start) as u32;
                (siblings.parent, siblings.first_ordinal.wrapping_add(offset))
            }
            _ => {
                self.from_other_threads += 1;
                (OUTSIDE, self.from_other_threads.wrapping_neg())
            }
        };
        let (id, index) = (
            self.format.child_id(self.tasks[parent].id, ordinal),
            self.tasks.len(),
        );
        self.tasks.push(Task::new(id, parent, label));
        self.tracked.push(Tracked {
            cell,
            ..Tracked::default()
        });
        index
    }

    /// Frees the memory of a task that has ended, unless its panic has yet to be received.
    fn release(&mut self, task: TaskIndex) {
        if !self.tracked[task].has_unreceived_panic() {
            self.tracked[task].cell = None;
        }
    }
}
