//! The tasks that were alive when a run failed, and where each waits.

use std::collections::HashMap;
use std::fmt::{self, Formatter};

use super::names::Names;
use crate::sim::model::{LiveTask, Place, Record, TaskIndex, Wait, like_tasks};

/// No more tasks than this are each given a line, however alike they are.
const FEW_TASKS: usize = 12;
/// Among more, as many like tasks as this are counted together.
const CROWD: usize = 4;
const LISTED_KINDS: usize = 40;

struct Listing<'a> {
    record: &'a Record,
    names: &'a Names<'a>,
    /// For some tasks, the last step that stored a waker.
    latest: HashMap<TaskIndex, usize>,
}

pub(super) fn write(
    f: &mut Formatter<'_>,
    record: &Record,
    names: &Names<'_>,
    live: &[LiveTask],
) -> fmt::Result {
    let placed = record.tasks_to_place();
    let traced = record.places.keys();
    let traced = traced.map(|&step| (record.steps[step].task as usize, step));
    let listing = Listing {
        record,
        names,
        latest: traced.filter(|(task, _)| placed.contains(task)).collect(),
    };
    if live.len() <= FEW_TASKS {
        return live.iter().try_for_each(|task| listing.write_one(f, task));
    }
    let kinds = like_tasks(&record.tasks, live);
    for kind in kinds.iter().take(LISTED_KINDS) {
        match kind.len() {
            ..CROWD => kind.iter().try_for_each(|it| listing.write_one(f, it))?,
            _ => listing.write_crowd(f, kind)?,
        }
    }
    match kinds.iter().skip(LISTED_KINDS).map(Vec::len).sum() {
        0_usize => Ok(()),
        rest => writeln!(f, "  and {rest} more"),
    }
}

impl Listing<'_> {
    fn write_one(&self, f: &mut Formatter<'_>, task: &LiveTask) -> fmt::Result {
        write!(f, "  {} ", self.names.with_origin(task.task))?;
        self.write_state(f, task, false)?;
        writeln!(f)?;
        for (when, place) in self.places(task) {
            writeln!(f, "      {when}at {place}")?;
        }
        Ok(())
    }

    fn write_crowd(&self, f: &mut Formatter<'_>, crowd: &[&LiveTask]) -> fmt::Result {
        write!(f, "  each of {} tasks ", crowd.len())?;
        if let Some(site) = self.record.tasks[crowd[0].task].label.origin() {
            write!(f, "(spawned at {site}) ")?;
        }
        self.write_state(f, crowd[0], true)?;
        let tasks: Vec<_> = crowd.iter().map(|it| it.task).collect();
        writeln!(f, "\n      they are {}", self.names.of_some(&tasks))?;
        // Only some are traced, so each place comes with a task that is known to be there.
        let mut seen = Vec::new();
        for task in crowd {
            for (when, place) in self.places(task) {
                if !seen.contains(&(when, place)) {
                    seen.push((when, place));
                    let name = self.names.of(task.task);
                    writeln!(f, "      {when}at {place} (such as {name})")?;
                }
            }
        }
        Ok(())
    }

    fn write_state(&self, f: &mut Formatter<'_>, task: &LiveTask, in_crowd: bool) -> fmt::Result {
        f.write_str(match (task.is_paused, task.is_ready) {
            (true, true) => "is ready, in a paused group",
            (true, false) => "waits, in a paused group",
            (false, true) => "is ready",
            (false, false) => "waits",
        })?;
        for (index, wait) in task.waits.iter().filter(|_| !task.is_ready).enumerate() {
            f.write_str(if index == 0 { " for " } else { " and for " })?;
            match wait {
                Wait::Tag(made_at) => write!(f, "a tag ({made_at})")?,
                Wait::Task(Some(other)) if !in_crowd => f.write_str(&self.names.of(*other))?,
                Wait::Task(_) => f.write_str("a task")?,
                Wait::JoinSet => f.write_str("a JoinSet")?,
                Wait::Group(joined_at) => write!(f, "a group ({joined_at})")?,
                Wait::Descriptor(_) if in_crowd => f.write_str("a real descriptor")?,
                Wait::Descriptor(number) => write!(f, "real descriptor {number}")?,
                Wait::Socket => f.write_str("a simulated socket")?,
                Wait::Futex => f.write_str("a blocking lock, channel or join")?,
                Wait::Timer => f.write_str("a timer")?,
                Wait::EndlessTimer => f.write_str("a timer that never fires")?,
            }
        }
        Ok(())
    }

    fn places(&self, task: &LiveTask) -> impl Iterator<Item = (&'static str, &Place)> {
        let record = self.record;
        let polls = record.tasks[task.task].polls;
        let step = self.latest.get(&task.task).filter(|_| !task.is_ready);
        step.into_iter().flat_map(move |step| {
            // The last poll may have stored no waker, and the task may have moved on since.
            let (own, later) = (record.steps[*step], &record.steps[step + 1..]);
            let when = match own.poll == polls {
                false => "in an earlier poll, ",
                true if later.iter().any(|it| it.task == own.task) => "earlier, ",
                true => "",
            };
            record.places[step].iter().map(move |place| (when, place))
        })
    }
}
