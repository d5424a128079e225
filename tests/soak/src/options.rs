//! The command line.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

pub const USAGE: &str = "usage: runq-exec-soak TIME [SEED], where TIME is like 90s, 10m or 1.5h";

pub struct Options {
    pub length: Duration,
    pub seed: u64,
}

impl Options {
    pub fn parse(args: &[String]) -> Result<Self, String> {
        let (time, seed) = match args {
            [time] => (time, RandomState::new().hash_one(())),
            [time, seed] => match seed.trim().parse() {
                Ok(seed) => (time, seed),
                Err(_) => return Err(format!("the seed {seed:?} is not a 64-bit whole number")),
            },
            _ => return Err(format!("expected 1 or 2 arguments, got {}", args.len())),
        };
        let length = parse_time(time).ok_or_else(|| format!("{time:?} is not a time"))?;
        Ok(Self { length, seed })
    }
}

fn parse_time(text: &str) -> Option<Duration> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let seconds = match unit {
        "ms" => 0.001,
        "s" | "sec" | "second" | "seconds" => 1.0,
        "m" | "min" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        _ => return None,
    };
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds).ok()
}
