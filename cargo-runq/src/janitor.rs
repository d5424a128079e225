//! A process that outlives the command just long enough to clean up, even after a `SIGKILL`.
//!
//! It reads `+N` and `-N` as process groups start and end. When its input closes, it kills the
//! groups that are left, undoes what is left in the journals, and removes the temporary folder.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::journal::{self, Journals};
use crate::tool;

/// The name that the program is started under, to be the janitor.
const JANITOR: &str = "runq-janitor";
/// A killed process that nobody reaps stays in its group for ever.
const MOMENTS_TO_DIE: u32 = 200;

pub struct Janitor(Child);

impl Janitor {
    pub fn start(scratch: &Path, journals: Option<&Journals>) -> io::Result<Self> {
        let mut command = tool::own_program()?;
        // In a group of its own, it is spared whatever is sent to ours.
        command.arg0(JANITOR).process_group(0).stdout(Stdio::null());
        command.arg(scratch).args(journals.map(|it| &it.folder));
        command.stdin(Stdio::piped()).spawn().map(Self)
    }

    pub fn watch(&mut self, group: Pid) {
        self.tell('+', group);
    }

    pub fn forget(&mut self, group: Pid) {
        self.tell('-', group);
    }

    /// Returns once all is clean.
    pub fn finish(&mut self, journals: Option<&Journals>) {
        journals.into_iter().for_each(Journals::release);
        // This closes its input first.
        _ = self.0.wait();
    }

    fn tell(&mut self, sign: char, group: Pid) {
        if let Some(input) = &mut self.0.stdin {
            _ = input.write_all(format!("{sign}{}\n", group.as_raw_nonzero()).as_bytes());
        }
    }
}

/// Does the work of the janitor or a relay, if the program was started as one.
pub fn run_if_called() -> Option<Result<ExitCode>> {
    let mut words = env::args_os().map(PathBuf::from);
    let done = match words.next()?.to_str()? {
        JANITOR => serve(&words.next()?, words.next().as_deref()),
        journal::RELAY => journal::relay().map_err(Into::into),
        _ => return None,
    };
    Some(done.map(|()| ExitCode::SUCCESS))
}

fn serve(scratch: &Path, journals: Option<&Path>) -> Result<()> {
    let mut groups = HashSet::new();
    for line in io::stdin().lines().map_while(Result::ok) {
        match line.parse::<i32>() {
            Ok(started @ 1..) => _ = groups.insert(started),
            Ok(ended) => _ = groups.remove(&-ended),
            Err(_) => {}
        }
    }
    let groups = Vec::from_iter(groups.into_iter().filter_map(Pid::from_raw));
    groups.iter().copied().for_each(kill);
    groups.into_iter().for_each(kill_and_wait);
    // A test may have moved a file into the temporary folder, so that stays if this fails.
    if let Some(folder) = journals {
        let failed = || format!("could not undo the changes in {}", folder.display());
        journal::undo_all(folder).with_context(failed)?;
    }
    _ = fs::remove_dir_all(scratch);
    Ok(())
}

pub fn kill(group: Pid) {
    // It fails if the group has ended by itself.
    _ = kill_process_group(group, Signal::KILL);
}

/// A process that is still dying may finish a write.
pub fn kill_and_wait(group: Pid) {
    for _ in 0..MOMENTS_TO_DIE {
        if kill_process_group(group, Signal::KILL).is_err() {
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
}
