//! Starts a test's process under the filter, and answers the calls that it stops.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::Duration;
use std::{panic, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::calls::{self, Call};
use super::filter::{self, Heard, Listener, Stopped};
use super::recorder::{Recorder, Run};
use super::store::Journals;
use crate::tool;

/// How soon another's change to a file is in the log, while the test makes no call.
const INTERVAL: Duration = Duration::from_millis(20);

/// The name that the program is started under, to be a [`relay`].
pub const RELAY: &str = "runq-relay";

/// The journal of one process, and of all that it starts. It undoes the latest run when it is dropped, unless that was kept.
pub struct Journal {
    shared: Arc<Supervision>,
    listener: OnceLock<Arc<Listener>>,
}

struct Supervision {
    recorder: Mutex<Recorder>,
    obstacle: Mutex<Option<String>>,
    /// Rises as each call is stopped, and again as it is answered.
    calls: AtomicU64,
    is_kept: AtomicBool,
    is_dropped: AtomicBool,
}

/// A reading of how busy the journal is, to compare with an earlier one.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Pulse(u64);

impl Pulse {
    /// Whether one call has waited for the journal ever since `earlier`.
    pub fn is_held_since(self, earlier: Self) -> bool {
        self == earlier && self.0 % 2 == 1
    }
}

impl Journal {
    pub fn new(journals: Arc<Journals>) -> Self {
        let shared = Arc::new(Supervision {
            recorder: Mutex::new(Recorder::new(journals)),
            obstacle: Mutex::default(),
            calls: AtomicU64::new(0),
            is_kept: AtomicBool::new(false),
            is_dropped: AtomicBool::new(false),
        });
        Self {
            shared,
            listener: OnceLock::new(),
        }
    }

    /// Puts the process that `spawn` starts under the filter, with all that it starts in turn.
    pub fn start<T: Send>(
        &self,
        fixes_addresses: bool,
        spawn: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        let (sender, listener) = mpsc::channel::<Arc<Listener>>();
        // A filter cannot be taken off, so it goes on a thread that only starts the process.
        let filtered = || {
            let listener = filter::install(calls::rules()).map_err(unsupported)?;
            _ = sender.send(self.listener.get_or_init(|| Arc::new(listener)).clone());
            if fixes_addresses {
                filter::fix_addresses();
            }
            spawn()
        };
        let shared = self.shared.clone();
        thread::Builder::new().spawn(move || {
            if let Ok(listener) = listener.recv() {
                shared.serve(&listener);
            }
        })?;
        thread::scope(|scope| scope.spawn(filtered).join())
            .unwrap_or_else(|it| panic::resume_unwind(it))
    }

    /// Undoes the latest run, and waits until another may begin. One that `takes_turn` from the
    /// start cannot be disturbed.
    pub fn begin(&self, run: Run, takes_turn: bool) -> io::Result<()> {
        lock(&self.shared.recorder).begin(run, takes_turn)?;
        *lock(&self.shared.obstacle) = None;
        Ok(())
    }

    /// Whether the latest run may have gone otherwise because of another test.
    pub fn was_disturbed(&self) -> bool {
        lock(&self.shared.recorder).was_disturbed()
    }

    /// The run's processes must have ended.
    pub fn undo(&self) -> io::Result<()> {
        lock(&self.shared.recorder).undo()
    }

    /// Lets the latest run's changes stand, unless they would replace another's.
    pub fn keep(&self) -> io::Result<()> {
        self.shared.is_kept.store(true, Ordering::Relaxed);
        lock(&self.shared.recorder).keep()
    }

    /// Whether the latest run has changed a file outside its temporary folder.
    pub fn has_changes(&self) -> bool {
        lock(&self.shared.recorder).has_changes()
    }

    /// The time that its runs have spent waiting for other tests.
    pub fn waited(&self) -> Duration {
        lock(&self.shared.recorder).waited
    }

    /// Why a call of this run was refused, if one was. The run then says nothing about the test.
    pub fn obstacle(&self) -> Option<String> {
        lock(&self.shared.obstacle).clone()
    }

    pub fn pulse(&self) -> Pulse {
        Pulse(self.shared.calls.load(Ordering::Relaxed))
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.shared.is_dropped.store(true, Ordering::Relaxed);
        // After an error the log stays, and the janitor tries again.
        _ = self.undo();
        // A test that has passed may leave a daemon, which outlives the command.
        let is_kept = self.shared.is_kept.load(Ordering::Relaxed);
        if let Some(listener) = self.listener.get().filter(|it| is_kept && it.is_in_use()) {
            _ = start_relay(listener);
        }
    }
}

impl Supervision {
    fn serve(&self, listener: &Listener) {
        loop {
            let is = |flag: &AtomicBool| flag.load(Ordering::Relaxed);
            match listener.listen(INTERVAL) {
                // It has left the process group of a run that is undone.
                Heard::Call(call) if is(&self.is_dropped) && !is(&self.is_kept) => {
                    _ = Pid::from_raw(call.thread as i32).map(|it| kill_process(it, Signal::KILL));
                }
                // The relay has taken over.
                Heard::Nothing if is(&self.is_dropped) && is(&self.is_kept) => return,
                Heard::Call(call) => {
                    self.calls.fetch_add(1, Ordering::Relaxed);
                    let allowed = self.prepare(&call).map_err(|why| {
                        lock(&self.obstacle).get_or_insert(why);
                    });
                    listener.answer(call, allowed.is_ok());
                    self.calls.fetch_add(1, Ordering::Relaxed);
                }
                // The next change, or the undoing, meets the same error.
                Heard::Nothing => _ = lock(&self.recorder).note_others(),
                Heard::End => return,
            }
        }
    }

    /// Gets ready to undo a call, or says why it must not be made.
    fn prepare(&self, call: &Stopped) -> Result<(), String> {
        let mut recorder = lock(&self.recorder);
        let Some(is_schedule) = recorder.run().map(|it| matches!(it, Run::Schedule(_))) else {
            return Ok(());
        };
        match calls::decode(call).map_err(|_| "the command may not read its memory")? {
            Call::Change(change) => recorder.record(&change).map_err(|error| {
                let path = change.paths()[0].display();
                format!("it changes {path}, which could not be saved ({error})")
            }),
            Call::TakePort => recorder.take_turn().map_err(|it| it.to_string()),
            Call::Execute(_) if is_schedule => Err("it starts a child process".into()),
            Call::Connect if is_schedule => Err("it connects a real socket".into()),
            // Under a filter it would get no privileges.
            Call::Execute(program) if is_privileged(&program) => {
                Err("it starts a set-user-id program".into())
            }
            Call::Bypass(what) => Err(format!("it uses {what}")),
            Call::Execute(_) | Call::Connect | Call::Harmless => Ok(()),
        }
    }
}

fn start_relay(listener: &Listener) -> io::Result<Child> {
    let mut relay = tool::own_program()?;
    relay
        .arg0(RELAY)
        .process_group(0)
        .stdin(listener.0.try_clone()?);
    relay.stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// Lets each call go on that the listener on the standard input hears of, for as long as any
/// process has its filter. With no listener, those calls would fail.
pub fn relay() -> io::Result<()> {
    let listener = Listener(io::stdin().as_fd().try_clone_to_owned()?);
    loop {
        match listener.listen(Duration::MAX) {
            Heard::Call(call) => listener.answer(call, true),
            Heard::Nothing => {}
            Heard::End => return Ok(()),
        }
    }
}

fn is_privileged(program: &Path) -> bool {
    let bits = libc::S_ISUID | libc::S_ISGID;
    program.metadata().is_ok_and(|it| it.mode() & bits != 0)
}

fn unsupported(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "could not install a seccomp filter with a listener: {error}\n\
         The search needs one to undo what a test does to files. Linux has them from 5.8 on, but \
         some sandboxes and emulators do not. `--real` runs each test once without it."
    ))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
