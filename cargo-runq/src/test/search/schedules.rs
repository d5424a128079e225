//! The search of a test whose runs are whole processes, as `cargo runq test` makes them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use runq_exec_search::model::{
    Cause, Death, Exit, FailureKind, Identity, Method, Plan, ProcessRules, Record, Rules, SeedUse,
};
use runq_exec_search::report::{Failure, compare_with_replay};
use runq_exec_search::search::{Check, Options, Source, Summary, check};

use super::forks::{Forks, Purpose};
use super::portfolio::ProcessPortfolio;
use super::records::{Records, end_of_search};
use super::verdict::{Finding, Searched};
use crate::settings::Settings;
use crate::test::outcome::{Outcome, Verdict};

/// A later schedule may take this many times the steps of the first, however many that is.
const STEP_MARGIN: usize = 10;
/// The horizon grows by this many times the first schedule's virtual time. A test that took longer
/// would look hung on tokio too.
const TIME_MARGIN: u64 = 100;
const SHRINK_TIME: Duration = Duration::from_secs(30);
/// The schedules of a test in which only the order of a hash map can vary.
const HASH_ORDERS: usize = 5;
/// When the first schedule fails, this many others are tried for a pass, for no longer than this.
const TRIES_FOR_A_PASS: usize = 100;
const TIME_TO_FIND_A_PASS: Duration = Duration::from_secs(5);
/// A livelock gets less time, as each of its runs is long and a real run follows.
const TIME_FOR_HANGS: Duration = Duration::from_millis(500);
/// A livelock of more steps than this is too slow to replay once more.
const LONG_HANG: usize = 20_000;
const STALE_TOKEN: &str = "the program has changed, so this run was not the token's schedule and \
    does not show that the bug is gone; search again";
const TRY_MULTI_THREAD: &str = "some tests use tokio's current-thread runtime, whose tasks keep \
    their order; if this code runs on a multi-thread runtime in production, try `--multi-thread`";

/// Searches or replays the test whose name has this hash. `progress` is told how many schedules have
/// run.
pub fn search(
    hash: u32,
    settings: &Settings,
    preempts: bool,
    forks: &mut Forks<'_>,
    progress: &dyn Fn(usize),
) -> Searched {
    let is_replay = settings.replay.is_some();
    let records = Records::new(forks, is_replay);
    let mut search = Search {
        options: options_of(hash, settings, preempts, records.date),
        records,
        schedules: 1,
        first_time: Duration::ZERO,
        is_token_stale: false,
    };
    let finding = match is_replay {
        true => search.replay(),
        false => search.explore(settings.schedules.is_none(), progress),
    };
    let (seen, has_passed) = (search.records.seen, matches!(finding, Finding::Passed));
    let left_out = |why| format!("some schedules were left out, in which {why}");
    let outlasted = |time: Duration| {
        let hours = time.as_secs() / 3600;
        format!("a schedule took {hours} h, far more than the first; a timeout may hide a hang")
    };
    let is_empty = search.schedules == 0 && search.options.shard.1 > 1;
    let warnings = [
        seen.lost_panic,
        seen.discarded.map(left_out),
        seen.longest.map(outlasted),
        search.is_token_stale.then(|| STALE_TOKEN.to_owned()),
        is_empty.then(|| "this shard has none of its schedules".to_owned()),
    ];
    let mut verdict = Verdict::new(Outcome::Passed, search.schedules as u64);
    verdict.cut_short = seen.cut_short as u64;
    if has_passed {
        verdict.warnings.extend(warnings.into_iter().flatten());
        (verdict.advice).extend(seen.met_current_thread.then(|| TRY_MULTI_THREAD.into()));
    }
    Searched {
        finding: if seen.is_stopped {
            Finding::Stopped
        } else {
            finding
        },
        verdict,
        first_time: search.first_time,
        unreached: seen.unreached.filter(|_| !is_replay),
    }
}

