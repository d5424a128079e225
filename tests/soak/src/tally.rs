//! Counts what has happened, to show that a passing run did its work.

use std::collections::BTreeMap;
use std::sync::Mutex;

static COUNTS: Mutex<BTreeMap<&str, u64>> = Mutex::new(BTreeMap::new());

pub fn count(event: &'static str) {
    *COUNTS.lock().unwrap().entry(event).or_default() += 1;
}

pub fn report() -> String {
    let counts = COUNTS.lock().unwrap();
    let line = |(event, count)| format!("{count:>12} {event}\n");
    counts.iter().map(line).collect()
}
