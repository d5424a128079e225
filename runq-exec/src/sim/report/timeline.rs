//! A schedule as a table: one row a step, and one column a task.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use super::names::{Names, plain};
use super::{LISTED_DEVIATIONS, whereabouts};
use crate::sim::record::{Ending, Event, Record};
use crate::sim::roster::{OUTSIDE, TaskIndex};
use crate::sim::schedule::Deviation;

/// A run no longer than this is shown whole.
const WHOLE: usize = 60;
const LAST_STEPS: usize = 16;
const AROUND_A_DEVIATION: usize = 3;
/// Further tasks share one more column.
const COLUMNS: usize = 7;
/// The most notes shown after one step, or in place of steps that are left out.
const EVENTS_PER_GAP: usize = 12;

pub(super) fn shown_steps(record: &Record) -> BTreeSet<usize> {
    let len = record.steps.len();
    if len <= WHOLE {
        return (0..len).collect();
    }
    let around = |step: usize| step.saturating_sub(AROUND_A_DEVIATION)..=step + AROUND_A_DEVIATION;
    let spans = record.spans.iter().take(LISTED_DEVIATIONS);
    let marked = spans.flat_map(|&(first, last)| around(first).chain(around(last)));
    let steps = marked.chain(around(0)).chain(len - LAST_STEPS..len);
    steps.filter(|&step| step < len).collect()
}

enum Row {
    Cells(Vec<String>),
    /// Runs across the columns.
    Line(String),
}

struct Table<'a> {
    record: &'a Record,
    names: &'a Names<'a>,
    /// The tasks that have a column each.
    columns: Vec<TaskIndex>,
    /// The task of each deviation that is listed.
    deviants: Vec<TaskIndex>,
}

pub(super) fn write(f: &mut Formatter<'_>, record: &Record, names: &Names<'_>) -> fmt::Result {
    let steps = shown_steps(record);
    let task_of = |deviation: &Deviation| match deviation {
        Deviation::Hold { poll, .. } => record.index_of(poll.task),
        Deviation::Answer { question, .. } => record.index_of(question.task),
    };
    let listed = record.deviations.iter().take(LISTED_DEVIATIONS);
    let deviants: Vec<_> = listed.map(|it| task_of(it).unwrap_or(OUTSIDE)).collect();

    // Those that deviate, and then those that ran last, matter most.
    let ran = steps.iter().rev().map(|&it| record.steps[it].task as usize);
    let mut seen = BTreeSet::from([OUTSIDE]);
    let everyone = deviants.iter().copied().chain(ran);
    let mut columns: Vec<TaskIndex> = everyone.filter(|&task| seen.insert(task)).collect();
    let has_others = columns.len() > COLUMNS + 1;
    columns.truncate(if has_others { COLUMNS } else { COLUMNS + 1 });
    columns.sort_unstable();

    let mut header = vec!["step".to_owned()];
    header.extend(columns.iter().map(|&task| names.of(task)));
    header.push(if has_others { "others" } else { "" }.into());
    let table = Table {
        record,
        names,
        columns,
        deviants,
    };
    let mut rows = vec![Row::Cells(header)];
    let mut shown_up_to = 0;
    rows.extend(table.events(0, 0));
    for &step in &steps {
        if step > shown_up_to {
            rows.push(Row::Line(format!("... {} steps", step - shown_up_to)));
            rows.extend(table.events(shown_up_to + 1, step));
        }
        rows.push(Row::Cells(table.cells(step)));
        shown_up_to = step + 1;
        rows.extend(table.events(shown_up_to, shown_up_to));
    }
    write_rows(f, &rows)?;

    seen.remove(&OUTSIDE);
    let spawned = |task: &&TaskIndex| record.tasks[**task].label.spawned_at.is_some();
    for (index, &task) in seen.iter().filter(spawned).enumerate() {
        let gap = if index == 0 { "\n" } else { "" };
        writeln!(f, "{gap}  {}", names.with_origin(task))?;
    }
    Ok(())
}

impl Table<'_> {
    fn cells(&self, index: usize) -> Vec<String> {
        let (record, step) = (self.record, self.record.steps[index]);
        let mut cells = vec![String::new(); self.columns.len() + 2];
        cells[0] = (index + 1).to_string();
        let shared = cells.len() - 1;
        let column = |task| self.columns.binary_search(&task).map(|place| place + 1);

        let task = step.task as usize;
        let mut text = step.ending.verb().to_owned();
        let backtraces = record.backtraces.get(&index);
        if let Some(backtraces) = backtraces.filter(|_| step.ending == Ending::Blocked)
            && let Some(place) = whereabouts::places(backtraces).last()
        {
            text = format!("{text} {}", place.briefly());
        }
        if column(task).is_err() {
            text = format!("{} {text}", self.names.of(task));
        }
        cells[column(task).unwrap_or(shared)] = text;

        for (number, &deviant) in self.deviants.iter().enumerate() {
            let (first, last) = record.spans[number];
            let mark = match record.deviations[number] {
                Deviation::Hold { .. } if index == first => format!("[{}] held", number + 1),
                Deviation::Hold { .. } if (first..=last).contains(&index) => " :".into(),
                Deviation::Answer { .. } if index == first => format!("[{}]", number + 1),
                _ => continue,
            };
            let cell = &mut cells[column(deviant).unwrap_or(shared)];
            *cell = if cell.is_empty() {
                mark
            } else {
                format!("{cell} {}", mark.trim_start())
            };
        }
        cells
    }

    /// The notes made when from `first` to `last` steps had begun, and the clock's last move.
    fn events(&self, first: usize, last: usize) -> Vec<Row> {
        let events = &self.record.events;
        let start = events.partition_point(|(steps, _)| *steps < first);
        let events = &events[start..events.partition_point(|(steps, _)| *steps <= last)];
        let mut lines = Vec::new();
        let mut clock = None;
        for (_, event) in events {
            match event {
                Event::Clock(time) => clock = Some(format!("-- {time:?}")),
                Event::Note(text) => {
                    lines.extend(clock.take());
                    lines.push(format!("-- {}", plain(text)));
                }
                Event::Detail(..) => {}
            }
        }
        lines.extend(clock);
        if let Some(hidden @ 2..) = lines.len().checked_sub(EVENTS_PER_GAP) {
            lines.splice(..hidden, [format!("... {hidden} notes")]);
        }
        lines.into_iter().map(Row::Line).collect()
    }
}

fn write_rows(f: &mut Formatter<'_>, rows: &[Row]) -> fmt::Result {
    let mut widths = Vec::new();
    for row in rows {
        if let Row::Cells(cells) = row {
            widths.resize(cells.len(), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.chars().count().max(*width);
            }
        }
    }
    for row in rows {
        let line = match row {
            Row::Line(text) => format!("{:indent$}  {text}", "", indent = widths[0]),
            Row::Cells(cells) => {
                let pad = |(cell, &width): (&String, &usize)| format!("  {cell:width$}");
                let rest: String = cells.iter().zip(&widths).skip(1).map(pad).collect();
                format!("{:>width$}{rest}", cells[0], width = widths[0])
            }
        };
        writeln!(f, "  {}", line.trim_end())?;
    }
    Ok(())
}
