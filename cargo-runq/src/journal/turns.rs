//! Keeps the runs of tests that are searched side by side out of each other's files and ports.
//!
//! A run takes the turn before it changes anything outside its temporary folder, and has it until
//! that is undone. It also waits for the runs that are under way, and new ones wait for it, as they
//! might read what it writes. A search would turn that rare accident into a common one.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, flock};

/// A reader and a writer wait only for a run that is younger than this, so that one slow test does
/// not hold up the suite. Two writers always wait.
const LONG_RUN: Duration = Duration::from_secs(1);

pub struct Turns {
    /// The file whose lock is the turn. Commands that share a target folder share it.
    lock: PathBuf,
    runs: Mutex<Runs>,
    changed: Condvar,
}

/// When each run that is under way began, or for a writer, when it got the turn.
#[derive(Default)]
struct Runs {
    readers: Vec<Instant>,
    writer: Option<Instant>,
    /// Rises as a writer begins to write, and again as it ends.
    writes: u64,
}

/// A run's place, which it gives up when this is dropped.
pub struct Turn {
    turns: Arc<Turns>,
    role: Role,
    /// What `writes` was as the run began.
    writes: u64,
    /// Whether it ran beside a writer, before it became one.
    met_writer: bool,
}

enum Role {
    Reader(Instant),
    /// With the locked file.
    Writer(#[expect(dead_code, reason = "closing it gives the turn up")] File),
    None,
}

impl Turns {
    pub fn new(lock: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            lock,
            runs: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    /// Waits until a run may begin, with the turn if it `takes_turn`.
    pub fn begin(self: &Arc<Self>, takes_turn: bool) -> io::Result<Turn> {
        let mut runs = self.wait(self.runs(), |runs| runs.writer);
        let now = Instant::now();
        runs.readers.push(now);
        let mut turn = Turn {
            turns: self.clone(),
            role: Role::Reader(now),
            writes: runs.writes,
            met_writer: false,
        };
        drop(runs);
        if takes_turn {
            turn.take()?;
            turn.met_writer = false;
        }
        Ok(turn)
    }

    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for as long as the `latest` of some runs is not a long one.
    fn wait<'a>(
        &self,
        mut runs: MutexGuard<'a, Runs>,
        latest: fn(&Runs) -> Option<Instant>,
    ) -> MutexGuard<'a, Runs> {
        while let Some(left) = latest(&runs).and_then(|it| LONG_RUN.checked_sub(it.elapsed())) {
            let woken = self.changed.wait_timeout(runs, left);
            runs = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        runs
    }
}

impl Turn {
    /// Whether another run's changes were in place while this one ran.
    pub fn has_met_writer(&self) -> bool {
        match self.role {
            Role::Reader(_) => self.writes % 2 == 1 || self.turns.runs().writes != self.writes,
            Role::Writer(_) | Role::None => self.met_writer,
        }
    }

    /// Waits until this run may write.
    pub fn take(&mut self) -> io::Result<()> {
        if let Role::Writer(_) = self.role {
            return Ok(());
        }
        self.met_writer = self.has_met_writer();
        // Whoever has the turn may be waiting for this run, as a reader.
        self.leave();
        let file = File::create(&self.turns.lock)?;
        rustix::io::retry_on_intr(|| flock(&file, FlockOperation::LockExclusive))?;
        self.role = Role::Writer(file);
        let mut runs = self.turns.runs();
        runs.writer = Some(Instant::now());
        let mut runs = self.turns.wait(runs, |runs| runs.readers.last().copied());
        (runs.writer, runs.writes) = (Some(Instant::now()), runs.writes + 1);
        Ok(())
    }

    fn leave(&mut self) {
        let mut runs = self.turns.runs();
        match std::mem::replace(&mut self.role, Role::None) {
            Role::Reader(began) => {
                let place = runs.readers.iter().position(|it| *it == began);
                runs.readers.remove(place.expect("a reader is listed"));
            }
            Role::Writer(_) => (runs.writer, runs.writes) = (None, runs.writes + 1),
            Role::None => {}
        }
        self.turns.changed.notify_all();
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.leave();
    }
}
