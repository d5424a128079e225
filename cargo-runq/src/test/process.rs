//! The tests' processes. Each leads a process group, so whatever it starts is stopped with it.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

#[derive(Clone, Default)]
pub struct Processes(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    groups: Vec<Pid>,
    /// The signal that interrupted the command.
    signal: Option<i32>,
}

impl Processes {
    /// From now on, Ctrl-C stops the tests and lets the command finish its report.
    pub fn new() -> io::Result<Self> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        let processes = Self::default();
        let shared = processes.clone();
        thread::spawn(move || {
            for signal in &mut signals {
                let mut state = shared.state();
                state.signal = Some(signal);
                state.groups.iter().copied().for_each(kill);
            }
        });
        Ok(processes)
    }

    /// Runs `command` to its end. Returns `None` if this command was interrupted.
    pub fn run(&self, command: &mut Command) -> io::Result<Option<ExitStatus>> {
        self.spawn(command)?
            .map_or(Ok(None), |child| self.wait(child))
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Option<Child>> {
        let mut state = self.state();
        if state.signal.is_some() {
            return Ok(None);
        }
        let child = command.process_group(0).spawn()?;
        state.groups.push(Pid::from_child(&child));
        Ok(Some(child))
    }

    pub fn wait(&self, mut child: Child) -> io::Result<Option<ExitStatus>> {
        let (group, status) = (Pid::from_child(&child), child.wait());
        kill(group);
        let mut state = self.state();
        state.groups.retain(|it| *it != group);
        status.map(|status| state.signal.is_none().then_some(status))
    }

    /// Dies of the signal that came, if one did, so that a calling script stops too.
    pub fn exit_if_interrupted(&self) {
        if let Some(signal) = self.state().signal {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn kill(group: Pid) {
    // It fails if the group has ended by itself.
    _ = kill_process_group(group, Signal::KILL);
}
