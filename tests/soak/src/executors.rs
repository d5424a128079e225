//! The executors that other threads can reach, and the life of one that is dropped mid-work.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use runq_exec::time::sleep;
use runq_exec::{Budget, Executor, Handle};

use crate::rng::Rng;
use crate::{jobs, tally};

static HANDLES: Mutex<[Option<Handle>; 2]> = Mutex::new([None, None]);

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// Lives for the whole run, so that no drop can hide what it leaks.
    Lasting,
    /// The latest short-lived executor, which may be gone.
    Brief,
}

impl Target {
    pub const BOTH: [Self; 2] = [Self::Lasting, Self::Brief];

    pub fn any(rng: &mut Rng) -> Self {
        Self::BOTH[rng.below(2)]
    }

    pub fn point_at(self, executor: &Executor) {
        HANDLES.lock().unwrap()[self as usize] = Some(executor.handle());
    }

    pub fn handle(self) -> Handle {
        let handle = HANDLES.lock().unwrap()[self as usize].clone();
        handle.expect("a round sets both targets before it starts")
    }
}

/// Makes an executor, runs it in one of several ways, and drops it with whatever is left.
///
/// Its tasks may wait for the lasting executor, so they can all end only while that runs.
pub fn live_briefly(rng: &mut Rng, lasting_is_running: bool) {
    let executor = if rng.one_in(3) {
        Executor::exclusive()
    } else {
        Executor::fair()
    };
    Target::Brief.point_at(&executor);
    jobs::populate(&executor, rng);
    tally::count("executors dropped");
    match rng.below(6) {
        0 if lasting_is_running => executor.run(),
        0 | 1 => executor.run_until_stalled(),
        2 => (0..rng.below(200)).for_each(|_| _ = executor.step()),
        3 => _ = executor.tick(Budget::Time(rng.moment())),
        4 => executor.block_on(sleep(rng.moment())),
        _ => {
            let pause = sleep(rng.moment());
            let dropped_by_a_panic = AssertUnwindSafe(move || {
                executor.block_on(async {
                    pause.await;
                    jobs::planned_panic()
                })
            });
            assert!(panic::catch_unwind(dropped_by_a_panic).is_err());
        }
    }
}
