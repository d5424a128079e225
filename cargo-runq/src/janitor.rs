//! A process that outlives the command just long enough to clean up, even after a `SIGKILL`.
//!
//! It reads `+N` and `-N` as process groups start and end. When its input closes, it kills the
//! groups that are left and removes the temporary folder.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, kill_process_group};

/// The name that the program is started under, to be the janitor.
pub const NAME: &str = "runq-janitor";

pub struct Janitor(Child);

impl Janitor {
    pub fn start(folder: &Path) -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        // In a group of its own, it is spared whatever is sent to ours.
        command.arg0(NAME).arg(folder).process_group(0);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.spawn().map(Self)
    }

    pub fn watch(&mut self, group: Pid) {
        self.tell('+', group);
    }

    pub fn forget(&mut self, group: Pid) {
        self.tell('-', group);
    }

    /// Returns once all is clean.
    pub fn finish(&mut self) {
        // This closes its input first.
        _ = self.0.wait();
    }

    fn tell(&mut self, sign: char, group: Pid) {
        if let Some(input) = &mut self.0.stdin {
            _ = input.write_all(format!("{sign}{}\n", group.as_raw_nonzero()).as_bytes());
        }
    }
}

pub fn serve(folder: &Path) {
    let mut groups = HashSet::new();
    for line in io::stdin().lines().map_while(Result::ok) {
        match line.parse::<i32>() {
            Ok(started @ 1..) => _ = groups.insert(started),
            Ok(ended) => _ = groups.remove(&-ended),
            Err(_) => {}
        }
    }
    groups.into_iter().filter_map(Pid::from_raw).for_each(kill);
    // A process that is still dying may add a file.
    for _ in 0..20 {
        if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            break;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn kill(group: Pid) {
    // It fails if the group has ended by itself.
    _ = kill_process_group(group, Signal::KILL);
}
