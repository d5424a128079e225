//! The search of a test whose runs are whole processes, as `cargo runq test` makes them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem;
use std::time::{Duration, Instant};

use runq_exec_search::model::{
    Caller, Cause, Death, Exit, FailureKind, FaultClasses, Identity, Method, Plan, ProcessRules,
    Record, Rules,
};
use runq_exec_search::report::{Failure, compare_with_replay, record_of};
use runq_exec_search::search::{Check, Options, Source, Summary, check};

use super::faults;
use super::forks::{Forks, Purpose};
use super::portfolio::{Gaps, ProcessPortfolio};
use super::records::{Records, Seen};
use super::tried::{Aim, Tried};
use super::verdict::{Finding, Searched};
use crate::settings::Settings;
use crate::test::outcome::{Faults, Outcome, Verdict};

/// A later schedule may take this many times the steps of the first, however many that is.
const STEP_MARGIN: usize = 10;
/// The horizon grows by this many times the first schedule's virtual time. A test that took longer
/// would look hung on tokio too.
const TIME_MARGIN: u64 = 100;
const SHRINK_TIME: Duration = Duration::from_secs(30);
/// When the first schedule fails, this many others are tried for a pass, for no longer than this.
const TRIES_FOR_A_PASS: usize = 100;
const TIME_TO_FIND_A_PASS: Duration = Duration::from_secs(5);
/// A livelock gets less time, as each of its runs is long and a real run follows.
const TIME_FOR_HANGS: Duration = Duration::from_millis(500);
/// A livelock of more steps than this is too slow to replay once more.
const LONG_HANG: usize = 20_000;
const UNUSED_FOLDER: &str =
    "the test changed nothing in `Boot::dir`, so a power cut had nothing to lose";
const STALE_TOKEN: &str = "the program has changed, so this run was not the token's schedule and \
    does not show that the bug is gone; search again. Another path for `TMPDIR` can have the same effect";
const TRY_MULTI_THREAD: &str = "some tests use tokio's current-thread runtime, whose tasks keep \
    their order; if this code runs on a multi-thread runtime in production, try `--multi-thread`";

/// When a search is to pause, unless it is over by then. Its first schedule runs in any case.
#[derive(Clone, Copy)]
pub enum Until {
    FirstSchedule,
    /// A schedule that lasts much beyond `end` is cut short.
    Time {
        pause: Instant,
        end: Instant,
    },
    End,
}

impl Until {
    pub fn end_at(deadline: Option<Instant>) -> Self {
        deadline.map_or(Self::End, |end| Self::Time { pause: end, end })
    }
}

pub struct Schedules<'a> {
    settings: &'a Settings,
    records: Records<'a>,
    options: Options,
    state: State,
    plans: Plans,
    tried: Tried,
    summary: Summary,
    /// The plan of the first schedule, once it has been run, and its virtual time.
    first: Option<(Plan, Duration)>,
    /// Whether some deviation of the latest replay met nothing to act on.
    is_token_stale: bool,
}

enum State {
    Open,
    /// With whether it is the first schedule that has failed, and when the search began.
    Failed(Box<Record>, bool, Instant),
    Over(Finding),
}

/// The portfolio, as a search that may pause draws from it.
struct Plans {
    portfolio: ProcessPortfolio,
    count: usize,
}

struct Turn<'a> {
    plans: &'a mut Plans,
    until: Until,
    is_exhausted: &'a dyn Fn(Gaps) -> bool,
    has_paused: bool,
}

impl Source for Turn<'_> {
    fn next(&mut self) -> Option<(Method, u64)> {
        if self.plans.count > 0 {
            let portfolio = &self.plans.portfolio;
            if !portfolio.has_untried_points() && (self.is_exhausted)(portfolio.gaps()) {
                return None;
            }
            self.has_paused = match self.until {
                Until::FirstSchedule => true,
                Until::Time { pause, .. } => Instant::now() >= pause,
                Until::End => false,
            };
        }
        self.plans.count += usize::from(!self.has_paused);
        (!self.has_paused).then(|| self.plans.portfolio.next_run())
    }

    fn learn(&mut self, record: &Record) {
        self.plans.portfolio.learn(record);
    }

    fn first_number(&self) -> usize {
        self.plans.count
    }
}

