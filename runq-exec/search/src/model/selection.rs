//! Which steps and tasks of a run its report shows, and so which the final replay traces.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::{Cause, like_tasks};
use super::record::{Ending, Record, Step};
use super::task::TaskIndex;

/// A run with no more steps than this is shown whole, and so are as many that are not routine.
const WHOLE: usize = 60;
const LAST_STEPS: usize = 16;
const AROUND_A_DEVIATION: usize = 3;
/// A task's steps are routine if this many end in the same way, or this many are spins.
const ROUTINE_STEPS: usize = 20;
const ROUTINE_SPINS: usize = 3;
/// The most deviations that a report spells out.
pub const LISTED_DEVIATIONS: usize = 12;
/// The most live tasks whose waits are placed by a backtrace, which is slow to resolve.
const PLACED_TASKS: usize = 128;
/// The polls that those tasks share between them. A poll need not clone a waker that an earlier one
/// has stored, so the last is not enough.
const TRACED_POLLS: usize = 4096;

/// The kinds of step that a run repeats, such as a thread's spins or a task's ticks.
pub struct Routines(BTreeMap<(u32, u8), Occurrences>);

struct Occurrences {
    count: usize,
    first: usize,
    last: usize,
}

impl Routines {
    fn of(steps: &[Step]) -> Self {
        let mut kinds = BTreeMap::new();
        for (index, step) in steps.iter().enumerate() {
            let kind = kinds.entry(Self::kind(step)).or_insert(Occurrences {
                count: 0,
                first: index,
                last: index,
            });
            (kind.count, kind.last) = (kind.count + 1, index);
        }
        kinds.retain(|_, kind| match steps[kind.first].ending {
            Ending::Spun => kind.count >= ROUTINE_SPINS,
            _ => kind.count >= ROUTINE_STEPS,
        });
        Self(kinds)
    }

    fn kind(step: &Step) -> (u32, u8) {
        (step.task, step.ending as u8)
    }

    pub fn contains(&self, step: &Step) -> bool {
        self.0.contains_key(&Self::kind(step))
    }

    /// Whether the step at `index` is routine, and neither the first nor the last of its kind.
    fn surround(&self, index: usize, step: &Step) -> bool {
        let kind = self.0.get(&Self::kind(step));
        kind.is_some_and(|it| it.first < index && index < it.last)
    }
}

impl Record {
    pub fn routines(&self) -> Routines {
        Routines::of(&self.steps[..self.steps_to_failure()])
    }

    /// The steps that a report shows, but for those which it finds to be repeats.
    pub fn shown_steps(&self) -> BTreeSet<usize> {
        let len = self.steps_to_failure();
        if len <= WHOLE {
            return (0..len).collect();
        }
        let (routines, latest_first) = (self.routines(), (0..len).rev());
        let is_notable = |&index: &usize| !routines.surround(index, &self.steps[index]);
        let is_no_spin = |&index: &usize| self.steps[index].ending != Ending::Spun;
        let notable = latest_first.clone().filter(is_notable);
        let mut notable = Vec::from_iter(notable.take(WHOLE + 1));
        if notable.len() > WHOLE {
            notable.truncate(LAST_STEPS);
        }
        let mut steps = self.steps_around_deviations();
        steps.extend(notable);
        steps.extend(latest_first.filter(is_no_spin).take(LAST_STEPS));
        steps.extend(0..=AROUND_A_DEVIATION);
        steps.extend(self.step_before_death());
        steps.retain(|&step| step < len);
        steps
    }

    pub fn steps_around_deviations(&self) -> BTreeSet<usize> {
        let around =
            |step: usize| step.saturating_sub(AROUND_A_DEVIATION)..=step + AROUND_A_DEVIATION;
        let spans = self.spans.iter().take(LISTED_DEVIATIONS);
        let steps = spans.flat_map(|&(first, last)| around(first).chain(around(last)));
        // The step before a move has the `.await` at which it came.
        let listed = self
            .deviations
            .iter()
            .zip(&self.spans)
            .take(LISTED_DEVIATIONS);
        let moves = listed.filter(|(deviation, _)| deviation.is_move());
        let awaits = moves.filter_map(|(_, span)| self.previous_step(span.0));
        steps.chain(awaits).collect()
    }

    /// If the process died in a step, the one before it of the same task.
    pub fn step_before_death(&self) -> Option<usize> {
        let last = self.steps.last()?;
        let died = matches!(self.cause, Some(Cause::Death(task, _)) if task == last.task as usize);
        self.previous_step(self.steps.len() - 1).filter(|_| died)
    }

    /// A process goes on after its test has panicked, to shut its runtime down.
    fn steps_to_failure(&self) -> usize {
        let is_it = |step: &Step| {
            let is_culprit =
                matches!(self.cause, Some(Cause::Panic(task, _)) if task == step.task as usize);
            is_culprit && step.ending == Ending::Panicked && self.process.is_some()
        };
        let last_deviation = self.spans.iter().map(|span| span.1).max().unwrap_or(0);
        let last = self
            .steps
            .iter()
            .rposition(is_it)
            .filter(|it| *it >= last_deviation);
        last.map_or(self.steps.len(), |last| last + 1)
    }

    /// The live tasks whose waits a report places: some of each kind, so that a crowd hides nobody.
    pub fn tasks_to_place(&self) -> BTreeSet<TaskIndex> {
        let live = self.cause.as_ref().map_or(&[][..], Cause::live_tasks);
        let mut ranked = Vec::new();
        for kind in like_tasks(&self.tasks, live) {
            // A task that was polled more often than its like has probably got further.
            let mut by_polls = BTreeMap::new();
            for (place, task) in kind.iter().filter(|task| !task.is_ready).enumerate() {
                let variety = by_polls.len();
                let polls = self.tasks[task.task].polls;
                let (variety, seen) = by_polls.entry(polls).or_insert((variety, 0));
                ranked.push((place.min(*variety + *seen), task.task));
                *seen += 1;
            }
        }
        ranked.sort_unstable();
        ranked.iter().take(PLACED_TASKS).map(|it| it.1).collect()
    }

    /// The steps for which the report of a run like this will want backtraces.
    pub fn steps_to_trace(&self) -> BTreeSet<usize> {
        let placed = self.tasks_to_place();
        let polls_each = (TRACED_POLLS / placed.len().max(1)) as u32;
        let is_among_last_polls = |&index: &usize| {
            let step = self.steps[index];
            let task = step.task as usize;
            placed.contains(&task) && self.tasks[task].polls - step.poll < polls_each
        };
        let mut steps = self.shown_steps();
        steps.extend((0..self.steps.len()).filter(is_among_last_polls));
        // The replay of a test that is random in itself may be longer.
        steps.extend(self.steps.len()..self.steps.len() + TRACED_POLLS);
        steps
    }
}
