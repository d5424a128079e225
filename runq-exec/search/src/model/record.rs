//! What comes out of a run.

use std::time::Duration;

use super::boots::{BootRecord, Reboot};
use super::cause::{Caught, Cause, Clocks};
use super::fault::{Fault, FaultPoint};
use super::locks::LockWait;
use super::memory::Reordering;
use super::plan::Rules;
use super::process::{AtomicSite, Gap, SeedUse};
use super::schedule::{Deviation, PollId, Question, StableId};
use super::task::{Place, Site, Task, TaskIndex};
use super::topic::Topic;

/// What happened in one run.
#[derive(Default)]
pub struct Record {
    pub tasks: Vec<Task>,
    pub steps: Vec<Step>,
    /// The deviations that took effect. Replaying them gives the same steps.
    pub deviations: Vec<Deviation>,
    /// For each deviation, the first and last step at which it took effect.
    pub spans: Vec<(usize, usize)>,
    /// Each comes after this many steps have begun. Only the final replay keeps notes.
    pub events: Vec<(usize, Event)>,
    /// Where some steps of the final replay cloned their wakers, sorted by step.
    pub places: Vec<(usize, Vec<Place>)>,
    /// The waits for locks that the final replay could explain.
    pub lock_waits: Vec<LockWait>,
    /// What the clocks showed when the final replay of a process failed.
    pub failed_at: Option<Clocks>,
    /// Whether some places are missing because the binary has no line tables.
    pub lacks_line_tables: bool,
    /// Whether the simulated network refused a connection, or did not know a name.
    pub was_refused: bool,
    pub panics: Vec<(TaskIndex, Caught)>,
    pub choice_points: usize,
    /// Each of those choices, if the run followed a path.
    pub forks: Vec<Fork>,
    /// The seed of `sim::random`, if anything drew from it.
    pub random_seed: Option<u64>,
    /// Whether another thread or a real descriptor woke a task.
    pub heard_outside_world: bool,
    /// Whether some choices were left to production, or some ready tasks out of them.
    pub was_curtailed: bool,
    /// Whether it left out schedules that hold a task for over `LONGEST_LISTED_HOLD` steps.
    pub cut_holds_short: bool,
    /// Whether it reached its step limit in a spin, beside something that waits for the clock.
    pub needs_time_to_pass: bool,
    /// Whether it chose among ready tasks.
    pub picked_tasks: bool,
    /// Bit `n` says that it asked about topic `n`.
    pub topics: u64,
    pub used_network: bool,
    pub elapsed: Duration,
    /// Present if the run was a whole process.
    pub process: Option<Box<ProcessRecord>>,
    /// `None` if the run passed.
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub task: u32,
    pub poll: u32,
    /// After a preemption, the number that stands for the rest of the poll. Otherwise zero.
    pub rest: u32,
    pub ending: Ending,
}

/// How a poll ended.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Ending {
    /// The task waits for a wake.
    Blocked,
    /// The task is ready again.
    Yielded,
    /// The task completed, or was found aborted.
    Ended,
    /// The task panicked.
    Panicked,
    /// The task was stopped before an atomic operation, which only `cargo runq test` does.
    Preempted,
    /// Its thread gave way in a loop, which only `cargo runq test` sees.
    Spun,
    /// Its process was stopped, as `power_cuts` allows, or at a data race.
    Stopped,
}

impl Ending {
    /// The word for it in a report.
    #[doc(hidden)]
    pub fn verb(self) -> &'static str {
        match self {
            Self::Blocked => "waits",
            Self::Yielded => "yields",
            Self::Ended => "ends",
            Self::Panicked => "panics",
            Self::Preempted => "is preempted",
            Self::Spun => "spins",
            Self::Stopped => "is stopped",
        }
    }
}

/// A point at which a run had more than one way on.
#[derive(Clone, Copy)]
pub enum Fork {
    /// Which of `ready` strips runs. Bit `n` of `held` says that strip `n` was overtaken before.
    Pick {
        ready: u32,
        held: u128,
    },
    Answer {
        options: u32,
    },
}