fn options_of(hash: u32, settings: &Settings, preempts: bool, date: u64) -> Options {
    Options {
        seed: settings.seed(),
        schedules: Some(settings.limits().0.unwrap_or(usize::MAX)),
        token: settings.replay.clone(),
        shard: settings
            .shard_of_schedules()
            .map_or((0, 1), |it| (it.number - 1, it.count)),
        shrink_time: SHRINK_TIME,
        rules: Rules {
            jitter: settings.jitter.unwrap_or_default(),
            process: Some(ProcessRules {
                multi_thread: settings.multi_thread,
                preempts,
                is_paced: true,
                hurries: true,
                keeps_workers: true,
                has_descriptors: true,
                is_weak: settings.weak_memory,
                date,
                faults: settings.faults.unwrap_or_default(),
                ..ProcessRules::default()
            }),
            ..Rules::default()
        },
        identity: Some(Identity {
            hash,
            command: String::new(),
        }),
        ..Options::default()
    }
}

impl<'a> Schedules<'a> {
    /// For the test whose name has this hash.
    pub fn new(hash: u32, settings: &'a Settings, preempts: bool, forks: Forks<'a>) -> Self {
        let records = Records::new(forks, settings.replay.is_some());
        let options = options_of(hash, settings, preempts, records.date);
        let portfolio = ProcessPortfolio::new(options.seed);
        Self {
            settings,
            records,
            state: State::Open,
            plans: Plans {
                portfolio,
                count: 0,
            },
            tried: Tried::default(),
            summary: Summary::of_search(&options.rules),
            options,
            first: None,
            is_token_stale: false,
        }
    }

