//! Reaping the processes whose `Child` was dropped, so that they leave no zombies.
//!
//! One thread checks them all, for as long as there are any. The OS can wait only for one child
//! or for any, which would take other code's too, and a descriptor for each could use up the limit.

use std::process::Child;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crate::sync::lock_std;
use crate::sys;

/// A child that was killed as it was dropped ends at once, so the pause starts short and doubles.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

struct Orphans {
    running: Vec<u32>,
    pause: Duration,
    has_thread: bool,
}

static ORPHANS: Mutex<Orphans> = Mutex::new(Orphans {
    running: Vec::new(),
    pause: FIRST_PAUSE,
    has_thread: false,
});

static PAUSE_SHORTENED: Condvar = Condvar::new();

/// Reaps `child` soon after it ends. If no thread can be started, the next call tries again.
pub(super) fn adopt(child: &Child) {
    let mut orphans = lock_std(&ORPHANS);
    orphans.running.push(child.id());
    orphans.pause = FIRST_PAUSE;
    if orphans.has_thread {
        PAUSE_SHORTENED.notify_one();
    } else {
        let thread = thread::Builder::new().name("runq-reaper".into());
        orphans.has_thread = thread.spawn(reap_all).is_ok();
    }
}

fn reap_all() {
    let mut orphans = lock_std(&ORPHANS);
    while !orphans.running.is_empty() {
        let pause = orphans.pause;
        orphans.pause = LONGEST_PAUSE.min(2 * pause);
        let waited = PAUSE_SHORTENED.wait_timeout(orphans, pause);
        (orphans, _) = waited.unwrap_or_else(PoisonError::into_inner);
        // Outside the lock, so that a drop on an executor's thread does not wait for a long list.
        let mut running = std::mem::take(&mut orphans.running);
        drop(orphans);
        running.retain(|&pid| !sys::try_reap(pid));
        orphans = lock_std(&ORPHANS);
        orphans.running.append(&mut running);
    }
    orphans.has_thread = false;
}
