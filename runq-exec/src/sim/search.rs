//! A whole check: search, then confirm, shrink and replay the first failure.

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::failure::Failure;
use super::options::{Rules, Sim};
use super::record::{Cause, Record};
use super::report::{Replayed, Report, steps_to_trace};
use super::run::{self, Plan, Test};
use super::schedule::{Deviation, Topic};
use super::shrink::shrink;
use super::strategy::{Exhaustive, Portfolio, Replay, Strategy};
use super::token::{MAX_LEN, Schedule, Token};
use super::watchdog::Watchdog;

const RANDOM_SCHEDULES: usize = 1000;
const EXHAUSTIVE_SCHEDULES: usize = 1_000_000;
/// Quiet replays that look for randomness of the test's own, fewer if they are long.
const CONFIRMATIONS: usize = 8;
const CONFIRMATION_STEPS: usize = 100_000;
const TRACED_IN_A_REPLAY: usize = 2000;

/// What a check that passed has covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    schedules: usize,
    choice_points: usize,
    is_complete: bool,
    heard_outside_world: bool,
}

impl Summary {
    const NONE: Self = Self {
        schedules: 0,
        choice_points: 0,
        is_complete: false,
        heard_outside_world: false,
    };

    /// The schedules that ran.
    pub fn schedules(&self) -> usize {
        self.schedules
    }

    /// Whether an exhaustive search ran every schedule. It cannot have, if the test drew from
    /// [`random`](super::random) or was woken from outside the simulation.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The points, in all the runs together, at which there was more than one way on. With none,
    /// the search explored nothing: other crates' combinators make their own choices.
    pub fn choice_points(&self) -> usize {
        self.choice_points
    }

    /// False if another thread or a real descriptor woke a task, at a time that no seed controls.
    pub fn is_repeatable(&self) -> bool {
        !self.heard_outside_world
    }

    fn count(&mut self, record: &Record) {
        self.schedules += 1;
        self.choice_points += record.choice_points;
        self.heard_outside_world |= record.heard_outside_world;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.schedules == 1 { "" } else { "s" };
        write!(f, "{} schedule{plural} passed", self.schedules)?;
        if self.choice_points == 0 {
            f.write_str(
                ", but the search met no choice: no two tasks were ever ready together, and other \
                 crates' combinators are not explored",
            )?;
        } else if self.is_complete {
            f.write_str(", and there are no others")?;
        }
        if self.heard_outside_world {
            f.write_str("; not repeatable, as another thread or a real descriptor woke a task")?;
        }
        Ok(())
    }
}

/// Makes the runs of one check.
pub(super) struct Runner<'a, 'test> {
    sim: &'a Sim,
    rules: Rules,
    watchdog: Rc<Watchdog>,
    test: &'a mut Test<'test>,
}

pub(super) fn check(sim: &Sim, test: &mut Test<'_>) -> Result<Summary, Failure> {
    let token = sim.token.as_deref().map(Token::parse).transpose();
    let token = token.map_err(Failure::invalid_token)?;
    let mut runner = Runner {
        sim,
        rules: sim.rules,
        watchdog: Rc::new(Watchdog::start(sim.watchdog)),
        test,
    };
    let mut summary = Summary::NONE;
    let failed = match token {
        Some(token) => return runner.replay_token(token),
        None if sim.exhaustive => runner.search_all(&mut summary),
        None => runner.search_at_random(&mut summary),
    };
    match failed {
        Some(record) => Err(Failure::new(runner.explain(record, summary.schedules))),
        None => Ok(summary),
    }
}

impl Runner<'_, '_> {
    fn plan(&self, strategy: Box<dyn Strategy>, random_seed: u64) -> Plan {
        Plan {
            strategy,
            rules: self.rules,
            random_seed,
            give_up_at: usize::MAX,
            traced_steps: None,
        }
    }

    fn run(&mut self, plan: Plan) -> Record {
        run::run(plan, &self.watchdog, self.test)
    }

    /// Another run like `model`, which does not wait for the outside world unless that one heard it.
    fn plan_like(&self, model: &Record, strategy: Box<dyn Strategy>) -> Plan {
        let mut plan = self.plan(strategy, model.random_seed.unwrap_or(0));
        if !model.heard_outside_world {
            plan.rules.foreign_wait = Duration::ZERO;
        }
        plan
    }

    /// For the shrinker, which has no use for a run much longer than `model`.
    pub fn try_instead(&mut self, model: &Record, strategy: Box<dyn Strategy>) -> Record {
        let mut plan = self.plan_like(model, strategy);
        plan.give_up_at = model.steps.len().saturating_mul(2).saturating_add(1000);
        self.run(plan)
    }

    fn has_time(&self, began: Instant) -> bool {
        self.sim.max_time.is_none_or(|max| began.elapsed() < max)
    }

    fn search_at_random(&mut self, summary: &mut Summary) -> Option<Record> {
        let (mut portfolio, began) = (Portfolio::new(self.sim.seed), Instant::now());
        loop {
            let (strategy, random_seed) = portfolio.next();
            let record = self.run(self.plan(strategy, random_seed));
            summary.count(&record);
            if record.cause.is_some() {
                return Some(record);
            }
            let limit = self.sim.schedules.unwrap_or(RANDOM_SCHEDULES);
            if summary.schedules == limit || !self.has_time(began) {
                return None;
            }
            portfolio.learn(&record);
        }
    }