pub enum Event {
    /// The clock has moved to this time since the run began.
    Clock(Duration),
    Note(String),
    /// What a deviation did, in more detail than its topic gives.
    Detail(usize, String),
    Wake(WakeSource, TaskIndex),
    /// A `select!` dropped these branches, one bit each, after it had polled them.
    BranchesDropped(Site, u64),
    /// A timeout gave up on its future.
    TimedOut(Option<Place>),
    /// The latest step is on another worker than its task's poll before.
    Moved,
}

/// Who woke a task.
#[derive(Clone, Copy, PartialEq)]
pub enum WakeSource {
    /// The task of the latest step.
    Poll,
    Timer,
    Network,
    /// Another thread, such as a blocking job's.
    Thread,
    /// Such as a destructor, or the test's code outside its executor.
    Other,
}

/// What the record of a whole process has besides.
#[derive(Default)]
pub struct ProcessRecord {
    /// Why the run was broken off, with no verdict.
    pub exit: Option<Exit>,
    /// The sites that touched an address which another strip touched too, one of them writing. Each
    /// has the number of its operations.
    pub contested: Vec<(AtomicSite, u32)>,
    /// The sites that touched each such address.
    pub rivals: Vec<Vec<AtomicSite>>,
    /// One of each kind, the most promising first.
    pub gaps: Vec<Gap>,
    /// A panic that nobody received, which tokio lets pass.
    pub lost_panic: Option<String>,
    /// The threads that it started, and the test's own.
    pub threads: usize,
    /// What its spins count as towards the step limit, beyond the steps in its record.
    pub extra_steps: usize,
    pub read_date: bool,
    pub seed_use: SeedUse,
    /// Whether a long spin made the clock run faster than it would on any machine.
    pub hurried_clock: bool,
    /// The first address or name outside the test that it tried to reach.
    pub unreached: Option<String>,
    /// Of tests that run together, the one that a failure is put down to, in the order that they started.
    pub failed_test: usize,
    pub met_current_thread: bool,
    /// Whether it ran a current-thread runtime as a multi-thread one.
    pub forced_multi_thread: bool,
    pub faults: Vec<Fault>,
    pub fault_points: Vec<FaultPoint>,
    pub reorderings: Vec<Reordering>,
    /// Where it could have had others.
    pub weak_points: Vec<FaultPoint>,
    /// The source line of each site of an `Access`, which the command finds for the final replay.
    pub lines: Vec<(u32, String)>,
    /// Whether it has a folder whose unsynced changes a power cut may lose.
    pub has_disk: bool,
    /// The first change to such a folder that the harness did not see being made.
    pub unseen_change: Option<String>,
    /// Empty unless the test has called `power_cuts`.
    pub boots: Vec<BootRecord>,
    /// Present if the process was stopped, and the run goes on in another.
    pub reboot: Option<Reboot>,
}

pub enum Exit {
    /// It met this, which is not simulated.
    Unsimulated(String),
    /// The test searches itself.
    OwnSearch,
    /// The test is a `#[runq_exec::test]`, and must be run again with these options of its own.
    Native(Rules),
    /// The command is stopping.
    Stopped,
}

impl Record {
    /// An empty one, in which a short run need not reallocate.
    pub fn with_room() -> Self {
        Self {
            steps: Vec::with_capacity(64),
            spans: Vec::with_capacity(32),
            ..Self::default()
        }
    }

    /// Whether both runs failed, and in the same way. A panic's message may hold values that differ
    /// between schedules, so its place counts instead.
    pub fn fails_like(&self, other: &Self) -> bool {
        match (&self.cause, &other.cause) {
            (Some(Cause::Panic(_, own)), Some(Cause::Panic(_, others))) => own.site == others.site,
            (Some(Cause::Death(_, own)), Some(Cause::Death(_, others))) => {
                std::mem::discriminant(own) == std::mem::discriminant(others)
            }
            (Some(own), Some(others)) => own.kind() == others.kind(),
            _ => false,
        }
    }

