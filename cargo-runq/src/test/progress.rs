//! How far a running test has got.

use std::sync::Mutex;
use std::time::Instant;

#[derive(Clone, Copy, Default)]
pub struct State {
    pub schedules: u64,
    /// Those of the searches that it has led for the tests of its binary together.
    pub group_schedules: u64,
    /// When its real run began, if it is in one.
    pub real_since: Option<Instant>,
}

/// The test's thread writes it, and the console reads it.
#[derive(Default)]
pub struct Progress(Mutex<State>);

impl Progress {
    pub fn get(&self) -> State {
        self.0.lock().map_or_else(|_| State::default(), |it| *it)
    }

    pub fn update(&self, change: impl FnOnce(&mut State)) {
        _ = self.0.lock().map(|mut it| change(&mut it));
    }
}
