//! A schedule as a table: one row a step, and one column a task if they fit a terminal.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};
use std::time::Duration;

use super::folding;
use super::names::Names;
use crate::model::{
    Cause, Deviation, Ending, Event, LISTED_DEVIATIONS, OUTSIDE, Record, Step, TaskIndex,
    WakeSource, plain,
};

/// Past this many tasks or characters, each row names its task instead.
const COLUMNS: usize = 8;
const WIDTH: usize = 100;
/// The most notes shown after one step, or in place of steps that are left out.
const EVENTS_PER_GAP: usize = 12;
const REMARKS_PER_STEP: usize = 4;
/// Less than this is only what a few readings of the clock take.
pub(super) const NOTABLE_TIME: Duration = Duration::from_micros(100);

enum Row {
    Cells(Vec<String>),
    /// What else the step above did. It follows the cells on their line, if it fits.
    Remark {
        task: String,
        text: String,
    },
    /// Runs across the columns.
    Line(String),
}

struct Table<'a> {
    record: &'a Record,
    names: &'a Names<'a>,
    steps: Vec<usize>,
    /// The task of each deviation that is listed.
    deviating: Vec<TaskIndex>,
}

pub(super) fn write(f: &mut Formatter<'_>, record: &Record, names: &Names<'_>) -> fmt::Result {
    let steps = folding::unfolded_steps(record);
    let task_of = |deviation: &Deviation| match deviation {
        Deviation::Hold { poll, .. } => record.index_of(poll.task),
        Deviation::Answer { question, .. } => record.index_of(question.task),
    };
    let listed = record.deviations.iter().take(LISTED_DEVIATIONS);
    let deviating: Vec<_> = listed.map(|it| task_of(it).unwrap_or(OUTSIDE)).collect();

    let ran = steps.iter().map(|&it| record.steps[it].task as usize);
    let mut tasks = BTreeSet::new();
    tasks.extend(ran.chain(deviating.iter().copied()));
    let mut tasks = Vec::from_iter(tasks);
    tasks.retain(|&task| task != OUTSIDE);
    let table = Table {
        record,
        names,
        steps,
        deviating,
    };

    let grid = (tasks.len() <= COLUMNS).then(|| table.grid(&tasks));
    let fits = |rows: &Vec<Row>| widths(rows).iter().map(|it| it + 2).sum::<usize>() <= WIDTH;
    let rows = grid.filter(fits).unwrap_or_else(|| {
        // Among many tasks, a name says enough.
        let is_nameless = |task: &TaskIndex| {
            let label = &record.tasks[*task].label;
            label.name.is_none() || label.is_thread
        };
        tasks.retain(|task| is_nameless(task) || table.deviating.contains(task));
        table.list()
    });
    write_rows(f, &rows)?;

    let spawned = |task: &&TaskIndex| record.tasks[**task].label.origin().is_some();
    for (index, &task) in tasks.iter().filter(spawned).enumerate() {
        let gap = if index == 0 { "\n" } else { "" };
        writeln!(f, "{gap}  {}", names.with_origin(task))?;
    }
    Ok(())
}