    pub fn forks(&mut self) -> &mut Forks<'a> {
        &mut self.records.forks
    }

    pub fn promise(&self) -> Option<f64> {
        let portfolio = &self.plans.portfolio;
        let promise = || {
            self.tried
                .promise(portfolio.gaps(), portfolio.untried_faults())
        };
        matches!(self.state, State::Open).then(promise)
    }

    /// Whether it has passed so far, with no options or disk of its own and no need of a real run.
    pub fn can_join_others(&self) -> bool {
        let seen = &self.records.seen;
        matches!(self.state, State::Open | State::Over(Finding::Passed))
            && seen.native.is_none()
            && seen.unreached.is_none()
            && !seen.has_disk
    }

    pub fn failure(&self) -> Option<usize> {
        matches!(self.state, State::Failed(..)).then_some(self.plans.count)
    }

    /// `progress` is told how many schedules have run.
    pub fn advance(&mut self, until: Until, progress: &dyn Fn(usize)) {
        if !matches!(self.state, State::Open) {
            return;
        } else if self.settings.replay.is_some() {
            self.state = State::Over(self.replay());
            return progress(1);
        }
        let began = Instant::now();
        let first = self.first.is_none().then(|| self.run_first());
        if let Some(finding) = first.as_ref().and_then(outside_simulation) {
            self.state = State::Over(finding);
            return;
        }
        if let Until::Time { end, .. } = until {
            self.records.forks.deadline = Some(end);
        }
        let (mut first, mut has_failed) = (first, false);
        let (mut is_first, tried) = (first.is_some(), RefCell::new(&mut self.tried));
        let mut run = |plan: Plan| {
            let aim = Aim::of(&plan.method);
            let record = match first.take() {
                Some(first) => first,
                // The same schedule is made again, with time passing under its spin.
                None if has_failed && is_first => self.records.of(plan, Purpose::Shown),
                None if has_failed => self.records.of(plan, Purpose::Repeat),
                None => {
                    is_first = false;
                    self.records.of_schedule(plan, Purpose::Search)
                }
            };
            has_failed = record.cause.is_some();
            if !record.is_void() {
                tried.borrow_mut().note(&record, aim);
            }
            record
        };
        let (settings, has_budget) = (self.settings, self.settings.budget.is_some());
        let mut turn = Turn {
            plans: &mut self.plans,
            until,
            is_exhausted: &|gaps| {
                settings.schedules.is_none() && tried.borrow().is_exhausted(gaps, has_budget)
            },
            has_paused: false,
        };
        let mut check = Check::new(&self.options, &mut run);
        let failed = check.search(&mut turn, &mut self.summary, progress);
        self.options.rules = check.rules();
        self.records.forks.deadline = None;
        self.state = match failed {
            Some(record) => State::Failed(record.into(), is_first, began),
            None if turn.has_paused => State::Open,
            None => State::Over(Finding::Passed),
        };
    }

    /// Runs the first schedule, and fits the rules of the others to it.
    fn run_first(&mut self) -> Record {
        let (method, seed) = ProcessPortfolio::new(self.options.seed).next_run();
        let plan = Plan::new(method, self.options.rules, seed);
        let mut first = self.records.of_schedule(plan.clone(), Purpose::Shown);
        self.first = Some((plan, first.elapsed));
        self.records.seen.adjust(&mut self.options.rules);
        if self.records.seen.native.is_none() && first.cause.is_none() {
            set_limits(&mut self.options.rules, &first);
        }
        self.tried.spared_faults = spare_scaffolding(&mut self.options.rules, &mut first);
        first
    }

    /// Ends the search. If it `leaves_files` and has passed, its last run is one that passed.
    pub fn conclude(&mut self, leaves_files: bool) -> Searched {
        let (mut first_plan, first_time) = self.first.take().unzip();
        first_plan
            .iter_mut()
            .for_each(|it| it.rules = self.options.rules);
        let finding = match (mem::replace(&mut self.state, State::Open), first_plan) {
            (State::Failed(failed, is_first, began), Some(first_plan)) => {
                if is_first && self.may_blame_simulation(&failed, began) {
                    Finding::FailedAlways(self.explain(*failed))
                } else if !is_first && self.fails_again(first_plan, &failed) {
                    Finding::Unrepeatable
                } else {
                    Finding::Failed(self.explain(*failed))
                }
            }
            (State::Open | State::Over(Finding::Passed), Some(first_plan)) => {
                if leaves_files && self.records.forks.lacks_files_of_a_pass() {
                    self.records.of(first_plan, Purpose::Repeat);
                }
                Finding::Passed
            }
            (State::Over(finding), _) => finding,
            (_, None) => Finding::Stopped,
        };
        let seen = mem::take(&mut self.records.seen);
        let is_replay = self.settings.replay.is_some();
        let schedules = if is_replay {
            1
        } else {
            self.summary.schedules()
        };
        let mut verdict = Verdict::new(Outcome::Passed, schedules as u64);
        verdict.cut_short = seen.cut_short as u64;
        verdict.faults = self.faults(&finding, &seen);
        if matches!(finding, Finding::Passed) {
            let (gaps, tests) = (
                self.plans.portfolio.gaps(),
                self.records.forks.test.members.len(),
            );
            verdict.coverage = (!is_replay).then(|| self.tried.coverage(gaps, tests));
            verdict.warnings = self.warnings(&seen, schedules);
            (verdict.advice).extend(seen.met_current_thread.then(|| TRY_MULTI_THREAD.into()));
        }
        Searched {
            finding: if seen.is_stopped {
                Finding::Stopped
            } else {
                finding
            },
            verdict,
            first_time: first_time.unwrap_or_default(),
            unreached: seen.unreached.filter(|_| !is_replay),
            failed_test: seen.failed_test,
        }
    }

    /// `None` if no fault was allowed, or a replay has had none.
    fn faults(&mut self, finding: &Finding, seen: &Seen) -> Option<Faults> {
        let record = match finding {
            Finding::Failed(failure) => record_of(failure),
            _ => None,
        };
        let described = record.map(|it| faults::describe(it, &mut self.records.sources));
        let (met, cause) = described.unwrap_or_default();
        let has_searched =
            self.settings.allowed_faults().is_some() && self.settings.replay.is_none();
        (has_searched || !met.is_empty()).then(|| Faults {
            tried: self.tried.faults.max(met.len()) as u64,
            told: seen.told as u64,
            untried: self.plans.portfolio.untried_faults() as u64,
            spared: self.tried.spared_faults,
            met,
            cause,
        })
    }

    /// For a search that has passed.
    fn warnings(&self, seen: &Seen, schedules: usize) -> Vec<String> {
        let left_out = |why| format!("some schedules were left out, in which {why}");
        let outlasted = |time: Duration| {
            let hours = time.as_secs() / 3600;
            format!("a schedule took {hours} h, far more than the first; a timeout may hide a hang")
        };
        let was_kept = |file| {
            format!(
                "{file} was changed in a way that the search cannot follow, so no power cut lost that change, or those before it"
            )
        };
        let is_empty = schedules == 0 && self.options.shard.1 > 1;
        let warnings = [
            seen.lost_panic.clone(),
            seen.discarded.as_ref().map(left_out),
            seen.longest.map(outlasted),
            seen.unseen_change.as_ref().map(was_kept),
            self.tried
                .has_nothing_to_cut()
                .then(|| UNUSED_FOLDER.to_owned()),
            self.is_token_stale.then(|| STALE_TOKEN.to_owned()),
            is_empty.then(|| "this shard has none of its schedules".to_owned()),
        ];
        warnings.into_iter().flatten().collect()
    }

    /// Whether no schedule can be found that passes, though the first has failed.
    fn may_blame_simulation(&mut self, first: &Record, began: Instant) -> bool {
        let process = first.process.as_deref();
        match &first.cause {
            // No real run can show that there is none.
            Some(Cause::DataRace(_)) => false,
            // With no other thread to wait for, the step would take as long for real.
            Some(Cause::Death(_, Death::Stuck(_))) => process.is_some_and(|it| it.threads > 1),
            Some(cause) if cause.is_overrun() => true,
            Some(Cause::Livelock(_)) => !self.passes_otherwise(first, began + TIME_FOR_HANGS),
            // Each of them has passed in the simulation, and a few real runs may miss a flake.
            _ if self.records.forks.test.members.len() > 1 => false,
            _ => !self.passes_otherwise(first, began + TIME_TO_FIND_A_PASS),
        }
    }

    fn passes_otherwise(&mut self, first: &Record, deadline: Instant) -> bool {
        let mut portfolio = ProcessPortfolio::new(self.options.seed);
        portfolio.next_run();
        portfolio.learn(first);
        portfolio.forget_faults();
        let allowed = self.options.schedules.unwrap_or(usize::MAX);
        let others = self.tried.worth_running().min(allowed) - 1;
        for _ in (0..others.min(TRIES_FOR_A_PASS)).take_while(|_| Instant::now() < deadline) {
            let (method, seed) = portfolio.next_run();
            let mut plan = Plan::new(method, self.options.rules, seed);
            // A test that is told of a fault passes, however it would have ended.
            plan.rules.process.get_or_insert_default().faults = FaultClasses::default();
            let record = self.records.of(plan, Purpose::Search);
            if record.cause.is_none() && !record.is_void() {
                return true;
            } else if record.is_stopped() {
                break;
            }
            portfolio.learn(&record);
        }
        false
    }

    /// Whether the first schedule, which has passed, can be made to fail like a later one with no
    /// change of order: by what the runs have left behind, or by what the search allocates.
    fn fails_again(&mut self, mut plan: Plan, later: &Record) -> bool {
        plan.rules.process.get_or_insert_default().wastes_memory = true;
        if !self
            .records
            .of(plan.clone(), Purpose::Repeat)
            .fails_like(later)
        {
            return false;
        }
        plan.traced_steps = Some(BTreeSet::new());
        self.records.prints_panics = true;
        self.records.of(plan, Purpose::Shown);
        true
    }

    /// Shrinks a failure, and replays its token as another command would.
    fn explain(&mut self, failed: Record) -> Failure {
        // The token is made from these rules.
        self.records.seen.adjust(&mut self.options.rules);
        // A long hang is not replayed again, so what it prints comes from the report's own run.
        let is_long =
            failed.counted_steps() > LONG_HANG && matches!(failed.cause, Some(Cause::Livelock(_)));
        let mut run = |plan: Plan| match is_long && plan.traced_steps.is_some() {
            true => self.records.of(plan, Purpose::Shown),
            false => self.records.of(plan, Purpose::Repeat),
        };
        let mut failure =
            Check::new(&self.options, &mut run).explain(failed, self.summary.schedules());
        if is_long {
            return failure;
        }
        if let Err(error) = self.records.forks.end_server(false) {
            self.records.forks.error = Some(error.into());
        }
        // The record of a process that dies ends before its last panics.
        self.records.prints_panics = failure.kind() == FailureKind::Crash;
        self.options.token = Some(failure.token().to_owned());
        match self.replay() {
            Finding::Failed(replay) => compare_with_replay(&mut failure, Some(replay)),
            _ => compare_with_replay(&mut failure, None),
        }
        failure
    }

    fn replay(&mut self) -> Finding {
        let mut outside = None;
        let mut run = |plan: Plan| {
            let asked = match &plan.method {
                Method::Replay(deviations) => deviations.len(),
                _ => 0,
            };
            // A release that simulated no descriptors may have polled its sockets in another order.
            let predates = plan.rules.process.is_some_and(|it| !it.has_descriptors);
            let record = self.records.of(plan, Purpose::Shown);
            self.is_token_stale =
                record.deviations.len() < asked || predates && record.used_network;
            outside = outside_simulation(&record).filter(|_| record.is_void());
            record
        };
        match check(&self.options, &mut run) {
            Ok(_) => outside.unwrap_or(Finding::Passed),
            Err(failure) => Finding::Failed(failure),
        }
    }
}

