//! The `RUNQ_*` variables, which both `#[runq_exec::test]` and `cargo runq` read. The command's
//! options and metadata write their numbers, seeds and times in the same way.

use std::error::Error;
use std::ffi::OsString;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

const SCHEDULES: &str = "RUNQ_SCHEDULES";
const SEED: &str = "RUNQ_SEED";
const MAX_TIME: &str = "RUNQ_MAX_TIME";
const REPLAY: &str = "RUNQ_REPLAY";
pub const NAMES: [&str; 4] = [SCHEDULES, SEED, MAX_TIME, REPLAY];

/// Looks a variable up. One that is blank counts as unset.
#[derive(Clone, Copy)]
pub struct Variables<'a>(pub &'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    pub fn schedules(self) -> Result<Option<usize>, Invalid> {
        self.parse(SCHEDULES, count)
    }

    pub fn seed(self) -> Result<Option<Seed>, Invalid> {
        self.parse(SEED, seed)
    }

    pub fn max_time(self) -> Result<Option<Duration>, Invalid> {
        self.parse(MAX_TIME, time)
    }

    /// The text of a token.
    pub fn replay(self) -> Option<String> {
        self.text(REPLAY)
    }

    fn text(self, name: &str) -> Option<String> {
        let text = self.0(name)?.to_string_lossy().into_owned();
        Some(text).filter(|text| !text.trim().is_empty())
    }

    fn parse<T>(
        self,
        name: &'static str,
        parse: fn(&str) -> Result<T, Expected>,
    ) -> Result<Option<T>, Invalid> {
        let Some(text) = self.text(name) else {
            return Ok(None);
        };
        let parsed = parse(&text).map_err(|expected| Invalid {
            name,
            text,
            expected,
        });
        parsed.map(Some)
    }
}

/// A variable whose value means nothing.
pub struct Invalid {
    pub name: &'static str,
    pub text: String,
    pub expected: Expected,
}

/// What a value should have been.
#[derive(Debug)]
pub struct Expected(pub &'static str);

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected {}", self.0)
    }
}

impl Error for Expected {}

#[derive(Clone, Copy)]
pub struct Seed {
    pub value: u64,
    pub is_random: bool,
}

/// Takes `10_000` too, as the attribute does.
pub fn number<N: FromStr>(text: &str) -> Option<N> {
    text.trim().replace('_', "").parse().ok()
}

pub fn count(text: &str) -> Result<usize, Expected> {
    let count = number(text).filter(|&count| count > 0);
    count.ok_or(Expected("a whole number from 1 up"))
}

pub fn seed(text: &str) -> Result<Seed, Expected> {
    // There is one for the whole process, so that one number repeats every test. Half the bits keep
    // it short to type, and tokens short too.
    static DRAWN: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()) >> 32);
    let is_random = text.trim().eq_ignore_ascii_case("random");
    let value = match is_random {
        true => *DRAWN,
        false => number(text).ok_or(Expected("`random` or a whole number below 2^64"))?,
    };
    Ok(Seed { value, is_random })
}

pub fn time(text: &str) -> Result<Duration, Expected> {
    const TIME: Expected = Expected("a time such as `500ms`, `30s`, `5m` or `1h`");
    let text = text.trim().to_ascii_lowercase();
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let seconds_each = match unit {
        "ns" => 1e-9,
        "us" | "µs" => 1e-6,
        "ms" => 1e-3,
        "" | "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        _ => return Err(TIME),
    };
    Duration::try_from_secs_f64(number::<f64>(amount).ok_or(TIME)? * seconds_each).or(Err(TIME))
}