impl Table<'_> {
    /// A column for each of `tasks`, which are in order, and a last one for the test's own code.
    fn grid(&self, tasks: &[TaskIndex]) -> Vec<Row> {
        let header = tasks.iter().map(|&task| self.names.of(task));
        let column = |task| tasks.binary_search(&task).unwrap_or(tasks.len());
        self.rows(header.chain([String::new()]).collect(), |index| {
            let mut cells = vec![String::new(); tasks.len() + 1];
            cells[column(self.record.steps[index].task as usize)] = self.ending(index);
            for (number, &task) in self.deviating.iter().enumerate() {
                let (first, last) = self.record.spans[number];
                let mark = match self.record.deviations[number] {
                    Deviation::Hold { .. } if index == first => format!("[{}] held", number + 1),
                    Deviation::Hold { .. } if (first..=last).contains(&index) => " :".into(),
                    Deviation::Answer { .. } if index == first => format!("[{}]", number + 1),
                    _ => continue,
                };
                let cell = &mut cells[column(task)];
                *cell = if cell.is_empty() {
                    mark
                } else {
                    format!("{cell} {}", mark.trim_start())
                };
            }
            cells
        })
    }

    /// One column for the task, and one for how its poll ended.
    fn list(&self) -> Vec<Row> {
        self.rows(vec!["task".into(), String::new()], |index| {
            let mut text = self.ending(index);
            for (number, &task) in self.deviating.iter().enumerate() {
                if self.record.spans[number].0 == index {
                    text += &format!(" [{}]", number + 1);
                    if let Deviation::Hold { .. } = self.record.deviations[number] {
                        text += &format!(" held: {}", self.names.of(task));
                    }
                }
            }
            vec![self.names.of(self.record.steps[index].task as usize), text]
        })
    }

    /// The steps, each with its number before its `cells`, and the notes between them.
    fn rows(&self, header: Vec<String>, cells: impl Fn(usize) -> Vec<String>) -> Vec<Row> {
        let row = |first: String, rest| Row::Cells([vec![first], rest].concat());
        let mut rows = vec![row("step".into(), header)];
        let mut shown_up_to = 0;
        rows.extend(self.events(0, 0));
        for &step in &self.steps {
            if step > shown_up_to {
                rows.push(Row::Line(folding::describe(
                    self.record,
                    self.names,
                    shown_up_to..step,
                )));
                rows.extend(self.events(shown_up_to + 1, step));
            }
            shown_up_to = step + 1;
            rows.push(row(shown_up_to.to_string(), cells(step)));
            rows.extend(self.remarks(step).map(|text| Row::Remark {
                task: self.names.of(self.record.steps[step].task as usize),
                text,
            }));
            rows.extend(self.events(shown_up_to, shown_up_to));
        }
        rows.extend(self.time_of_failure().map(Row::Line));
        rows
    }

    /// A step takes time if it reads the clock often, and no event shows that.
    fn time_of_failure(&self) -> Option<String> {
        let clocks = self.record.failed_at?;
        let notable = |time: Duration| (time >= NOTABLE_TIME).then(|| self.record.rounded(time));
        Some(
            match (notable(clocks.std), clocks.paused.and_then(notable)) {
                (None, None) => return None,
                (Some(std), None) => format!("-- {std:?}: the test fails"),
                (None, Some(paused)) => {
                    format!("-- {paused:?} on the paused clock: the test fails")
                }
                (Some(std), Some(paused)) => {
                    format!("-- {std:?}, and {paused:?} on the paused clock: the test fails")
                }
            },
        )
    }

    /// How a step's poll ended, and where if it waits.
    fn ending(&self, index: usize) -> String {
        let step = &self.record.steps[index];
        let (task, ending) = (step.task as usize, step.ending);
        let panics = |it: &Step| it.task == step.task && it.ending == Ending::Panicked;
        match self.record.cause {
            Some(Cause::Death(it, _)) if it == task && index + 1 == self.record.steps.len() => {
                return "does not return".into();
            }
            // A thread catches its panic, and then ends as any other does.
            Some(Cause::Panic(it, _))
                if it == task
                    && ending == Ending::Ended
                    && !self.record.steps.iter().any(panics) =>
            {
                return Ending::Panicked.verb().into();
            }
            _ => {}
        }
        if matches!(
            ending,
            Ending::Blocked | Ending::Preempted | Ending::Spun | Ending::Stopped
        ) && let Some(place) = self.record.last_place(index)
        {
            return format!("{} {}", ending.verb(), place.briefly());
        }
        ending.verb().to_owned()
    }

    /// Whether a step changed threads, what it dropped, and whom it woke.
    fn remarks(&self, step: usize) -> impl Iterator<Item = String> {
        let (mut remarks, mut woken) = (Vec::new(), Vec::new());
        for (_, event) in self.record.events_between(step + 1, step + 1) {
            let remark = match event {
                Event::Wake(WakeSource::Poll, task) => {
                    woken.push(*task);
                    continue;
                }
                Event::BranchesDropped(select, branches @ 1..) => {
                    format!(
                        "drops {} of select! at {}",
                        numbered(*branches),
                        select.briefly()
                    )
                }
                Event::TimedOut(Some(place)) => format!("times out at {}", place.briefly()),
                Event::TimedOut(None) => "times out".into(),
                Event::Moved => "runs on another thread".into(),
                _ => continue,
            };
            if remarks.len() < REMARKS_PER_STEP && !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
        let wakes = (!woken.is_empty()).then(|| self.wakes(WakeSource::Poll, woken));
        remarks.into_iter().chain(wakes)
    }

    fn wakes(&self, source: WakeSource, mut tasks: Vec<TaskIndex>) -> String {
        let mut seen = BTreeSet::new();
        tasks.retain(|&task| seen.insert(task));
        let tasks = self.names.of_some(&tasks);
        match source {
            WakeSource::Poll => format!("wakes {tasks}"),
            WakeSource::Timer => format!("a timer wakes {tasks}"),
            WakeSource::Network => format!("the network wakes {tasks}"),
            WakeSource::Thread => format!("another thread wakes {tasks}"),
            WakeSource::Other => format!("woken between polls: {tasks}"),
        }
    }

    /// The notes made when from `first` to `last` steps had begun, the clock's last move, and the
    /// wakes that came between polls after the last of those steps.
    fn events(&self, first: usize, last: usize) -> Vec<Row> {
        let is_one_line = |(steps, one): &(usize, Event), (same, next): &(usize, Event)| {
            steps == same && matches!((one, next), (Event::Wake(a, _), Event::Wake(b, _)) if a == b)
        };
        let mut lines = Vec::new();
        let mut clock = None;
        for events in self
            .record
            .events_between(first, last)
            .chunk_by(is_one_line)
        {
            match &events[0] {
                (_, Event::Clock(time)) => {
                    clock = Some(format!("-- {:?}", self.record.rounded(*time)));
                }
                (_, Event::Note(text)) => {
                    lines.extend(clock.take());
                    lines.push(format!("-- {}", plain(text)));
                }
                &(steps, Event::Wake(source, _)) if steps == last && source != WakeSource::Poll => {
                    let woken = events.iter().filter_map(|(_, event)| match event {
                        Event::Wake(_, task) => Some(*task),
                        _ => None,
                    });
                    let lead = clock.take().map_or("--".into(), |time| time + ":");
                    lines.push(format!("{lead} {}", self.wakes(source, woken.collect())));
                }
                _ => {}
            }
        }
        lines.extend(clock);
        if let Some(hidden @ 2..) = lines.len().checked_sub(EVENTS_PER_GAP) {
            lines.splice(..hidden, [format!("... {hidden} notes")]);
        }
        lines.into_iter().map(Row::Line).collect()
    }
}

