//! Running inside a foreign event loop, a bounded amount at a time.

use std::time::Duration;

use super::run::Run;
use super::{Executor, context};
use crate::runq::Burst;
use crate::tag::Tags;
use crate::time::Instant;

/// How much one [`Executor::tick`] may run. It also ends when nothing is ready.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Budget {
    /// At most this many polls and thunks.
    Polls(usize),
    /// No poll starts after this much real time, whatever the executor's clock. One that has
    /// started is not interrupted.
    Time(Duration),
    /// Each strip that is ready when the tick begins, once, at any depth and on exclusive queues
    /// too. What becomes ready meanwhile waits for the next tick.
    Round,
}

/// What an [`Executor::tick`] ran, and what remains.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Tick {
    polls: usize,
    has_ready: bool,
    is_done: bool,
    next_deadline: Option<Instant>,
}

impl Tick {
    /// The polls and thunks that ran.
    pub fn polls(&self) -> usize {
        self.polls
    }

    /// Whether strips are still ready, so that another tick now would run something.
    pub fn has_ready(&self) -> bool {
        self.has_ready
    }

    /// Whether no strip is left, ready or blocked.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// When the earliest timer is due, on the executor's clock.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.next_deadline
    }
}

impl Executor {
    /// Runs strips within `budget`, and never sleeps. First it wakes the tasks that wait in
    /// [`next_tick`], and takes in due timers, I/O events and wakes from other threads.
    ///
    /// ```
    /// use runq_exec::{Budget, Executor, next_tick};
    ///
    /// let executor = Executor::fair();
    /// executor.spawn(async {
    ///     for _frame in 0..2 {
    ///         next_tick().await;
    ///     }
    /// });
    /// let done = [(); 3].map(|()| executor.tick(Budget::Polls(100)).is_done());
    /// assert_eq!(done, [false, false, true]);
    /// ```
    #[track_caller]
    pub fn tick(&self, budget: Budget) -> Tick {
        let run = self.start("tick");
        self.core.release_tick_waiters();
        run.look();
        let polls = match budget {
            Budget::Polls(limit) => run.up_to(limit),
            Budget::Time(limit) => run.for_time(limit),
            Budget::Round => run.round(),
        };
        Tick {
            polls,
            has_ready: self.core.root.has_work(),
            is_done: self.core.root.is_vacant(),
            next_deadline: self.next_deadline(),
        }
    }

    /// When the earliest timer is due, on the executor's clock.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.core.timers.next_deadline()
    }
}

impl Run<'_> {
    fn up_to(&self, limit: usize) -> usize {
        let mut polls = 0;
        while polls < limit {
            let limit = u32::try_from(limit - polls).unwrap_or(u32::MAX);
            match self
                .burst(Burst {
                    limit,
                    ..Burst::default()
                })
                .polls
            {
                0 if !self.find_work() => break,
                ran => polls += ran as usize,
            }
        }
        polls
    }

    fn for_time(&self, limit: Duration) -> usize {
        let start = std::time::Instant::now();
        let mut polls = 0;
        while start.elapsed() < limit && self.step().is_some() {
            polls += 1;
        }
        polls
    }

    fn round(&self) -> usize {
        let root = &self.core.root;
        root.drop_killed();
        let mut polls = 0;
        for strip in root.ready_strips() {
            // A look can run a foreign waker, so it comes before the check.
            self.look_if_due();
            if let Some(key) = strip.key_if_runnable() {
                let burst = Burst {
                    limit: 1,
                    target: Some(key),
                    round_robin: true,
                    ..Burst::default()
                };
                polls += self.burst(burst).polls as usize;
            }
        }
        polls
    }
}

/// Waits for the next call of [`Executor::tick`], such as a game's next frame.
///
/// [`Executor::run`] and [`Executor::block_on`] have no ticks: there the wait ends as soon as
/// nothing else is ready, so a loop around it never lets the thread sleep.
///
/// Dropping the future withdraws the wait.
///
/// ```
/// use runq_exec::{Budget, Executor, next_tick};
///
/// let executor = Executor::fair();
/// let task = executor.spawn(next_tick());
/// executor.tick(Budget::Polls(100));
/// assert!(!task.is_finished());
/// executor.tick(Budget::Polls(100));
/// assert!(task.is_finished());
/// ```
///
/// # Panics
/// If it is polled outside an executor.
pub async fn next_tick() {
    let wait = match context::current() {
        Some(core) => core.tick_waiters.get_or_init(Tags::new).wait(()),
        None => context::no_executor("next_tick"),
    };
    wait.await;
}
