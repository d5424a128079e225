//! Stopping and moving a current-thread runtime's clock.

use std::time::Duration;

use runq_exec_core::seam::runtime::PauseExt;
use runq_exec_core::time::ManualClock;

use crate::runtime::{CANNOT_PAUSE, context};

#[track_caller]
pub fn pause() {
    let Some(clock) = clock() else {
        panic!("{CANNOT_PAUSE}")
    };
    assert!(clock.is_running(), "time is already frozen");
    clock.set_paused(true);
}

#[track_caller]
pub fn resume() {
    paused_clock().set_paused(false);
}

pub async fn advance(duration: Duration) {
    paused_clock().advance(duration);
    crate::task::yield_now().await;
}

#[track_caller]
fn clock() -> Option<ManualClock> {
    let clock = context::with_runtime(|runtime| runtime.clock.clone());
    clock.expect("time cannot be frozen from outside the Tokio runtime")
}

#[track_caller]
fn paused_clock() -> ManualClock {
    clock()
        .filter(|it| !it.is_running())
        .expect("time is not frozen")
}