    /// Whether the run was broken off, with no verdict.
    pub fn is_void(&self) -> bool {
        self.process.as_ref().is_some_and(|it| it.exit.is_some())
    }

    pub fn faults(&self) -> &[Fault] {
        self.process.as_ref().map_or(&[], |it| &it.faults)
    }

    /// The line that met `fault`. A task that is late has not begun its poll, so it is where it last waited.
    pub fn place_of<'a>(&'a self, fault: &'a Fault) -> Option<&'a Place> {
        let waited = || self.last_place(self.previous_step(self.spans[fault.deviation].0)?);
        (fault.place.as_ref()).or_else(|| waited().filter(|_| fault.topic == Topic::LateTask))
    }

    /// Whether the command that made the run is stopping.
    pub fn is_stopped(&self) -> bool {
        (self.process.as_ref()).is_some_and(|it| matches!(it.exit, Some(Exit::Stopped)))
    }

    /// A time as a report shows it. In a process, each reading of the clock adds a microsecond.
    pub(crate) fn rounded(&self, time: Duration) -> Duration {
        match self.process {
            Some(_) => Duration::from_micros((time.as_secs_f64() * 1e5).round() as u64 * 10),
            None => time,
        }
    }

    pub(crate) fn poll_at(&self, step: usize) -> PollId {
        let step = self.steps[step];
        self.tasks[step.task as usize].poll(step.poll.max(step.rest))
    }

    /// The first step at which `replay` does not do what this run did.
    pub fn first_difference(&self, replay: &Self) -> Option<usize> {
        let common = self.steps.len().min(replay.steps.len());
        let differs = |&step: &usize| {
            self.poll_at(step) != replay.poll_at(step)
                || self.steps[step].ending != replay.steps[step].ending
        };
        let ends_otherwise = self.steps.len() != replay.steps.len() || !self.fails_like(replay);
        (0..common)
            .find(differs)
            .or(ends_otherwise.then_some(common))
    }

    /// The events from when `first` to when `last` steps had begun.
    pub(crate) fn events_between(&self, first: usize, last: usize) -> &[(usize, Event)] {
        let start = self.events.partition_point(|(steps, _)| *steps < first);
        &self.events[start..self.events.partition_point(|(steps, _)| *steps <= last)]
    }

    /// Where `step` cloned its waker, if it was traced.
    pub(crate) fn places_of(&self, step: usize) -> Option<&[Place]> {
        let index = self.places.binary_search_by_key(&step, |it| it.0).ok()?;
        Some(&self.places[index].1)
    }

    /// Where `step` ended, if that is known.
    pub(crate) fn last_place(&self, step: usize) -> Option<&Place> {
        self.places_of(step)?.last()
    }

    /// The step before `step` of the same task.
    pub(crate) fn previous_step(&self, step: usize) -> Option<usize> {
        let task = self.steps.get(step)?.task;
        self.steps[..step].iter().rposition(|it| it.task == task)
    }

    /// Up to `limit` of the questions on `topic` that the run met, task by task.
    pub(crate) fn questions(&self, topic: Topic, limit: usize) -> Vec<Question> {
        let mut questions = Vec::new();
        for task in &self.tasks {
            let (asked, task) = (task.questions[topic as usize], task.id);
            let ordinals = (0..asked).take(limit - questions.len());
            questions.extend(ordinals.map(|ordinal| Question {
                task,
                topic,
                ordinal,
            }));
        }
        questions
    }

    /// The last step of each task that has had one.
    pub fn last_steps(&self) -> Vec<Option<usize>> {
        let mut last = vec![None; self.tasks.len()];
        for (index, step) in self.steps.iter().enumerate() {
            last[step.task as usize] = Some(index);
        }
        last
    }

    /// Its steps as the step limit counts them.
    pub fn counted_steps(&self) -> usize {
        self.steps.len() + self.process.as_ref().map_or(0, |it| it.extra_steps)
    }

    pub(crate) fn index_of(&self, id: StableId) -> Option<TaskIndex> {
        self.tasks.iter().position(|task| task.id == id)
    }
}
