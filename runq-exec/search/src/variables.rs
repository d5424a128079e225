//! The variables that override the options of `#[runq_exec::test]`.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use super::model::token::Token;

/// The variables that a `fixed` test does not read.
pub struct Overrides {
    pub schedules: Option<usize>,
    pub seed: Option<Seed>,
    pub max_time: Option<Duration>,
}

pub enum Seed {
    Given(u64),
    /// One for the whole process, so that one number repeats every test in it.
    Drawn(u64),
}

impl Overrides {
    pub fn read() -> Result<Self, String> {
        let count = |text: &str| number(text).filter(|&count| count > 0);
        Ok(Self {
            schedules: read("RUNQ_SCHEDULES", count, "a whole number from 1 up")?,
            seed: read("RUNQ_SEED", seed, "`random` or a whole number below 2^64")?,
            max_time: read(
                "RUNQ_MAX_TIME",
                time,
                "a time such as `500ms`, `30s`, `5m` or `1h`",
            )?,
        })
    }
}

pub fn replay() -> Result<Option<Token>, String> {
    let token = value("RUNQ_REPLAY").map(|text| Token::parse(&text));
    token
        .transpose()
        .map_err(|why| format!("RUNQ_REPLAY={why}"))
}

/// `None` if it is unset or blank.
fn value(name: &str) -> Option<String> {
    let text = env::var_os(name)?.to_string_lossy().into_owned();
    Some(text).filter(|text| !text.trim().is_empty())
}

fn read<T>(name: &str, parse: fn(&str) -> Option<T>, expected: &str) -> Result<Option<T>, String> {
    let parse = |text: String| {
        let parsed = parse(&text.trim().to_ascii_lowercase());
        parsed.ok_or_else(|| format!("{name}={text:?} is not {expected}"))
    };
    value(name).map(parse).transpose()
}

/// Takes `10_000` too, as the attribute does.
fn number<N: FromStr>(text: &str) -> Option<N> {
    text.replace('_', "").parse().ok()
}

fn seed(text: &str) -> Option<Seed> {
    // Half the bits keep it short to type, and tokens short too.
    static DRAWN: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()) >> 32);
    match text {
        "random" => Some(Seed::Drawn(*DRAWN)),
        _ => number(text).map(Seed::Given),
    }
}

fn time(text: &str) -> Option<Duration> {
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let seconds_each = match unit {
        "ms" => 0.001,
        "" | "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        _ => return None,
    };
    Duration::try_from_secs_f64(number::<f64>(amount.trim_end())? * seconds_each).ok()
}
