//! An executor with a log, and short ways to make groups.

use std::time::Duration;

use runq_exec::time::ManualClock;
use runq_exec::{Budget, Executor, Group, Turn, UnhandledPanic, yield_now};
use runq_exec_tests::Log;

pub const SECOND: Duration = Duration::from_secs(1);

pub struct Rig {
    pub ex: Executor,
    pub root: Group,
    pub clock: ManualClock,
    pub log: Log,
}

impl Rig {
    pub fn new() -> Self {
        let (clock, log) = (ManualClock::new(), Log::new());
        let ex = Executor::builder()
            .clock(clock.clone())
            .unhandled_panic(UnhandledPanic::Unwind)
            .build();
        let root = ex.root();
        Self {
            ex,
            root,
            clock,
            log,
        }
    }

    /// Runs until nothing is ready, and returns what was logged.
    pub fn trace(&self) -> String {
        self.trace_polls(100_000)
    }

    pub fn trace_polls(&self, polls: usize) -> String {
        self.ex.tick(Budget::Polls(polls));
        self.log.take()
    }

    /// Spawns a task that logs `name1`, `name2`, ... for `polls` polls.
    pub fn busy(&self, group: &Group, name: &'static str, polls: usize) {
        group.spawn(self.log.yielder(name, polls));
    }

    /// Like `busy`, and calls `action` in the first poll.
    pub fn acting(
        &self,
        group: &Group,
        name: &'static str,
        polls: usize,
        action: impl FnOnce() + 'static,
    ) {
        let rest = self.log.yielder(name, polls);
        group.spawn(async move {
            action();
            rest.await;
        });
    }
}

pub fn under(parent: &Group, turn: Turn) -> Group {
    Group::builder().turn(turn).build_in(parent)
}

pub fn ranked(parent: &Group, priority: i32) -> Group {
    Group::builder().priority(priority).build_in(parent)
}

pub async fn each_poll(mut action: impl FnMut()) {
    loop {
        action();
        yield_now().await;
    }
}
