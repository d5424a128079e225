//! The tests' processes. Each leads a process group, so whatever it starts is stopped with it.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, io, thread};

use rustix::process::Pid;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::janitor::{Janitor, kill, kill_and_wait};
use crate::journal::{Journal, Journals, SCRATCH_PREFIX};

#[derive(Clone)]
pub struct Processes {
    state: Arc<Mutex<State>>,
    scratch: PathBuf,
    /// Present in a search.
    journals: Option<Arc<Journals>>,
}

struct State {
    groups: Vec<Pid>,
    janitor: Janitor,
    is_stopped: bool,
    /// Whether Ctrl-C is meant for a debugger.
    is_debugging: bool,
    /// The signal that interrupted the command.
    signal: Option<i32>,
}

impl Processes {
    /// From now on, Ctrl-C stops the tests and lets the command finish its report.
    pub fn new(journals: Option<Arc<Journals>>) -> io::Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        let scratch = create_scratch()?;
        let state = State {
            groups: Vec::new(),
            janitor: Janitor::start(&scratch, journals.as_deref())?,
            is_stopped: false,
            is_debugging: false,
            signal: None,
        };
        let processes = Self {
            state: Arc::new(Mutex::new(state)),
            scratch,
            journals,
        };
        let shared = processes.clone();
        thread::spawn(move || {
            for signal in &mut signals {
                if signal == SIGINT && shared.state().is_debugging {
                    continue;
                }
                // A second one does not wait for the report, and leaves the rest to the janitor.
                if shared.state().signal.replace(signal).is_some() {
                    _ = emulate_default_handler(signal);
                }
                shared.stop();
            }
        });
        Ok(processes)
    }

    /// A temporary folder, which is removed however the command ends.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// A new journal, unless the tests only run for real.
    pub fn journal(&self) -> Option<Journal> {
        self.journals.clone().map(Journal::new)
    }

    /// Returns `None` if the run was stopped. The child must be given to [`Self::wait`].
    pub fn spawn(&self, command: &mut Command) -> io::Result<Option<Child>> {
        let mut state = self.state();
        if state.is_stopped {
            return Ok(None);
        }
        let child = command.process_group(0).spawn()?;
        state.groups.push(Pid::from_child(&child));
        state.janitor.watch(Pid::from_child(&child));
        Ok(Some(child))
    }

    /// Waits for `child`, and kills what it left. Returns `None` if the run was stopped.
    pub fn wait(&self, mut child: Child) -> io::Result<Option<ExitStatus>> {
        let (group, status) = (Pid::from_child(&child), child.wait());
        kill_and_wait(group);
        let mut state = self.state();
        state.groups.retain(|it| *it != group);
        state.janitor.forget(group);
        status.map(|status| (!state.is_stopped).then_some(status))
    }

    /// Like `wait`, but kills `child` as soon as `may_go_on`, which is asked at each `interval`, says no.
    pub fn wait_while(
        &self,
        child: Child,
        interval: Duration,
        mut may_go_on: impl FnMut() -> bool + Send,
    ) -> io::Result<Option<ExitStatus>> {
        let group = Pid::from_child(&child);
        thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    if !may_go_on() {
                        return kill(group);
                    }
                }
            });
            self.wait(child)
        })
    }

    /// Runs a debugger, which has the terminal and Ctrl-C until it ends.
    pub fn run_debugger(&self, debugger: &mut Command) -> io::Result<ExitStatus> {
        self.state().is_debugging = true;
        let status = debugger.status();
        self.state().is_debugging = false;
        status
    }

    /// Kills every process, and starts no more.
    pub fn stop(&self) {
        let mut state = self.state();
        state.is_stopped = true;
        state.groups.iter().copied().for_each(kill);
    }

    pub fn is_stopped(&self) -> bool {
        self.state().is_stopped
    }

    /// Cleans up. Then dies of the signal that came, if one did, so that a calling script stops too.
    pub fn finish(&self) {
        let mut state = self.state();
        state.janitor.finish(self.journals.as_deref());
        if let Some(signal) = state.signal {
            _ = emulate_default_handler(signal);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Takes the first name that is free, so that a replay's paths are usually those of its search.
fn create_scratch() -> io::Result<PathBuf> {
    let (parent, mut number) = (env::temp_dir().canonicalize()?, 0);
    loop {
        let path = parent.join(format!("{SCRATCH_PREFIX}{number:04}"));
        match DirBuilder::new().mode(0o700).create(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return created.map(|()| path),
        }
    }
}
