//! The search of a test whose runs are whole processes, as `cargo runq test` makes them.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use super::check::check;
use super::options::Options;
use super::portfolio::Portfolio;
use crate::sim::model::token::{self, Token};
use crate::sim::model::{
    Cause, Death, Exit, FailureKind, Identity, Label, Method, NativeOptions, OUTSIDE, Plan,
    ProcessRecord, ProcessRules, Record, Rules, StableId, Task,
};
use crate::sim::report::Failure;

/// A later schedule may take this many times the steps of the first, however many that is.
const STEP_MARGIN: usize = 10;
/// One that lasts this long, and so many times as long as the first, would look hung on tokio too.
const HORIZON: Duration = Duration::from_secs(60 * 60);
const TIME_MARGIN: u64 = 100;
const SHRINK_TIME: Duration = Duration::from_secs(30);
const STALE_TOKEN: &str = "the program has changed, so this run was not the token's schedule and \
    does not show that the bug is gone; search again";

/// What to search, and how far.
#[derive(Debug)]
pub struct Request {
    /// The test's package, a space, and its path from its crate's name on.
    pub test: String,
    /// The seed of the search.
    pub seed: u64,
    /// The most schedules, in all shards together.
    pub schedules: Option<usize>,
    /// The most time.
    pub max_time: Option<Duration>,
    /// Whether one schedule is enough, if nothing in it could go otherwise.
    pub may_stop_early: bool,
    /// Whether every tokio runtime is taken to be a multi-thread one.
    pub multi_thread: bool,
    /// Whether the test's atomic operations are instrumented.
    pub preempts: bool,
    /// How late a ready task may be.
    pub jitter: Duration,
    /// Which part to run, from 0, and how many there are.
    pub shard: (usize, usize),
    /// A schedule to replay, in place of the search.
    pub token: Option<String>,
}

/// Makes the runs of one test.
pub trait Runs {
    /// Runs `plan` in a fresh process, and keeps what it prints if it `is_shown`.
    fn run(&mut self, plan: &Plan, is_shown: bool) -> Ran;

    /// Has later runs share nothing with earlier ones, as if another command made them.
    fn start_afresh(&mut self);
}

/// How a process ended.
#[derive(Debug)]
pub enum Ran {
    /// With a record.
    Whole(Box<Record>),
    /// Without one, after this many events.
    Died(Death, u64),
    /// It was killed, as it met this, which is not simulated.
    Unsimulated(String),
    /// The command is stopping.
    Stopped,
}

/// What a search comes to.
#[derive(Debug)]
pub enum Finding {
    /// Every schedule passed.
    Passed,
    /// One failed.
    Failed(Failure),
    /// The first schedule did not end. If the test does for real, the text says why.
    Unfinished(Failure, &'static str),
    /// The first schedule passed, and failed when it was run again.
    LeftState,
    /// The first schedule met this, which is not simulated.
    Unsimulated(String),
    /// The test searches itself.
    OwnSearch,
    /// The command is stopping.
    Stopped,
}

/// A finding, and what else a user should hear.
#[derive(Debug)]
pub struct Searched {
    /// The verdict.
    pub finding: Finding,
    /// The schedules that ran to one.
    pub schedules: usize,
    /// About this test.
    pub warnings: Vec<String>,
    /// Whether it has a current-thread runtime, whose tasks were kept in tokio's order.
    pub met_current_thread: bool,
}

/// Whether `token` came from `test`, which is as in a [`Request`].
pub fn is_token_of(test: &str, token: &str) -> Result<bool, String> {
    Ok(Token::parse(token)?.contents.test == token::hash_of_test(test))
}

/// Whether a run was broken off, with no verdict.
pub fn is_void(record: &Record) -> bool {
    record.is_void()
}

/// Searches or replays a test. `progress` is told how many schedules have run.
pub fn search(request: &Request, runs: &mut dyn Runs, progress: &dyn Fn(usize)) -> Searched {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let mut search = Search {
        runs,
        date: since_1970.as_secs(),
        native: None,
        prints_panics: request.token.is_some(),
        is_token_stale: false,
        is_stopped: false,
        met_current_thread: false,
        lost_panic: None,
        discarded: None,
        longest: None,
    };
    let options = options_of(request, search.date);
    let (finding, schedules) = match request.token {
        Some(_) => (search.replay(&options), 1),
        None => search.explore(options, request.may_stop_early, progress),
    };
    let left_out = |why| format!("some schedules were left out, in which {why}");
    let outlasted = |time: Duration| {
        let hours = time.as_secs() / 3600;
        format!("a schedule took {hours} h, far more than the first; a timeout may hide a hang")
    };
    let stale = search.is_token_stale.then(|| STALE_TOKEN.to_owned());
    let is_empty = schedules == 0 && request.shard.1 > 1;
    let empty = is_empty.then(|| "this shard has none of its schedules".to_owned());
    let warnings = [
        search.lost_panic,
        search.discarded.map(left_out),
        search.longest.map(outlasted),
        stale,
        empty,
    ];
    let has_passed = matches!(finding, Finding::Passed);
    Searched {
        finding: match search.is_stopped {
            true => Finding::Stopped,
            false => finding,
        },
        schedules,
        warnings: warnings
            .into_iter()
            .flatten()
            .filter(|_| has_passed)
            .collect(),
        met_current_thread: search.met_current_thread,
    }
}

fn options_of(request: &Request, date: u64) -> Options {
    Options {
        seed: request.seed,
        schedules: Some(request.schedules.unwrap_or(usize::MAX)),
        token: request.token.clone(),
        max_time: request.max_time,
        shard: request.shard,
        shrink_time: SHRINK_TIME,
        rules: Rules {
            jitter: request.jitter,
            process: Some(ProcessRules {
                multi_thread: request.multi_thread,
                preempts: request.preempts,
                date,
                ..ProcessRules::default()
            }),
            ..Rules::default()
        },
        identity: Some(Identity {
            hash: token::hash_of_test(&request.test),
            command: String::new(),
        }),
        ..Options::default()
    }
}

struct Search<'a> {
    runs: &'a mut dyn Runs,
    date: u64,
    /// The options of a `#[runq_exec::test]`, once it has given them.
    native: Option<NativeOptions>,
    prints_panics: bool,
    /// Whether some deviation of the latest replay met nothing to act on.
    is_token_stale: bool,
    is_stopped: bool,
    met_current_thread: bool,
    lost_panic: Option<String>,
    /// Why the latest run with no verdict had none.
    discarded: Option<String>,
    /// The longest time of a run that passed beyond the horizon.
    longest: Option<Duration>,
}

