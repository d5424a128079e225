//! Who notices that a signal has arrived, and collects it.

use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};
use std::time::Duration;
use std::{io, thread};

use super::arrivals;
use crate::choice::is_simulated;
use crate::sync::lock_std;
use crate::unwind::{catch, discard};
use crate::{reactor, sys};

/// How often the thread looks for signals, while there is no descriptor free for their socket.
const PERIOD: Duration = Duration::from_millis(10);

/// What collects signals for a listener.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Watcher {
    /// The current executor, between its polls. If it cannot, the thread does.
    Executor,
    /// One thread for the whole process.
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    Thread,
}

impl Watcher {
    /// Has it collect every signal from now on.
    pub fn start(self) -> io::Result<()> {
        match self {
            _ if reactor::is_cut_off() => Ok(()),
            _ if is_simulated() => watch_in_reactor(),
            Self::Executor => watch_in_reactor().or_else(|_| start_thread()),
            Self::Thread => start_thread(),
        }
    }
}

fn watch_in_reactor() -> io::Result<()> {
    struct Collect;
    impl Wake for Collect {
        fn wake(self: Arc<Self>) {
            arrivals::collect();
        }
    }
    let socket = arrivals::socket()?;
    reactor::watch_signals(socket.as_fd(), || Waker::from(Arc::new(Collect)))
}

fn start_thread() -> io::Result<()> {
    static HAS_STARTED: Mutex<bool> = Mutex::new(false);
    let mut has_started = lock_std(&HAS_STARTED);
    if !*has_started {
        let thread = thread::Builder::new().name("runq-signal".into());
        thread.spawn(watch_for_ever)?;
        *has_started = true;
    }
    Ok(())
}

fn watch_for_ever() {
    loop {
        // A signal that came before the socket was opened has left no byte in it.
        let socket = arrivals::socket();
        let wait = |socket| sys::poll(socket, libc::POLLIN, true);
        if !arrivals::any_raised() && socket.and_then(wait).is_err() {
            thread::sleep(PERIOD);
            continue;
        }
        // One waker's panic must not end every other wait.
        discard(catch(arrivals::collect));
    }
}
