//! How a test is searched. Each setting comes from the first of these that has it: the command
//! line, a `RUNQ_*` variable, `[package.metadata.runq]`, and `[workspace.metadata.runq]`.

use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use runq_exec_search::variables::{Invalid, Seed, Variables, count, number, seed, time};
use serde_json::Value;

const KEYS: &str = "schedules, max-time, seed, multi-thread, no-preempt, no-swap, jitter, watchdog, \
    timeout, once and real";

const DEFAULT_SCHEDULES: usize = 1000;
const DEFAULT_TIME: Duration = Duration::from_secs(5);

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Search")]
pub struct Settings {
    /// Run at most N schedules of each test [default: 1000 or 5s, whichever is first]
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "real")]
    pub schedules: Option<usize>,
    /// Search each test for at most this long, such as 30s or 5m
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "real")]
    pub max_time: Option<Duration>,
    /// The seed of the search: a number, or `random` [default: 0]
    #[arg(long, value_name = "N", value_parser = seed, conflicts_with = "real")]
    pub seed: Option<Seed>,
    /// Run only the schedule that a failure's token names, and print the test's output
    #[arg(long, value_name = "TOKEN", conflicts_with_all = ["real", "shard"])]
    pub replay: Option<String>,
    /// Treat every tokio runtime as multi-thread
    #[arg(long, conflicts_with = "real")]
    pub multi_thread: bool,
    /// Switch only where a task or thread blocks or a poll returns, and instrument nothing
    #[arg(long, conflicts_with = "real")]
    pub no_preempt: bool,
    /// Keep the project's own tokio, and search its runtime as plain threads
    #[arg(long)]
    pub no_swap: bool,
    /// Let a ready task or bytes in flight be up to this late, such as 10ms
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "real")]
    pub jitter: Option<Duration>,
    /// Fail a poll or thread that takes this much processor time without a break
    #[arg(long, value_name = "TIME", value_parser = nonzero_time, conflicts_with = "real")]
    pub watchdog: Option<Duration>,
    /// Fail a real run that lasts longer than this
    #[arg(long, value_name = "TIME", value_parser = nonzero_time)]
    pub timeout: Option<Duration>,
    /// Run part K of a search that N machines share, counting from 1
    #[arg(long, value_name = "K/N", conflicts_with = "real")]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy)]
pub struct Shard {
    /// From 1 to `count`.
    pub number: usize,
    pub count: usize,
}

/// What a package's metadata says, over its workspace's.
#[derive(Clone, Default)]
pub struct Defaults {
    pub settings: Settings,
    /// The tests that run in schedule 1 only.
    pub once: Vec<String>,
    /// The tests that run only for real.
    pub real: Vec<String>,
}

impl Settings {
    pub fn from_variables(get: impl Fn(&str) -> Option<OsString>) -> Result<Self> {
        let refuse = |Invalid {
                          name,
                          text,
                          expected,
                      }| {
            anyhow!(expected).context(format!("invalid value {text:?} for {name}"))
        };
        let variables = Variables(&get);
        Ok(Self {
            schedules: variables.schedules().map_err(refuse)?,
            max_time: variables.max_time().map_err(refuse)?,
            seed: variables.seed().map_err(refuse)?,
            replay: variables.replay(),
            ..Self::default()
        })
    }

    /// Fills each gap from `other`.
    pub fn or(&self, other: &Self) -> Self {
        Self {
            schedules: self.schedules.or(other.schedules),
            max_time: self.max_time.or(other.max_time),
            seed: self.seed.or(other.seed),
            replay: self.replay.clone().or_else(|| other.replay.clone()),
            multi_thread: self.multi_thread || other.multi_thread,
            no_preempt: self.no_preempt || other.no_preempt,
            no_swap: self.no_swap || other.no_swap,
            jitter: self.jitter.or(other.jitter),
            watchdog: self.watchdog.or(other.watchdog),
            timeout: self.timeout.or(other.timeout),
            shard: self.shard.or(other.shard),
        }
    }

