//! The deviations of the run that is under way, kept where they can be read if it never ends.

use std::sync::{Mutex, MutexGuard};

use runq_exec_core::seam::lock_std;
use runq_exec_search::model::{Deviation, Identity, Plan, Rules, replay_line};
use runq_exec_search::token;

pub struct DeviationLog {
    identity: Option<Identity>,
    /// The token, if the check replays one.
    replaying: Option<String>,
    run: Mutex<Entries>,
}

pub(super) struct Entries {
    rules: Rules,
    random_seed: u64,
    pub deviations: Vec<Deviation>,
}

impl DeviationLog {
    pub fn new(identity: Option<Identity>, replaying: Option<String>, rules: Rules) -> Self {
        let run = Mutex::new(Entries {
            rules,
            random_seed: 0,
            deviations: Vec::new(),
        });
        Self {
            identity,
            replaying,
            run,
        }
    }

    pub(super) fn begin(&self, plan: &Plan) {
        *self.lock() = Entries {
            rules: plan.rules,
            random_seed: plan.random_seed,
            // Just under a kilobyte, which allocators serve from their fastest lists.
            deviations: Vec::with_capacity(24),
        };
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, Entries> {
        lock_std(&self.run)
    }

    pub(super) fn is_of_process(&self) -> bool {
        self.lock().rules.process.is_some()
    }

    /// How to run again as far as this run has got.
    pub(super) fn replay_line(&self) -> String {
        let token = self.replaying.clone().unwrap_or_else(|| {
            let (run, test) = (self.lock(), self.identity.as_ref().map_or(0, |it| it.hash));
            token::issue(test, &run.rules, run.random_seed, run.deviations.clone()).0
        });
        replay_line(self.identity.as_ref(), &token)
    }
}
