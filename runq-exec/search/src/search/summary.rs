//! What a check that passed has covered, and what it has not.

use std::fmt;

use crate::model::{Format, Record, Rules, Topic};
use crate::report::counted;

/// What a check that passed has covered. `Display` says that, and what it has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    schedules: usize,
    choice_points: usize,
    is_complete: bool,
    heard_outside_world: bool,
    pub(super) is_out_of_time: bool,
    /// The format of the token, if one was replayed.
    replayed: Option<Format>,
    picked_tasks: bool,
    /// A bit for each topic that was asked about.
    topics: u64,
    omitted: Omitted,
}

/// What could happen in production, and was not searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Omitted {
    lateness: bool,
    spurious_polls: bool,
    new_wakers: bool,
    network_faults: bool,
    random_numbers: bool,
    far_choices: bool,
    long_holds: bool,
}

impl Summary {
    /// The schedules that ran.
    pub fn schedules(&self) -> usize {
        self.schedules
    }

    /// Whether an exhaustive search ran every schedule that its choices make. That leaves out what
    /// is [not searched](Self::not_searched). It cannot have, if the test drew from
    /// `sim::random` or was woken from outside the simulation.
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
            .iter()
            .copied()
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
        let (omitted, mut kinds) = (self.omitted, Vec::new());
        let mut add = |is_omitted: bool, words| kinds.extend(is_omitted.then_some(words));
        let threads = "races between threads or inside a poll, real descriptors, and other crates' combinators";
        add(self.replayed.is_none(), threads);
        let lateness = "time passing while tasks are ready (`jitter`, `time_passes`)";
        add(omitted.lateness, lateness);
        add(omitted.spurious_polls, "spurious polls (`spurious_polls`)");
        add(omitted.new_wakers, "new wakers (`new_wakers`)");
        let network_faults = "network faults that `set_faults` did not allow";
        add(omitted.network_faults, network_faults);
        add(omitted.random_numbers, "most values of `sim::random`");
        let far_choices = "choices past half of `max_steps`, or beyond the first 128 ready tasks";
        add(omitted.far_choices, far_choices);
        let long_holds = "holding a task for over 1,000 polls, as behind a spin";
        add(omitted.long_holds, long_holds);
        kinds
    }

    /// Whether `max_time` ended the search.
    #[doc(hidden)]
    pub fn is_out_of_time(&self) -> bool {
        self.is_out_of_time
    }

    /// That of a search that has yet to make a run.
    #[doc(hidden)]
    pub fn of_search(rules: &Rules) -> Self {
        let mut summary = Self::new(None);
        summary.omitted.lateness = !rules.time_passes && rules.jitter.is_zero();
        summary.omitted.spurious_polls = !rules.spurious_polls;
        summary.omitted.new_wakers = !rules.new_wakers;
        summary
    }

    pub(super) fn new(replayed: Option<Format>) -> Self {
        Self {
            schedules: 0,
            choice_points: 0,
            is_complete: false,
            heard_outside_world: false,
            is_out_of_time: false,
            replayed,
            picked_tasks: false,
            topics: 0,
            omitted: Omitted::default(),
        }
    }

    pub(super) fn count(&mut self, record: &Record) {
        self.schedules += 1;
        self.choice_points += record.choice_points;
        self.heard_outside_world |= record.heard_outside_world;
        self.picked_tasks |= record.picked_tasks;
        self.topics |= record.topics;
        self.omitted.network_faults |= record.used_network;
        self.omitted.random_numbers |= record.random_seed.is_some();
        self.omitted.far_choices |= record.was_curtailed;
        self.omitted.long_holds |= record.cut_holds_short;
    }

    /// Says that an exhaustive search has run every schedule that it knows of.
    pub(super) fn mark_complete(&mut self) {
        let omitted = self.omitted;
        let has_missed_some = omitted.random_numbers || omitted.far_choices || omitted.long_holds;
        self.is_complete = !self.heard_outside_world && !has_missed_some;
    }
}

fn subject(topic: Topic) -> &'static str {
    match topic {
        Topic::SelectOrder | Topic::JoinOrder | Topic::ScopeChild => "the order of branches",
        Topic::EarlyStart | Topic::WatchOrder => "the order of tasks",
        Topic::TimerTie => "timer ties",
        Topic::TimePasses | Topic::Late => "time passing",
        Topic::SpuriousPoll => "spurious polls",
        Topic::SpuriousWake => "spurious wakes",
        Topic::ReusePort => "reused ports",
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
        match self.replayed {
            Some(format) => write!(f, "the replayed schedule passed{}", format.remark_on_pass())?,
            None => write!(f, "{} passed", counted(self.schedules, "schedule"))?,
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
