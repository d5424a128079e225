//! The head of a report: what went wrong, and the usual reasons.

use std::collections::HashMap;
use std::fmt::{self, Formatter};

use super::names::Names;
use crate::sim::model::{Caught, Cause, Event, LiveTask, PLACED_TASKS, Record, TaskIndex, Wait};

/// The most earlier panics that are quoted.
const QUOTED_PANICS: usize = 3;

pub(super) fn write(f: &mut Formatter<'_>, record: &Record, names: &Names<'_>) -> fmt::Result {
    let Some(cause) = &record.cause else {
        return Ok(());
    };
    let (steps, elapsed) = (record.steps.len(), record.elapsed);
    match cause {
        Cause::Panic(task, caught) => write_panic(f, "panic:", names, *task, caught)?,
        Cause::Error(error) => writeln!(f, "error: the test returned {error}")?,
        Cause::Deadlock(_) => writeln!(f, "deadlock: no task can run, and no timer is set")?,
        Cause::Livelock(_) => writeln!(
            f,
            "livelock: still running after {steps} steps and {elapsed:?} of virtual time"
        )?,
        Cause::Leak(tasks) => writeln!(f, "leak: the test left {} alive", count(tasks.len()))?,
        Cause::Stuck(task, limit) => writeln!(
            f,
            "stuck: the blocking job of {} has not returned after {limit:?}",
            names.with_origin(*task)
        )?,
    }
    write_live_tasks(f, record, names, cause.live_tasks())?;

    let is_the_cause = |task: TaskIndex, caught: &Caught| matches!(cause, Cause::Panic(culprit, own) if *culprit == task && own.site == caught.site);
    let others = record.panics.iter();
    let others = others.filter(|(task, caught)| !is_the_cause(*task, caught));
    for (task, caught) in others.take(QUOTED_PANICS) {
        write_panic(f, "also,", names, *task, caught)?;
    }
    advice(record, cause).map_or(Ok(()), |advice| writeln!(f, "{advice}"))
}

fn count(tasks: usize) -> String {
    format!("{tasks} task{}", if tasks == 1 { "" } else { "s" })
}

fn write_panic(
    f: &mut Formatter<'_>,
    lead: &str,
    names: &Names<'_>,
    task: TaskIndex,
    caught: &Caught,
) -> fmt::Result {
    write!(f, "{lead} {} panicked", names.with_origin(task))?;
    if let Some(site) = &caught.site {
        write!(f, " at {site}")?;
    }
    // Verbatim, so that `#[should_panic(expected = ..)]` finds a message of several lines.
    writeln!(f, ":\n{}", caught.message)
}

fn write_live_tasks(
    f: &mut Formatter<'_>,
    record: &Record,
    names: &Names<'_>,
    live: &[LiveTask],
) -> fmt::Result {
    let traced = record.places.iter();
    let latest: HashMap<_, _> = traced
        .map(|(&step, places)| (record.steps[step].task as usize, (step, places)))
        .collect();
    for (rank, task) in live.iter().enumerate() {
        write!(f, "  {} ", names.with_origin(task.task))?;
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
                Wait::Task(Some(other)) => f.write_str(&names.of(*other))?,
                Wait::Task(None) => f.write_str("a task")?,
                Wait::JoinSet => f.write_str("a JoinSet")?,
                Wait::Group(joined_at) => write!(f, "a group ({joined_at})")?,
                Wait::Descriptor(number) => write!(f, "real descriptor {number}")?,
                Wait::Socket => f.write_str("a simulated socket")?,
                Wait::Timer => f.write_str("a timer")?,
            }
        }
        writeln!(f)?;
        let is_placed = rank < PLACED_TASKS && !task.is_ready;
        if let Some(&(step, places)) = latest.get(&task.task).filter(|_| is_placed) {
            // The last poll may have stored no waker, and the task may have moved on since.
            let is_last = record.steps[step].poll == record.tasks[task.task].polls;
            let when = if is_last { "" } else { "in an earlier poll, " };
            for place in places {
                writeln!(f, "      {when}at {place}")?;
            }
        }
    }
    Ok(())
}

fn advice(record: &Record, cause: &Cause) -> Option<&'static str> {
    let moved_clock_lately = || {
        let is_tick = |(_, event): &&(usize, Event)| matches!(event, Event::Clock(_));
        let last_tick = record.events.iter().rfind(is_tick);
        last_tick.is_some_and(|(step, _)| *step > record.steps.len() / 2)
    };
    Some(match cause {
        Cause::Deadlock(_) if record.deviations.is_empty() => {
            "If a task waits on a real thread or descriptor, `#[runq_exec::test(real)]` runs the \
             test outside the simulation, and `Sim::foreign_wait` waits longer within it."
        }
        Cause::Livelock(_) if moved_clock_lately() => {
            "Timers tick for ever, and the test does not end. It may be deadlocked beside them; or \
             wait on a real thread or descriptor (see `#[runq_exec::test(real)]`); or watch std's \
             `Instant` in place of `runq_exec::time::Instant`. `max_steps` raises the limit."
        }
        Cause::Livelock(_) => {
            "The clock moves only when nothing is ready. The usual causes: spinning on `yield_now` \
             for a timer, for a lower priority, or for a neighbour on an exclusive queue; for a \
             real thread (see `#[runq_exec::test(real)]`); or on std's `Instant`, in place of \
             `runq_exec::time::Instant`. `max_steps` raises the limit."
        }
        Cause::Stuck(..) => {
            "In a simulation no task runs while a job does, so a job cannot wait for one. \
             `#[runq_exec::test(real)]` runs the test on real threads."
        }
        Cause::Panic(_, Caught { message, .. }) | Cause::Error(message)
            if record.deviations.is_empty() && message.contains("Elapsed") =>
        {
            "A timeout expires as soon as nothing is ready. If this one waited on a real thread or \
             descriptor, `#[runq_exec::test(real)]` runs the test outside the simulation."
        }
        Cause::Panic(_, caught) if !record.elapsed.is_zero() && mentions_time(&caught.message) => {
            "Time is virtual here: `runq_exec::time::Instant` sees it, and std's `Instant` does not."
        }
        _ => return None,
    })
}

fn mentions_time(message: &str) -> bool {
    ["elapsed", "Instant", "Duration"]
        .iter()
        .any(|word| message.contains(word))
}