/// Branches count from 1, in the order written.
fn numbered(branches: u64) -> String {
    let numbers = (0..u64::BITS).filter(|branch| branches >> branch & 1 == 1);
    let numbers: Vec<_> = numbers.map(|branch| (branch + 1).to_string()).collect();
    match &numbers[..] {
        [one] => format!("branch {one}"),
        few @ ([_, _] | [_, _, _] | [_, _, _, _]) => format!("branches {}", few.join(", ")),
        many => format!("{} branches", many.len()),
    }
}

fn widths(rows: &[Row]) -> Vec<usize> {
    let mut widths = Vec::new();
    for row in rows {
        if let Row::Cells(cells) = row {
            widths.resize(cells.len(), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.chars().count().max(*width);
            }
        }
    }
    widths
}

fn write_rows(f: &mut Formatter<'_>, rows: &[Row]) -> fmt::Result {
    let widths = widths(rows);
    let across = |text: &str| format!("  {:indent$}  {text}", "", indent = widths[0]);
    let mut lines: Vec<String> = Vec::new();
    let mut separator = "  ";
    for row in rows {
        match row {
            Row::Line(text) => lines.push(across(text)),
            Row::Cells(cells) => {
                let pad = |(cell, &width): (&String, &usize)| format!("  {cell:width$}");
                let rest: String = cells.iter().zip(&widths).skip(1).map(pad).collect();
                lines.push(format!("  {:>width$}{rest}", cells[0], width = widths[0]));
                separator = "  ";
            }
            Row::Remark { task, text } => {
                let needed = separator.len() + text.chars().count();
                match lines.last_mut() {
                    Some(line) if line.chars().count() + needed <= WIDTH => {
                        line.extend([separator, text]);
                    }
                    _ => lines.push(across(&format!("{task} {text}"))),
                }
                separator = "; ";
            }
        }
    }
    lines
        .iter()
        .try_for_each(|it| writeln!(f, "{}", it.trim_end()))
}
