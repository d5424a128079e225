//! Fails the run when one stage of a round does not end.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use crate::{fail, ledger};

/// A stage takes milliseconds. The rest is for a loaded machine.
const PATIENCE: Duration = Duration::from_secs(30);

static STAGE: Mutex<Option<(&str, Instant)>> = Mutex::new(None);

pub fn start() {
    stage("hang in build");
    thread::spawn(|| {
        loop {
            thread::sleep(Duration::from_secs(1));
            let (cause, start) = STAGE.lock().unwrap().unwrap();
            if start.elapsed() > PATIENCE {
                fail(
                    cause,
                    format!("after {PATIENCE:?}, alive: {:?}", ledger::alive()),
                );
            }
        }
    });
}

/// Starts a stage. `cause` is what it means if no other follows.
pub fn stage(cause: &'static str) {
    *STAGE.lock().unwrap() = Some((cause, Instant::now()));
}

/// A stage that polls `condition`, and so sends the runtime nothing that could hide a lost wake.
pub fn wait_until(cause: &'static str, condition: impl Fn() -> bool) {
    stage(cause);
    while !condition() {
        thread::sleep(Duration::from_micros(200));
    }
}
