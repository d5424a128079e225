//! A thread that names a poll which never returns.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::roster::Label;

/// Looks, rather than the time, are counted, so that a debugger's pause is not held against a poll.
const LOOKS_TO_NAME: u32 = 10;
const LOOKS_TO_EXIT: u32 = 6 * LOOKS_TO_NAME;

pub(super) struct Watchdog {
    pub limit: Duration,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared(Mutex<Watched>);

#[derive(Default)]
struct Watched {
    polling: Option<Label>,
    /// Looks since that poll began.
    looks: u32,
    dismissed: bool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Watched> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watchdog {
    pub fn start(limit: Duration) -> Self {
        let shared = Arc::<Shared>::default();
        let (watched, test) = (shared.clone(), thread::current());
        let watch = move || watch(&watched, test.name().unwrap_or("a simulation"), limit);
        let builder = thread::Builder::new().name("runq-watchdog".into());
        Self {
            limit,
            shared,
            // A target without threads goes unwatched.
            thread: builder.spawn(watch).ok(),
        }
    }

    /// Says whose poll is under way from now on.
    pub fn watch(&self, polling: Option<Label>) {
        let mut watched = self.shared.lock();
        (watched.polling, watched.looks) = (polling, 0);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.shared.lock().dismissed = true;
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _cannot_panic = thread.join();
        }
    }
}

fn watch(shared: &Shared, test: &str, limit: Duration) {
    loop {
        thread::park_timeout((limit / LOOKS_TO_NAME).max(Duration::from_millis(1)));
        let mut watched = shared.lock();
        if watched.dismissed {
            return;
        }
        watched.looks = watched.looks.saturating_add(1);
        let Some(label) = &watched.polling else {
            continue;
        };
        // Not `eprintln!`: the test harness would capture that, and show it only when the test ends.
        let say = |text: &str| drop(writeln!(io::stderr(), "runq-exec: in {test}, {text}"));
        match watched.looks - 1 {
            LOOKS_TO_NAME => say(&format!(
                "a poll of {label} has not returned after {limit:?}. The usual causes: a loop with \
                 no `.await`; a lock or channel that blocks the thread; a loop on std's `Instant`, \
                 in place of `runq_exec::time::Instant`. `Sim::watchdog` sets this limit."
            )),
            LOOKS_TO_EXIT => {
                say(&format!("the poll of {label} is still stuck; exiting"));
                std::process::exit(101);
            }
            _ => {}
        }
    }
}