fn options_of(hash: u32, settings: &Settings, preempts: bool, date: u64) -> Options {
    Options {
        seed: settings.seed(),
        schedules: Some(settings.limits().0.unwrap_or(usize::MAX)),
        token: settings.replay.clone(),
        shard: (settings.shard).map_or((0, 1), |it| (it.number - 1, it.count)),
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
                date,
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

struct Search<'a, 'test> {
    records: Records<'a, 'test>,
    options: Options,
    schedules: usize,
    first_time: Duration,
    /// Whether some deviation of the latest replay met nothing to act on.
    is_token_stale: bool,
}

impl Search<'_, '_> {
    /// If it `may_stop_early`, few schedules are run when little in the test could go otherwise.
    fn explore(&mut self, may_stop_early: bool, progress: &dyn Fn(usize)) -> Finding {
        let (method, seed) = ProcessPortfolio::new(self.options.seed).next_run();
        let mut first_plan = Plan::new(method, self.options.rules, seed);
        let began = Instant::now();
        let first = self.records.of_schedule(first_plan.clone(), Purpose::Shown);
        self.first_time = first.elapsed;
        if let Some(finding) = outside_simulation(&first) {
            return finding;
        }
        self.records.seen.adjust(&mut self.options.rules);
        if self.records.seen.native.is_none() && first.cause.is_none() {
            set_limits(&mut self.options.rules, &first);
        }
        let Some((failed, is_first)) = self.find_failure(first, may_stop_early, progress) else {
            if self.records.forks.lacks_files_of_a_pass() {
                first_plan.rules = self.options.rules;
                self.records.of(first_plan, Purpose::Repeat);
            }
            return Finding::Passed;
        };
        if is_first && self.may_blame_simulation(&failed, began) {
            return Finding::FailedAlways(self.explain(failed));
        } else if !is_first && self.fails_again(first_plan, &failed) {
            return Finding::Unrepeatable;
        }
        Finding::Failed(self.explain(failed))
    }

    /// Goes through the schedules, of which `first` has been run. Says whether that is what failed.
    fn find_failure(
        &mut self,
        first: Record,
        may_stop_early: bool,
        progress: &dyn Fn(usize),
    ) -> Option<(Record, bool)> {
        let (mut first, mut made, mut has_failed) = (Some(first), 0, false);
        let mut enough = if may_stop_early { 1 } else { usize::MAX };
        let mut run = |plan: Plan| {
            let record = match first.take() {
                Some(first) => first,
                // The same schedule is made again, with time passing under its spin.
                None if has_failed && made == 1 => self.records.of(plan, Purpose::Shown),
                None if has_failed => self.records.of(plan, Purpose::Repeat),
                None if made >= enough => return end_of_search(),
                None => self.records.of_schedule(plan, Purpose::Search),
            };
            made += usize::from(!has_failed);
            has_failed = record.cause.is_some();
            enough = enough.max(schedules_worth_running(&record));
            record
        };
        let mut summary = Summary::of_search(&self.options.rules);
        let mut check = Check::new(&self.options, &mut run);
        let portfolio = &mut ProcessPortfolio::new(self.options.seed);
        let failed = check.search(portfolio, &mut summary, progress);
        self.options.rules = check.rules();
        self.schedules = summary.schedules();
        failed.map(|record| (record, made == 1))
    }

    /// Whether no schedule can be found that passes, though the first has failed.
    fn may_blame_simulation(&mut self, first: &Record, began: Instant) -> bool {
        let process = first.process.as_deref();
        match &first.cause {
            // With no other thread to wait for, the step would take as long for real.
            Some(Cause::Death(_, Death::Stuck(_))) => process.is_some_and(|it| it.threads > 1),
            Some(cause) if cause.is_overrun() => true,
            Some(Cause::Livelock(_)) => !self.passes_otherwise(first, began + TIME_FOR_HANGS),
            _ => !self.passes_otherwise(first, began + TIME_TO_FIND_A_PASS),
        }
    }

    fn passes_otherwise(&mut self, first: &Record, deadline: Instant) -> bool {
        let mut portfolio = ProcessPortfolio::new(self.options.seed);
        portfolio.next_run();
        portfolio.learn(first);
        let allowed = self.options.schedules.unwrap_or(usize::MAX);
        let others = schedules_worth_running(first).min(allowed) - 1;
        for _ in (0..others.min(TRIES_FOR_A_PASS)).take_while(|_| Instant::now() < deadline) {
            let (method, seed) = portfolio.next_run();
            let record =
                (self.records).of(Plan::new(method, self.options.rules, seed), Purpose::Search);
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
        plan.rules = self.options.rules;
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
        let mut failure = Check::new(&self.options, &mut run).explain(failed, self.schedules);
        if is_long {
            return failure;
        }
        self.records.forks.start_afresh();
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

/// How many schedules can differ in a way that matters, going by one of them.
fn schedules_worth_running(record: &Record) -> usize {
    let Some(process) = record.process.as_deref() else {
        return usize::MAX;
    };
    let has_orders =
        record.choice_points > 0 || !process.contested.is_empty() || process.threads > 1;
    match process.seed_use {
        SeedUse::None if !has_orders => 1,
        SeedUse::HashOrder if !has_orders => HASH_ORDERS,
        _ => usize::MAX,
    }
}
