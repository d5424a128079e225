//! A whole report, from its parts.

use std::fmt;
use std::path::PathBuf;

use super::names::{Names, ordinal};
use super::{boots, cause, memory, timeline};
use crate::model::{
    Deviation, Ending, Event, Identity, LISTED_DEVIATIONS, PollId, Record, Topic, plain,
    replay_line,
};

pub(crate) struct Report {
    pub record: Record,
    pub token: String,
    /// Where the schedule is, if it is too long for the token.
    pub file: Option<PathBuf>,
    pub schedules: usize,
    /// `None` if the seed had no part in finding the schedule.
    pub seed: Option<u64>,
    pub deviations_found: usize,
    pub is_minimal: bool,
    pub replayed: Replayed,
    pub identity: Option<Identity>,
}

pub(crate) enum Replayed {
    Alike,
    Differently {
        step: usize,
        instead: String,
    },
    /// This run was itself the replay of a token.
    FromToken,
    /// It would only get stuck again.
    No,
}

impl Replayed {
    pub fn differently(model: &Record, replay: &Record) -> Option<Self> {
        let step = model.first_difference(replay)?;
        let instead = describe_step(replay, step);
        Some(Self::Differently { step, instead })
    }
}

fn describe_step(record: &Record, index: usize) -> String {
    let Some(step) = record.steps.get(index) else {
        return match &record.cause {
            Some(cause) => format!("the run had failed ({:?})", cause.kind()),
            None => "the run had passed".into(),
        };
    };
    let name = Names::new(record).of(step.task as usize);
    let (poll, verb) = (ordinal(step.poll), step.ending.verb());
    format!("{name}, in its {poll} poll, {verb}")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (record, names) = (&self.record, Names::new(&self.record));
        cause::write(f, record, &names)?;
        writeln!(f)?;
        self.write_deviations(f, &names)?;
        boots::write(f, record)?;
        if !record.steps.is_empty() {
            writeln!(f)?;
            timeline::write(f, record, &names)?;
        }
        self.write_why_not_repeatable(f)?;
        if let Some(file) = &self.file {
            writeln!(
                f,
                "\nThe schedule is too long for a token, which names the file {}. To \
                 replay it elsewhere, copy that to `runq-schedules/` in the package's folder.",
                file.display()
            )?;
        }
        match record.process {
            // Only the command knows how it was called.
            Some(_) => Ok(()),
            None => write!(f, "\n{}", replay_line(self.identity.as_ref(), &self.token)),
        }
    }
}

impl Report {
    fn write_deviations(&self, f: &mut fmt::Formatter<'_>, names: &Names<'_>) -> fmt::Result {
        match (&self.replayed, self.seed) {
            (Replayed::FromToken, _) => write!(f, "Replayed from a token")?,
            (_, Some(seed)) => write!(f, "Found in schedule {} of seed {seed}", self.schedules)?,
            (_, None) => write!(f, "Found in schedule {}", self.schedules)?,
        }
        let (deviations, found) = (&self.record.deviations, self.deviations_found);
        match deviations.len() {
            0 if self.record.process.is_some() && self.schedules > 1 => {
                return writeln!(
                    f,
                    ". It needs no deviation, only its random numbers or times."
                );
            }
            0 if self.record.process.is_some() => return writeln!(f, ". It needs no deviation."),
            0 => return writeln!(f, ". It fails in production's own order."),
            1 => write!(f, ", with 1 deviation from production's order")?,
            count => write!(f, ", with {count} deviations from production's order")?,
        }
        match (found > deviations.len(), self.is_minimal) {
            (true, true) => writeln!(f, " (shrunk from {found}):")?,
            (true, false) => writeln!(f, " (shrunk from {found}, until time ran out):")?,
            (false, true) => writeln!(f, ":")?,
            (false, false) => writeln!(f, " (not shrunk):")?,
        }
        for index in 0..deviations.len().min(LISTED_DEVIATIONS) {
            writeln!(f, "  [{}] {}", index + 1, self.describe(index, names))?;
        }
        match deviations.len().saturating_sub(LISTED_DEVIATIONS) {
            0 => Ok(()),
            rest => writeln!(f, "  and {rest} more"),
        }
    }

