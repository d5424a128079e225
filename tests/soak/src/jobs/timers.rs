//! Jobs that sleep, and that pass their sleeps to other threads.

use std::time::Duration;

use runq_exec::time::{Instant, Sleep, interval, sleep, timeout};

use super::tasks::run_on;
use crate::chores;
use crate::executors::Target;
use crate::rng::Rng;

pub async fn nap(mut rng: Rng) {
    finish(sleep(rng.moment())).await;
}

pub async fn tick(mut rng: Rng) {
    let mut ticks = interval(Duration::from_micros(1) + rng.moment() / 2);
    for _ in 0..3 {
        assert!(ticks.tick().await <= Instant::now(), "a tick came early");
    }
}

/// Starts a far sleep, which another thread drops.
pub async fn abandon(mut rng: Rng) {
    let far = started_far_sleep(&mut rng).await;
    chores::post("outside: drops", || drop(far));
}

/// Starts a far sleep, brings it near, and finishes it on any executor.
pub async fn migrate(mut rng: Rng) {
    let mut moved = started_far_sleep(&mut rng).await;
    moved.reset(Instant::now() + rng.moment());
    run_on(Target::any(&mut rng), finish(moved)).await;
}

async fn started_far_sleep(rng: &mut Rng) -> Sleep {
    let mut far = sleep(Duration::from_secs(3600 << rng.below(20)));
    assert!(timeout(rng.moment(), &mut far).await.is_err());
    far
}

async fn finish(sleep: Sleep) {
    let deadline = sleep.deadline();
    sleep.await;
    assert!(Instant::now() >= deadline, "a sleep ended early");
}
