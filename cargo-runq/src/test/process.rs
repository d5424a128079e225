//! The tests' processes. Each leads a process group, so whatever it starts is stopped with it.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::process::Pid;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::janitor::{Janitor, kill};

#[derive(Clone)]
pub struct Processes {
    state: Arc<Mutex<State>>,
    scratch: PathBuf,
}

struct State {
    groups: Vec<Pid>,
    janitor: Janitor,
    is_stopped: bool,
    /// The signal that interrupted the command.
    signal: Option<i32>,
}

impl Processes {
    /// From now on, Ctrl-C stops the tests and lets the command finish its report.
    pub fn new() -> io::Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        let scratch = tempfile::Builder::new().prefix("runq-").tempdir()?;
        let state = State {
            groups: Vec::new(),
            janitor: Janitor::start(scratch.path())?,
            is_stopped: false,
            signal: None,
        };
        let processes = Self {
            state: Arc::new(Mutex::new(state)),
            scratch: scratch.keep(),
        };
        let shared = processes.clone();
        thread::spawn(move || {
            for signal in &mut signals {
                // A second one does not wait for the report.
                if shared.state().signal.replace(signal).is_some() {
                    shared.finish();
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

    /// Runs `command` to its end, or kills it at `limit`. Returns `None` if the run was stopped.
    pub fn run(
        &self,
        command: &mut Command,
        limit: Option<Duration>,
    ) -> io::Result<Option<ExitStatus>> {
        let Some(child) = self.spawn(command)? else {
            return Ok(None);
        };
        let (group, (_running, ended)) = (Pid::from_child(&child), mpsc::channel::<()>());
        if let Some(limit) = limit {
            thread::spawn(move || {
                if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    kill(group);
                }
            });
        }
        self.wait(child)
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
        kill(group);
        let mut state = self.state();
        state.groups.retain(|it| *it != group);
        state.janitor.forget(group);
        status.map(|status| (!state.is_stopped).then_some(status))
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
        state.janitor.finish();
        if let Some(signal) = state.signal {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