impl Search<'_> {
    /// Also gives the number of schedules.
    fn explore(
        &mut self,
        mut options: Options,
        may_stop_early: bool,
        progress: &dyn Fn(usize),
    ) -> (Finding, usize) {
        let (method, seed) = Portfolio::new(options.seed).next();
        let mut plan = Plan::new(method, options.rules, seed);
        let first = self.run(plan.clone(), false);
        if let Some(finding) = outside_simulation(&first) {
            return (finding, 1);
        }
        match &self.native {
            Some(native) => native.apply(&mut options.rules),
            None if first.cause.is_some() => {}
            None => set_limits(&mut options.rules, &first),
        }
        if may_stop_early && is_only_schedule(&first) {
            options.schedules = Some(1);
        }
        let doubt = why_unfinished(&first).filter(|_| self.native.is_none());
        let (passed_first, mut first) = (first.cause.is_none(), Some(first));
        let mut run = |plan| first.take().unwrap_or_else(|| self.run(plan, false));
        let mut failure = match check(&options, &mut run, progress) {
            Ok(summary) => return (Finding::Passed, summary.schedules()),
            Err(failure) => failure,
        };
        let schedules = failure.schedules();
        self.runs.start_afresh();
        // A run that fails may skip its own cleaning up, and that is no reason to hide its failure.
        if passed_first && failure.is_like(&self.run(plan.clone(), false)) {
            plan.traced_steps = Some(BTreeSet::new());
            self.prints_panics = true;
            self.run(plan, true);
            return (Finding::LeftState, schedules);
        }
        // The record of a process that dies ends before its last panics.
        self.prints_panics = failure.kind() == FailureKind::Crash;
        options.token = Some(failure.token().to_owned());
        failure.compare_with_replay(match self.replay(&options) {
            Finding::Failed(replay) => Some(replay),
            _ => None,
        });
        match doubt {
            Some(why) => (Finding::Unfinished(failure, why), schedules),
            None => (Finding::Failed(failure), schedules),
        }
    }

    fn replay(&mut self, options: &Options) -> Finding {
        let mut outside = None;
        let mut run = |plan: Plan| {
            let asked = match &plan.method {
                Method::Replay(deviations) => deviations.len(),
                _ => 0,
            };
            let record = self.run(plan, true);
            self.is_token_stale = record.deviations.len() < asked;
            outside = outside_simulation(&record).filter(|_| record.is_void());
            record
        };
        match check(options, &mut run, &drop) {
            Ok(_) => outside.unwrap_or(Finding::Passed),
            Err(failure) => Finding::Failed(failure),
        }
    }

    fn run(&mut self, mut plan: Plan, is_shown: bool) -> Record {
        if let Some(native) = &self.native {
            native.apply(&mut plan.rules);
        }
        let process = plan.rules.process.get_or_insert_default();
        process.prints_panics = self.prints_panics;
        // The token's run never read the date.
        if process.date == 0 {
            process.date = self.date;
        }
        let mut record = match self.runs.run(&plan, is_shown) {
            Ran::Whole(record) => *record,
            Ran::Died(death, events) => self.record_of_death(plan.clone(), death, events),
            Ran::Unsimulated(why) => void(Exit::Unsimulated(why)),
            Ran::Stopped => void(Exit::Stopped),
        };
        let process = record.process.get_or_insert_default();
        match &process.exit {
            Some(Exit::Native(native)) if self.native.is_none() => {
                self.native = Some(native.clone());
                return self.run(plan, is_shown);
            }
            Some(Exit::Unsimulated(why)) => self.discarded = Some(why.clone()),
            Some(Exit::Stopped) => self.is_stopped = true,
            Some(_) => self.discarded = Some("it starts a search of its own".into()),
            None => {}
        }
        let horizon = plan.rules.process.and_then(|it| it.horizon);
        if horizon.is_some_and(|horizon| record.elapsed > horizon) {
            self.longest = self.longest.max(Some(record.elapsed));
        }
        self.met_current_thread |= process.met_current_thread;
        self.lost_panic = self.lost_panic.take().or(process.lost_panic.take());
        record.cause.take_if(|_| process.exit.is_some());
        record
    }

    /// A process that dies gives no record, so it is run again up to just before.
    fn record_of_death(&mut self, mut plan: Plan, death: Death, events: u64) -> Record {
        plan.last_event = Some(events);
        let seed = plan.random_seed;
        let mut record = match self.runs.run(&plan, false) {
            Ran::Whole(record) => *record,
            Ran::Stopped => return void(Exit::Stopped),
            Ran::Died(..) | Ran::Unsimulated(_) => Record {
                tasks: vec![Task::new(StableId::OUTSIDE, OUTSIDE, Label::default())],
                ..Record::default()
            },
        };
        let task = match record.cause {
            Some(Cause::Death(task, _)) => task,
            _ => OUTSIDE,
        };
        // An overrun has no final replay. This run stops short of it, and so can stand in for one.
        if matches!(death, Death::Stuck(_) | Death::Memory(_)) {
            plan.traced_steps = Some(record.steps_to_trace());
            if let Ran::Whole(traced) = self.runs.run(&plan, false)
                && record.first_difference(&traced).is_none()
            {
                record = *traced;
            }
        }
        // The last step may have used either.
        record.random_seed = Some(seed);
        record.process.get_or_insert_default().read_date = true;
        record.cause = Some(Cause::Death(task, death));
        record
    }
}