/// Scales the limits of later schedules to the first, which has passed.
fn set_limits(rules: &mut Rules, first: &Record) {
    rules.max_steps = rules.max_steps.max(first.counted_steps() * STEP_MARGIN);
    let margin = Duration::from_secs(first.elapsed.as_secs() * TIME_MARGIN);
    rules.process.get_or_insert_default().horizon = Some(ProcessRules::HORIZON + margin);
}

/// Where the code under test makes calls of a class itself, the test's own only serve that code. Few
/// mock servers ride out a failed `accept`, and their failures would hide all others. Gives how many
/// faults are left out.
fn spare_scaffolding(rules: &mut Rules, first: &mut Record) -> u64 {
    let points = &mut first.process.get_or_insert_default().fault_points;
    let under_test = &mut rules.process.get_or_insert_default().under_test;
    let of_code = points
        .iter()
        .filter(|it| it.caller == Caller::CodeUnderTest);
    under_test.extend(of_code.filter_map(|it| it.question.topic.class()));
    let spared = points.extract_if(.., |it| {
        it.caller.is_scaffolding(it.question.topic, *under_test)
    });
    spared.map(|it| u64::from(it.faults)).sum()
}

/// Why a test cannot be searched, going by its first schedule.
fn outside_simulation(first: &Record) -> Option<Finding> {
    let process = first.process.as_ref()?;
    Some(match (&process.exit, &process.unreached) {
        (Some(Exit::Unsimulated(why)), _) => Finding::Unsimulated(why.clone()),
        (Some(Exit::Stopped), _) => Finding::Stopped,
        (Some(Exit::OwnSearch | Exit::Native(_)), _) => Finding::OwnSearch,
        (None, Some(target)) if first.cause.is_some() => Finding::Unsimulated(format!(
            "it could not reach {target}, where nothing simulated listens"
        )),
        (None, _) => return None,
    })
}
