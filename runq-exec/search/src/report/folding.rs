//! Leaving out of a table the steps that only repeat the rows above them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::names::{Names, counted};
use crate::model::{Ending, Event, LISTED_DEVIATIONS, Record, TaskIndex, WakeSource};

/// A row is a repeat if it is like one of this many above it.
const ROWS_IN_A_CYCLE: usize = 6;
/// Steps that are left out are credited to their tasks, if those are no more than this.
const NAMED_TASKS: usize = 3;

/// The steps that get a row of their own, in order.
pub(super) fn unfolded_steps(record: &Record) -> Vec<usize> {
    let (shown, routines) = (record.shown_steps(), record.routines());
    let near_deviations = record.steps_around_deviations();
    let spans = &record.spans[..record.spans.len().min(LISTED_DEVIATIONS)];
    let mut rows: Vec<usize> = Vec::new();
    for &index in &shown {
        let step = &record.steps[index];
        let must_stay = spans.iter().any(|span| index == span.0 || index == span.1)
            || shown.last() == Some(&index)
            || step.ending != Ending::Spun && near_deviations.contains(&index)
            || has_note(record, index);
        // Once a task has done something else, its routine is worth showing again.
        let is_other = |row: usize| record.steps[row].task != step.task;
        let above = rows.iter().rev().take(ROWS_IN_A_CYCLE).copied();
        let mut cycle =
            above.take_while(|&row| is_other(row) || routines.contains(&record.steps[row]));
        if must_stay || !routines.contains(step) || !cycle.any(|row| are_alike(record, row, index))
        {
            rows.push(index);
        }
    }
    rows
}

fn has_note(record: &Record, step: usize) -> bool {
    let mut events = record.events_between(step + 1, step + 1).iter();
    events.any(|(_, event)| matches!(event, Event::Note(_)))
}

fn are_alike(record: &Record, one: usize, other: usize) -> bool {
    let kind = |index: usize| (record.steps[index].task, record.steps[index].ending);
    // A spin is stopped wherever in its loop it happens to be.
    let is_spin = record.steps[one].ending == Ending::Spun;
    kind(one) == kind(other)
        && (is_spin || record.places_of(one) == record.places_of(other))
        && woken_by(record, one).eq(woken_by(record, other))
}

fn woken_by(record: &Record, step: usize) -> impl Iterator<Item = TaskIndex> {
    let events = record.events_between(step + 1, step + 1).iter();
    events.filter_map(|(_, event)| match event {
        Event::Wake(WakeSource::Poll, task) => Some(*task),
        _ => None,
    })
}

/// The row that stands for `steps`.
pub(super) fn describe(record: &Record, names: &Names<'_>, steps: Range<usize>) -> String {
    let steps = &record.steps[steps];
    let noun = match steps.iter().all(|step| step.ending == Ending::Spun) {
        true => "spin",
        false => "step",
    };
    let count = format!("... {}", counted(steps.len(), noun));
    let mut tasks = BTreeSet::new();
    tasks.extend(steps.iter().map(|step| step.task as TaskIndex));
    match tasks.len() {
        ..=NAMED_TASKS => format!("{count} of {}", names.of_some(&Vec::from_iter(tasks))),
        _ => count,
    }
}
