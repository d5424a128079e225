//! What a check that passed has covered, and what it has not.

use std::fmt;

use crate::model::{Format, Record, Rules, Topic};

/// What a check that passed has covered. `Display` says that, and what it has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    schedules: usize,
    choice_points: usize,
    is_complete: bool,
    heard_outside_world: bool,
    is_out_of_time: bool,
    /// The format of the token, if one was replayed.
    replayed: Option<Format>,
    picked_tasks: bool,
    /// A bit for each topic that was asked about.
    topics: u64,
    /// A bit for each `Gap`.
    gaps: u16,
}

/// Something that could happen in production, and was not searched.
#[derive(Clone, Copy)]
enum Gap {
    Threads,
    Lateness,
    SpuriousPolls,
    NewWakers,
    NetworkFaults,
    RandomNumbers,
    FarChoices,
    LongHolds,
}

const GAPS: [(Gap, &str); 8] = [
    (
        Gap::Threads,
        "races between threads or inside a poll, real descriptors, and other crates' combinators",
    ),
    (
        Gap::Lateness,
        "time passing while tasks are ready (`jitter`, `time_passes`)",
    ),
    (Gap::SpuriousPolls, "spurious polls (`spurious_polls`)"),
    (Gap::NewWakers, "new wakers (`new_wakers`)"),
    (
        Gap::NetworkFaults,
        "network faults that `set_faults` did not allow",
    ),
    (Gap::RandomNumbers, "most values of `sim::random`"),
    (
        Gap::FarChoices,
        "choices past half of `max_steps`, or beyond the first 128 ready tasks",
    ),
    (
        Gap::LongHolds,
        "holding a task for over 1,000 polls, as behind a spin",
    ),
];

impl Summary {
    const NONE: Self = Self {
        schedules: 0,
        choice_points: 0,
        is_complete: false,
        heard_outside_world: false,
        is_out_of_time: false,
        replayed: None,
        picked_tasks: false,
        topics: 0,
        gaps: 0,
    };

    /// The schedules that ran.
    pub fn schedules(&self) -> usize {
        self.schedules
    }

    /// Whether an exhaustive search ran every schedule that its choices make. That leaves out what
    /// is [not searched](Self::not_searched). It cannot have, if the test drew from
    /// [`random`](crate::random) or was woken from outside the simulation.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The points, in all the runs together, at which there was more than one way on. With none,
    /// the search explored nothing: other crates' combinators make their own choices.
    pub fn choice_points(&self) -> usize {
        self.choice_points
    }

    /// False if another thread or a real descriptor woke a task, at a time that no seed controls.
    pub fn is_repeatable(&self) -> bool {
        !self.heard_outside_world
    }

    /// The kinds of choice that the runs met, in words for people.
    pub fn searched(&self) -> Vec<&'static str> {
        let asked = Topic::ALL
            .into_iter()
            .filter(|&topic| self.topics >> topic as u8 & 1 == 1);
        let mut kinds = Vec::from_iter(self.picked_tasks.then_some("the order of tasks"));
        for kind in asked.map(subject) {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        kinds
    }

    /// What could happen in production and did in no run, in words for people.
    pub fn not_searched(&self) -> Vec<&'static str> {
        let gaps = GAPS.into_iter().filter(|&(gap, _)| self.has(gap));
        gaps.map(|(_, words)| words).collect()
    }

    pub fn is_out_of_time(&self) -> bool {
        self.is_out_of_time
    }

    pub fn of_search(rules: &Rules) -> Self {
        let mut summary = Self::NONE;
        summary.note(Gap::Threads, true);
        summary.note(Gap::Lateness, !rules.time_passes && rules.jitter.is_zero());
        summary.note(Gap::SpuriousPolls, !rules.spurious_polls);
        summary.note(Gap::NewWakers, !rules.new_wakers);
        summary
    }

    pub(super) fn of_replay(format: Format) -> Self {
        Self {
            replayed: Some(format),
            ..Self::NONE
        }
    }

    pub(super) fn count(&mut self, record: &Record) {
        self.schedules += 1;
        self.choice_points += record.choice_points;
        self.heard_outside_world |= record.heard_outside_world;
        self.picked_tasks |= record.picked_tasks;
        self.topics |= record.topics;
        self.note(Gap::NetworkFaults, record.used_network);
        self.note(Gap::RandomNumbers, record.random_seed.is_some());
        self.note(Gap::FarChoices, record.was_curtailed);
        self.note(Gap::LongHolds, record.cut_holds_short);
    }

    /// Says that an exhaustive search has run every schedule that it knows of.
    pub(super) fn mark_complete(&mut self) {
        let gaps = [Gap::RandomNumbers, Gap::FarChoices, Gap::LongHolds];
        self.is_complete = !self.heard_outside_world && !gaps.into_iter().any(|gap| self.has(gap));
    }

    pub(super) fn mark_out_of_time(&mut self) {
        self.is_out_of_time = true;
    }

    fn note(&mut self, gap: Gap, is_there: bool) {
        self.gaps |= u16::from(is_there) << gap as u8;
    }

    fn has(&self, gap: Gap) -> bool {
        self.gaps >> gap as u8 & 1 == 1
    }
}

fn subject(topic: Topic) -> &'static str {
    match topic {
        Topic::SelectOrder | Topic::JoinOrder | Topic::ScopeChild => "the order of branches",
        Topic::EarlyStart | Topic::WatchOrder => "the order of tasks",
        Topic::TimerTie => "timer ties",
        Topic::TimePasses | Topic::Late => "time passing",
        Topic::SpuriousPoll => "spurious polls",
        Topic::NewWaker => "new wakers",
        Topic::Move => "moves between workers",
        Topic::Cancel => "cancellation",
        Topic::Choose => "`sim::choose`",
        Topic::Budget | Topic::BudgetOfCombinator => "yields for the budget",
        Topic::JobRuns | Topic::JobResult | Topic::JobLasts | Topic::Lookup => {
            "when blocking jobs run"
        }
        Topic::Latency
        | Topic::Partition
        | Topic::Crash
        | Topic::Lose
        | Topic::Repeat
        | Topic::Reorder => "network faults",
        _ => "how bytes are written and arrive",
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.schedules == 1 { "" } else { "s" };
        match self.replayed {
            Some(Format::Two) => f.write_str("the replayed schedule passed")?,
            Some(Format::One) => f.write_str(
                "the replayed schedule passed; its token is from an earlier release, so unless the \
                 code has changed, that release's failure was a false alarm",
            )?,
            None => write!(f, "{} schedule{plural} passed", self.schedules)?,
        }
        if self.replayed.is_none() && self.choice_points == 0 {
            f.write_str(", but the search met no choice: no two tasks were ever ready together")?;
        } else if self.is_complete {
            f.write_str(", and there are no others among the choices searched")?;
        } else if self.is_out_of_time {
            f.write_str(", and then the time was up")?;
        }
        if self.heard_outside_world {
            f.write_str("; not repeatable, as another thread or a real descriptor woke a task")?;
        }
        if self.replayed.is_none() {
            if self.choice_points > 0 && self.schedules > 1 {
                write!(f, "\n  searched: {}", self.searched().join("; "))?;
            }
            write!(f, "\n  not searched: {}", self.not_searched().join("; "))?;
        }
        Ok(())
    }
}
