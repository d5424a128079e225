//! The tasks that were alive when a run failed, and where each waits.

use std::fmt::{self, Formatter};

use super::locks;
use super::names::Names;
use crate::model::{Cause, LiveTask, Place, Record, Wait, like_tasks};

/// No more tasks than this are each given a line, however alike they are.
const FEW_TASKS: usize = 12;
/// Among more, as many like tasks as this are counted together.
const CROWD: usize = 4;
const LISTED_KINDS: usize = 40;
/// In a livelock, a task is still running if it has had a step in the last of this many parts.
const LATELY: usize = 4;

struct Listing<'a> {
    record: &'a Record,
    names: &'a Names<'a>,
    /// For some tasks, the last step that stored a waker.
    latest: Vec<Option<usize>>,
}

pub(super) fn write(
    f: &mut Formatter<'_>,
    record: &Record,
    names: &Names<'_>,
    cause: &Cause,
) -> fmt::Result {
    let (placed, mut latest) = (record.tasks_to_place(), vec![None; record.tasks.len()]);
    for &(step, _) in &record.places {
        let task = record.steps[step].task as usize;
        latest[task] = placed.contains(&task).then_some(step);
    }
    let listing = Listing {
        record,
        names,
        latest,
    };
    let live = cause.live_tasks();
    if !matches!(cause, Cause::Livelock(_)) {
        return listing.write_all(f, live);
    }
    let (last_steps, steps) = (record.last_steps(), record.steps.len());
    let since = |task: &LiveTask| last_steps[task.task].map_or(0, |last| last + 1);
    let has_stalled = |task: &LiveTask| !task.is_ready && since(task) <= steps - steps / LATELY;
    let (stalled, busy): (Vec<_>, Vec<_>) = live.iter().cloned().partition(has_stalled);
    if let Some(since) = stalled.iter().map(since).max() {
        writeln!(f, "Waiting all along, with no step after step {since}:")?;
        listing.write_all(f, &stalled)?;
        if !busy.is_empty() {
            writeln!(f, "Still running:")?;
        }
    }
    listing.write_all(f, &busy)
}

impl Listing<'_> {
    fn write_all(&self, f: &mut Formatter<'_>, live: &[LiveTask]) -> fmt::Result {
        if live.len() <= FEW_TASKS {
            return live.iter().try_for_each(|task| self.write_one(f, task));
        }
        let kinds = like_tasks(&self.record.tasks, live);
        for kind in kinds.iter().take(LISTED_KINDS) {
            match kind.len() {
                ..CROWD => kind.iter().try_for_each(|it| self.write_one(f, it))?,
                _ => self.write_crowd(f, kind)?,
            }
        }
        match kinds.iter().skip(LISTED_KINDS).map(Vec::len).sum() {
            0_usize => Ok(()),
            rest => writeln!(f, "  and {rest} more"),
        }
    }

    fn write_one(&self, f: &mut Formatter<'_>, task: &LiveTask) -> fmt::Result {
        write!(f, "  {} ", self.names.with_origin(task.task))?;
        self.write_state(f, task, false)?;
        writeln!(f)?;
        for (when, place) in self.places(task) {
            writeln!(f, "      {when}at {place}")?;
        }
        locks::write(f, self.record, self.names, task.task, "it")
    }

    fn write_crowd(&self, f: &mut Formatter<'_>, crowd: &[&LiveTask]) -> fmt::Result {
        write!(f, "  each of {} tasks ", crowd.len())?;
        // Threads are alike wherever they were started.
        let origin = |task: &LiveTask| self.record.tasks[task.task].label.origin();
        let first = origin(crowd[0]);
        if let Some(first) = (first.as_ref()).filter(|_| crowd.iter().all(|it| origin(it) == first))
        {
            write!(f, "({first}) ")?;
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
        let mut waiters = self.record.lock_waits.iter().map(|it| it.own.task);
        waiters
            .find(|it| tasks.contains(it))
            .map_or(Ok(()), |task| {
                locks::write(f, self.record, self.names, task, &self.names.of(task))
            })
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
                Wait::Other(what) => f.write_str(what)?,
                Wait::Futex => f.write_str("a blocking lock, channel or join")?,
                Wait::Timer => f.write_str("a timer")?,
                Wait::EndlessTimer => f.write_str("a timer that never fires")?,
            }
        }
        Ok(())
    }

    fn places(&self, task: &LiveTask) -> impl Iterator<Item = (&'static str, &Place)> {
        let (record, mut when, mut places) = (self.record, "", &[][..]);
        if let Some(step) = self.latest[task.task].filter(|_| !task.is_ready) {
            // The last poll may have stored no waker, and the task may have moved on since.
            let (own, later) = (record.steps[step], &record.steps[step + 1..]);
            if own.poll != record.tasks[task.task].polls {
                when = "in an earlier poll, ";
            } else if later.iter().any(|it| it.task == own.task) {
                when = "earlier, ";
            }
            places = record.places_of(step).unwrap_or_default();
        }
        places.iter().map(move |place| (when, place))
    }
}
