//! The kinds of run that a search makes.

use std::time::Duration;

use crate::model::{Cause, Method, Plan, Record, Rules};

/// The polls of a spin after which the clock moves, in the order to try them.
const SPIN_PATIENCE: &[u32] = &[10_000, 100];

pub(super) struct Runner<'a> {
    pub rules: Rules,
    pub run: &'a mut dyn FnMut(Plan) -> Record,
}

impl Runner<'_> {
    pub fn explore(&mut self, method: Method, random_seed: u64) -> Record {
        self.run_patiently(Plan::new(method, self.rules, random_seed))
    }

    /// The clock moves only when nothing is ready, so a task that spins until a timer fires would
    /// never end. Such a run is made again with the clock moving during the spin. If that helps,
    /// every later run has it too.
    pub fn run_patiently(&mut self, mut plan: Plan) -> Record {
        let first = (self.run)(plan.clone());
        let most = u32::try_from(self.rules.max_steps / 4)
            .unwrap_or(u32::MAX)
            .max(2);
        let mut needs_time = first.needs_time_to_pass;
        for &patience in (self.rules.format.fixed_spin_patience()).unwrap_or(SPIN_PATIENCE) {
            let patience = patience.min(most);
            if needs_time && plan.rules.spin_patience.is_none_or(|last| patience < last) {
                plan.rules.spin_patience = Some(patience);
                let record = (self.run)(plan.clone());
                if !matches!(record.cause, Some(Cause::Livelock(_))) {
                    self.rules.spin_patience = Some(patience);
                    return record;
                }
                needs_time = record.needs_time_to_pass;
            }
        }
        first
    }

    pub fn replay(&mut self, model: &Record) -> Record {
        let plan = self.plan_like(model, Method::Replay(model.deviations.clone()));
        (self.run)(plan)
    }

    /// The replay that a report describes.
    pub fn final_replay(&mut self, model: &Record) -> Record {
        let mut plan = self.plan_like(model, Method::Replay(model.deviations.clone()));
        plan.traced_steps = Some(model.steps_to_trace());
        (self.run)(plan)
    }

    /// For the shrinker, which has no use for a run much longer than `model`.
    pub fn try_instead(&mut self, model: &Record, method: Method) -> Record {
        let mut plan = self.plan_like(model, method);
        plan.give_up_at = model.steps.len().saturating_mul(2).saturating_add(1000);
        (self.run)(plan)
    }

    /// Another run like `model`, which does not wait for the outside world unless that one heard it.
    fn plan_like(&self, model: &Record, method: Method) -> Plan {
        let mut plan = Plan::new(method, self.rules, model.random_seed.unwrap_or(0));
        if !model.heard_outside_world {
            plan.rules.foreign_wait = Duration::ZERO;
        }
        plan
    }
}
