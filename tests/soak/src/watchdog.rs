//! Fails the run when a round does not end, and tells a lost wake from a hang.

use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use futures::FutureExt;

use crate::executors::Target;
use crate::{fail, ledger};

/// A round takes milliseconds. The rest is for a loaded machine.
const PATIENCE: Duration = Duration::from_secs(30);
const TIME_TO_ANSWER: Duration = Duration::from_secs(2);

/// Send on the result after each round. Dropping it stops the watchdog.
pub fn start() -> SyncSender<()> {
    let (heartbeat, beats) = mpsc::sync_channel(1);
    thread::spawn(move || {
        loop {
            match beats.recv_timeout(PATIENCE) {
                Ok(()) => {}
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => diagnose(),
            }
        }
    });
    heartbeat
}

/// Every job is sure of its wake. So if the executors still answer, one was lost.
fn diagnose() -> ! {
    let stuck = format!(
        "no round ended in {PATIENCE:?}; alive: {:?}",
        ledger::alive()
    );
    // Asking takes the library's locks, which a stuck thread may hold.
    let (answer, answers) = mpsc::channel();
    thread::spawn(move || {
        let requests = Target::BOTH.map(|target| target.handle().dump());
        let dumps = futures::future::join_all(requests).map(|dumps| answer.send(dumps));
        futures::executor::block_on(dumps)
    });
    let Ok(dumps) = answers.recv_timeout(TIME_TO_ANSWER) else {
        fail("hang", format_args!("an executor does not answer; {stuck}"))
    };
    let dumps: Vec<_> = dumps.iter().flatten().map(ToString::to_string).collect();
    fail("lost wake", format_args!("{stuck}\n{}", dumps.join("\n")))
}