    /// The most schedules and the most time for one test. At least one of them is set.
    pub fn limits(&self) -> (Option<usize>, Option<Duration>) {
        match (self.schedules, self.max_time) {
            (None, None) => (Some(DEFAULT_SCHEDULES), Some(DEFAULT_TIME)),
            given => given,
        }
    }

    pub fn seed(&self) -> u64 {
        self.seed.map_or(0, |seed| seed.value)
    }

    /// The options that decide which schedules there are, which a replay must be given again.
    pub fn options_of_replay(&self) -> Vec<String> {
        let options = [
            self.multi_thread.then(|| "--multi-thread".to_owned()),
            self.no_preempt.then(|| "--no-preempt".to_owned()),
            self.no_swap.then(|| "--no-swap".to_owned()),
            self.jitter
                .map(|it| format!("--jitter={it:?}").replace('µ', "u")),
            self.watchdog
                .map(|it| format!("--watchdog={it:?}").replace('µ', "u")),
        ];
        options.into_iter().flatten().collect()
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.replay.is_some() {
            return write!(out, "in the token's schedule");
        }
        let (schedules, time) = self.limits();
        let schedules = schedules.map(|it| crate::shell::counted(it as u64, "schedule"));
        let limits = schedules
            .into_iter()
            .chain(time.map(|it| format!("{it:?}")));
        let limits = Vec::from_iter(limits).join(" or ");
        write!(out, "for up to {limits} each, with --seed={}", self.seed())?;
        if let Some(Shard { number, count }) = self.shard {
            write!(out, " --shard={number}/{count}")?;
        }
        let options = self.options_of_replay();
        options.iter().try_for_each(|it| write!(out, " {it}"))
    }
}

impl Defaults {
    /// Lays the table `runq` of `metadata` over these defaults. `scope` names it in an error.
    pub fn with(mut self, metadata: &Value, scope: &str) -> Result<Self> {
        let Some(table) = metadata.get("runq") else {
            return Ok(self);
        };
        let table = table.as_object();
        for (key, value) in table.with_context(|| format!("{scope} must be a table"))? {
            let is_known = self.set(key, value);
            if !is_known.with_context(|| format!("invalid value {value} for `{key}` in {scope}"))? {
                bail!("unknown key `{key}` in {scope}\nThe keys are {KEYS}.");
            }
        }
        Ok(self)
    }

    /// Returns whether there is such a key.
    fn set(&mut self, key: &str, value: &Value) -> Result<bool> {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        let switch = || value.as_bool().context("expected true or false");
        let names = || {
            let names = serde_json::from_value::<Vec<String>>(value.clone());
            names.map_err(|_| anyhow!("expected a list of test names"))
        };
        match key {
            "schedules" => self.settings.schedules = Some(count(&text)?),
            "max-time" => self.settings.max_time = Some(time(&text)?),
            "seed" => self.settings.seed = Some(seed(&text)?),
            "multi-thread" => self.settings.multi_thread = switch()?,
            "no-preempt" => self.settings.no_preempt = switch()?,
            "no-swap" => self.settings.no_swap = switch()?,
            "jitter" => self.settings.jitter = Some(time(&text)?),
            "watchdog" => self.settings.watchdog = Some(nonzero_time(&text)?),
            "timeout" => self.settings.timeout = Some(nonzero_time(&text)?),
            "once" => self.once.extend(names()?),
            "real" => self.real.extend(names()?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Whether an entry of `once` or `real` names a test. A `*` at its end stands for any text.
pub fn names(entry: &str, test: &str) -> bool {
    let prefix = entry.strip_suffix('*');
    prefix.map_or(entry == test, |prefix| test.starts_with(prefix))
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('/').map(|(k, n)| (number(k), number(n)));
        match parts {
            Some((Some(number @ 1..), Some(count))) if number <= count => {
                Ok(Self { number, count })
            }
            _ => bail!("expected K/N with K from 1 to N, such as `2/4`"),
        }
    }
}

fn nonzero_time(text: &str) -> Result<Duration> {
    let time = Some(time(text)?).filter(|time| !time.is_zero());
    time.context("expected a time above zero")
}