/// Scales the limits of later schedules to the first, which has passed.
fn set_limits(rules: &mut Rules, first: &Record) {
    rules.max_steps = rules.max_steps.max(first.counted_steps() * STEP_MARGIN);
    let margin = Duration::from_secs(first.elapsed.as_secs() * TIME_MARGIN);
    rules.process.get_or_insert_default().horizon = Some(HORIZON + margin);
}

fn void(exit: Exit) -> Record {
    Record {
        process: Some(Box::new(ProcessRecord {
            exit: Some(exit),
            ..ProcessRecord::default()
        })),
        ..Record::default()
    }
}

/// Why a test cannot be searched, going by its first schedule.
fn outside_simulation(first: &Record) -> Option<Finding> {
    let process = first.process.as_ref()?;
    Some(match (&process.exit, &process.excuse) {
        (Some(Exit::Unsimulated(why)), _) => Finding::Unsimulated(why.clone()),
        (Some(Exit::Stopped), _) => Finding::Stopped,
        (Some(Exit::OwnSearch | Exit::Native(_)), _) => Finding::OwnSearch,
        (None, Some(why)) if first.cause.is_some() => Finding::Unsimulated(why.clone()),
        (None, _) => return None,
    })
}

/// How the simulation may have kept the first schedule of a correct test from ending.
fn why_unfinished(first: &Record) -> Option<&'static str> {
    match first.cause.as_ref()? {
        Cause::Livelock(_) => Some("it takes more steps than a schedule may"),
        Cause::Death(_, Death::Stuck(_)) if first.process.as_ref()?.threads > 1 => {
            Some("a thread runs too long with no atomic operation, at which others could run")
        }
        _ => None,
    }
}

fn is_only_schedule(record: &Record) -> bool {
    let is_alone = |process: &ProcessRecord| process.contested.is_empty() && process.threads <= 1;
    record.choice_points == 0
        && record.random_seed.is_none()
        && record.process.as_deref().is_some_and(is_alone)
}