    fn describe(&self, index: usize, names: &Names<'_>) -> String {
        let record = &self.record;
        let poll = |poll: PollId| {
            let task = record.index_of(poll.task).unwrap_or_default();
            let (name, nth) = (names.introduce(task), ordinal(poll.number));
            match (record.tasks[task].label.is_thread, poll.is_preempted()) {
                (true, true) => format!("the rest of the step of {name}"),
                (true, false) => format!("the {nth} step of {name}"),
                (false, true) => format!("the rest of {name}'s poll"),
                (false, false) => format!("{name}'s {nth} poll"),
            }
        };
        match record.deviations[index] {
            Deviation::Hold { poll: held, .. } if held.is_preempted() => {
                self.describe_preemption(index, names)
            }
            Deviation::Hold { poll: held, until } => {
                let until = until.map_or_else(|| "everything else".into(), poll);
                format!("hold {} until after {until}", poll(held))
            }
            Deviation::Answer { question, .. } if question.topic == Topic::Move => {
                self.describe_move(index, names)
            }
            Deviation::Answer { question, answer } => {
                let detail = record.events.iter().find_map(|(_, event)| match event {
                    Event::Detail(deviation, text) if *deviation == index => Some(plain(text)),
                    _ => None,
                });
                let mut reorderings = record.process.iter().flat_map(|it| &it.reorderings);
                let reordering = reorderings.find(|it| it.deviation == index);
                let detail =
                    detail.or(reordering.map(|it| memory::describe_reordering(record, names, it)));
                let fault = record.faults().iter().find(|it| it.deviation == index);
                let action = (fault.map(|it| plain(&it.action)).or(detail))
                    .unwrap_or_else(|| question.topic.describe(answer));
                let (task, step) = (
                    record.index_of(question.task).unwrap_or_default(),
                    record.spans[index].0 + 1,
                );
                let (name, at) = match fault.map(|it| record.place_of(it)) {
                    Some(Some(place)) => (
                        names.introduce(task),
                        format!(", at {}", place.without_column()),
                    ),
                    Some(None) => (names.with_origin(task), String::new()),
                    None => (names.introduce(task), String::new()),
                };
                match record.deviations[index].is_loss() {
                    // It takes effect at the cut, long after the task's own step.
                    true => format!("{name}: {action}"),
                    false => format!("{name}, at step {step}: {action}{at}"),
                }
            }
        }
    }

    fn describe_move(&self, index: usize, names: &Names<'_>) -> String {
        let (record, step) = (&self.record, self.record.spans[index].0);
        let task = record.steps[step].task as usize;
        let Some(previous) = record.previous_step(step) else {
            return format!("start {} on another worker thread", names.with_origin(task));
        };
        let (name, when) = match record.last_place(previous) {
            Some(place) => (
                names.of(task),
                format!("after its `.await` at {}", place.line()),
            ),
            None => (names.with_origin(task), format!("at step {}", step + 1)),
        };
        format!("resume {name} on another worker thread {when}")
    }

    fn describe_preemption(&self, index: usize, names: &Names<'_>) -> String {
        let (record, (first, last)) = (&self.record, self.record.spans[index]);
        let (stopped, awaited) = (first - 1, last.min(record.steps.len() - 1));
        let place = |step| record.last_place(step);
        let name = |step: usize| match place(step) {
            Some(_) => names.of(record.steps[step].task as usize),
            None => names.introduce(record.steps[step].task as usize),
        };
        let at =
            place(stopped).map_or_else(String::new, |it| format!(" at {}", it.without_column()));
        let what = match (record.steps[awaited].ending, place(awaited)) {
            (Ending::Ended, _) => "has ended".into(),
            // Its last place is that of its last call. The cause has the panic's own.
            (Ending::Panicked, _) => "panics".into(),
            (ending, Some(place)) => format!("{} at {}", ending.verb(), place.briefly()),
            (ending, None) => ending.verb().into(),
        };
        format!(
            "preempt {}{at} until {} {what}",
            name(stopped),
            name(awaited)
        )
    }

    fn write_why_not_repeatable(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.record.heard_outside_world {
            writeln!(
                f,
                "\nNot repeatable: another thread or a real descriptor woke a task, at a time that \
                 no token controls. `#[runq_exec::test(real)]` runs a test outside the simulation."
            )?;
        }
        if let Replayed::Differently { step, instead } = &self.replayed {
            let original = describe_step(&self.record, *step);
            let causes = match self.record.process {
                Some(_) => {
                    "a file or something else outside the process; the process's id or its `TMPDIR`; an order \
                     that depends on addresses; or a system call that does not go through libc."
                }
                None => {
                    "`futures::select!`, `tokio::select!` and `tokio::sync::watch` are random in \
                     themselves (`runq_exec::select!` is recorded); so is the order of a `HashMap` \
                     or `HashSet`; `async-lock` and std's `Instant` read the real clock; or state \
                     outlives a run. `cargo runq test` repeats all of these."
                }
            };
            writeln!(
                f,
                "\nNot repeatable: a replay first differs at step {}.\n  \
                 in this run:   {original}\n  \
                 in the replay: {instead}\n\
                 The usual causes: {causes}",
                step + 1
            )?;
        }
        Ok(())
    }
}