    fn search_all(&mut self, summary: &mut Summary) -> Option<Record> {
        let limit = self.sim.schedules.unwrap_or(EXHAUSTIVE_SCHEDULES);
        let (mut tree, began) = (Exhaustive::new(limit, usize::MAX), Instant::now());
        let mut has_gaps = false;
        while let Some(strategy) = tree.next() {
            let record = self.run(self.plan(strategy, self.sim.seed));
            summary.count(&record);
            if record.cause.is_some() {
                return Some(record);
            }
            has_gaps |= record.was_curtailed || record.random_seed.is_some();
            if !self.has_time(began) {
                break;
            }
        }
        summary.is_complete = tree.is_complete() && !has_gaps && !summary.heard_outside_world;
        None
    }

    fn explain(&mut self, found: Record, schedules: usize) -> Report {
        let (mut record, mut replayed) = (found, None);
        let deviations_found = record.deviations.len();
        let mut is_minimal = deviations_found == 0;
        if matches!(record.cause, Some(Cause::Stuck(..))) {
            replayed = Some(Replayed::No);
        } else if self.sim.schedules != Some(1) {
            replayed = self.confirm(&record);
            if replayed.is_none() && !record.heard_outside_world {
                (record, is_minimal) = shrink(self, record, self.sim.shrink_time);
            }
        }

        let mut token = Token {
            test: self.sim.identity.as_ref().map_or(0, |test| test.hash),
            seed: record.random_seed.unwrap_or(0),
            schedule: Schedule::Deviations(record.deviations.clone()),
        };
        if token.to_string().len() > MAX_LEN {
            (token.seed, token.schedule) = (self.sim.seed, Schedule::Numbered(schedules));
        }
        if !matches!(replayed, Some(Replayed::No)) {
            let (replay, model) = match token.schedule {
                Schedule::Deviations(_) => (self.final_replay(&record), record),
                Schedule::Numbered(number) => {
                    let found = self.rerun_search(token.seed, number);
                    if found.fails_like(&record) {
                        (self.final_replay(&record), record)
                    } else {
                        (found, record)
                    }
                }
            };
            (record, replayed) = match Replayed::differently(&model, &replay) {
                Some(difference) => (model, replayed.or(Some(difference))),
                None => (replay, replayed),
            };
        }
        Report {
            record,
            token: token.to_string(),
            schedules,
            seed: Some(self.sim.seed).filter(|_| !self.sim.exhaustive && schedules > 1),
            deviations_found,
            is_minimal,
            replayed: replayed.unwrap_or(Replayed::Alike),
            command: self.command(),
        }
    }

    /// How a replay differed, if one did.
    fn confirm(&mut self, record: &Record) -> Option<Replayed> {
        let affordable = CONFIRMATION_STEPS / record.steps.len().max(1);
        (0..affordable.min(CONFIRMATIONS)).find_map(|_| {
            let strategy = Box::new(Replay::new(&record.deviations));
            let replay = self.run(self.plan_like(record, strategy));
            Replayed::differently(record, &replay)
        })
    }

    fn final_replay(&mut self, model: &Record) -> Record {
        let mut plan = self.plan_like(model, Box::new(Replay::new(&model.deviations)));
        plan.traced_steps = Some(steps_to_trace(model));
        self.run(plan)
    }

    /// The run with this number in the search from `seed`, or an earlier one that fails.
    fn rerun_search(&mut self, seed: u64, number: usize) -> Record {
        let mut portfolio = Portfolio::new(seed);
        let mut tree = Exhaustive::new(number, usize::MAX);
        let mut record = Record::default();
        for _ in 0..number {
            let (strategy, random_seed) = match self.sim.exhaustive.then(|| tree.next()) {
                Some(Some(strategy)) => (strategy, seed),
                Some(None) => break,
                None => portfolio.next(),
            };
            record = self.run(self.plan(strategy, random_seed));
            if record.cause.is_some() {
                break;
            }
            portfolio.learn(&record);
        }
        record
    }

    fn replay_token(&mut self, token: Token) -> Result<Summary, Failure> {
        let (deviations, random_seed) = match &token.schedule {
            Schedule::Deviations(deviations) => (deviations.clone(), token.seed),
            Schedule::Numbered(number) => {
                let found = self.rerun_search(token.seed, *number);
                (found.deviations, found.random_seed.unwrap_or(0))
            }
        };
        self.allow_what_is_asked_for(&deviations);
        let mut plan = self.plan(Box::new(Replay::new(&deviations)), random_seed);
        // Which steps the report will show is not known yet, so the first ones are all traced.
        plan.traced_steps = Some(BTreeSet::from_iter(0..TRACED_IN_A_REPLAY));
        let mut record = self.run(plan);
        let Some(cause) = &record.cause else {
            let mut summary = Summary::NONE;
            summary.count(&record);
            return Ok(summary);
        };
        if record.steps.len() > TRACED_IN_A_REPLAY && !cause.stranded().is_empty() {
            let traced = self.final_replay(&record);
            if record.first_difference(&traced).is_none() {
                record = traced;
            }
        }
        Err(Failure::new(Report {
            token: token.to_string(),
            schedules: 1,
            seed: None,
            deviations_found: record.deviations.len(),
            is_minimal: true,
            replayed: Replayed::FromToken,
            command: self.command(),
            record,
        }))
    }

    /// A token's deviations take effect even where the options that found them are left out.
    fn allow_what_is_asked_for(&mut self, deviations: &[Deviation]) {
        let asks = |topic| {
            deviations.iter().any(
                |deviation| matches!(deviation, Deviation::Answer { question, .. } if question.topic == topic),
            )
        };
        self.rules.time_passes |= asks(Topic::TimePasses);
        self.rules.spurious_polls |= asks(Topic::SpuriousPoll);
        self.rules.new_wakers |= asks(Topic::NewWaker);
    }

    fn command(&self) -> Option<String> {
        Some(self.sim.identity.as_ref()?.command.clone())
    }
}
