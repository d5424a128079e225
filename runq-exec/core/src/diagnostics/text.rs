//! Diagnostics as text. Names are written with `Debug`, whose escapes keep each on its own line.

use std::fmt::{self, Display, Formatter};

use super::{Dump, GroupInfo, SlowPoll, Stats, TaskInfo, TaskKind, TaskState, WaitingOn};
use crate::runq::Turn;

impl Display for Dump {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (depth, group) in self.walk() {
            let indent = "  ".repeat(depth);
            match depth {
                0 => f.write_str("root")?,
                _ => write!(f, "\n{indent}group")?,
            }
            write_group(group, f)?;
            for task in &group.tasks {
                write!(f, "\n{indent}  {task}")?;
            }
        }
        Ok(())
    }
}

fn write_group(group: &GroupInfo, f: &mut Formatter<'_>) -> fmt::Result {
    if let Some(name) = &group.name {
        write!(f, " {name:?}")?;
    }
    f.write_str(if group.exclusive {
        " (exclusive"
    } else {
        " (fair"
    })?;
    if group.priority != 0 {
        write!(f, ", priority {}", group.priority)?;
    }
    match group.turn {
        Some(Turn::Polls(polls)) => write!(f, ", turn of {}", Count(polls, "poll"))?,
        Some(Turn::Time(time)) => write!(f, ", turn of {time:?}")?,
        Some(Turn::Length) => f.write_str(", turn of its length")?,
        None => {}
    }
    if group.paused {
        f.write_str(", paused")?;
    }
    write!(f, "): {}", group.stats)
}

impl Display for Stats {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, {}",
            Count(self.tasks, "task"),
            Count(self.polls, "poll")
        )?;
        self.busy_time
            .map_or(Ok(()), |time| write!(f, ", busy for {time:.1?}"))
    }
}

impl Display for TaskInfo {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_identity(self, f)?;
        write!(f, ": {}", self.state)?;
        for (index, wait) in self.waiting_on.iter().enumerate() {
            write!(f, " {} {wait}", if index == 0 { "on" } else { "and" })?;
        }
        Ok(())
    }
}

fn write_identity(task: &TaskInfo, f: &mut Formatter<'_>) -> fmt::Result {
    let noun = match task.kind {
        TaskKind::Spawned => "task",
        TaskKind::BlockOn => "block_on",
        TaskKind::Strip => "strip",
    };
    write!(f, "{noun} {}", task.id)?;
    if let Some(name) = &task.name {
        write!(f, " {name:?}")?;
    }
    task.location
        .map_or(Ok(()), |location| write!(f, " ({location})"))
}

impl Display for TaskState {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ready => "ready",
            Self::Running => "running",
            Self::Blocked => "blocked",
            Self::Killed => "killed",
        })
    }
}

impl Display for WaitingOn {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tag { location } => write!(f, "a tag ({location})"),
            Self::Task(id) => write!(f, "task {id}"),
            Self::JoinSet { tasks } => write!(f, "a JoinSet of {}", Count(*tasks, "task")),
            Self::Group { location } => write!(f, "a group ({location})"),
            Self::Timer { remaining } => write!(f, "a timer ({remaining:.1?} left)"),
            Self::Readable { descriptor } => write!(f, "reading descriptor {descriptor}"),
            Self::Writable { descriptor } => write!(f, "writing descriptor {descriptor}"),
            Self::SimulatedSocket { writing: false } => f.write_str("reading a simulated socket"),
            Self::SimulatedSocket { writing: true } => f.write_str("writing a simulated socket"),
        }
    }
}

impl Display for SlowPoll {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_identity(&self.task, f)?;
        if let Some(group) = &self.group {
            write!(f, " in group {group:?}")?;
        }
        write!(f, " held the thread for {:.1?}", self.duration)
    }
}

/// A number with its noun.
struct Count<N>(N, &'static str);

impl<N: Display + PartialEq + From<u8>> Display for Count<N> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ending = if self.0 == N::from(1) { "" } else { "s" };
        write!(f, "{} {}{ending}", self.0, self.1)
    }
}
