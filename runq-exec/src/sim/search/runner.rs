//! The kinds of run that a search makes.

use std::time::Duration;

use crate::sim::model::{Method, Plan, Record, Rules};

pub(super) struct Runner<'a> {
    pub rules: Rules,
    pub run: &'a mut dyn FnMut(Plan) -> Record,
}

impl Runner<'_> {
    pub fn explore(&mut self, method: Method, random_seed: u64) -> Record {
        (self.run)(Plan::new(method, self.rules, random_seed))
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
