//! A test binary that forks for each schedule. `protocol` says how it is spoken to.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use runq_exec_search::model::{Death, Method, Plan, Record};
use runq_exec_search::wire;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::boots;
use super::protocol::{self, FIELDS, Field, MESSAGE_OFFSET};
use super::ran::Ran;
use super::watch::{INTERVAL, Sample, Watch};
use crate::journal::{Journal, Run};
use crate::test::output;
use crate::test::process::Processes;
use crate::test::suite::Test;
use crate::tree::digest;

const TEMPORARY: &str = "tmp";

/// The most tests that run at once in one process. Any two can still meet, as one may be held.
const MOST_SIDE_BY_SIDE: usize = 64;

/// What a server is started for.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Search,
    Replay,
    /// What the test prints goes straight to the terminal.
    Debugging,
}

pub struct Server<'a> {
    processes: &'a Processes,
    /// `None` only as this is dropped.
    child: Option<Child>,
    socket: UnixStream,
    shared: File,
    output: File,
    /// A bit for each width of atomic that is not instrumented.
    pub unseen_widths: u8,
    /// It is dropped before the folder, into which a test may have moved a file.
    pub journal: Journal,
    /// Has the shared file, the output, and the test's temporary folder.
    folder: TempDir,
}

impl<'a> Server<'a> {
    /// `None` if the command is stopping.
    pub fn start(
        test: &Test,
        functions: Option<&Path>,
        purpose: Use,
        processes: &'a Processes,
    ) -> Result<Option<Self>> {
        // A test may hash the names of its files, so they are the same in each command.
        let Test { binary, name, .. } = test;
        let folder = tempfile::Builder::new()
            .prefix(&digest((&binary.package, binary.kind, &binary.target, name))[8..])
            .rand_bytes(0)
            .tempdir_in(processes.scratch())?;
        let path = |name| folder.path().join(name);
        let mut options = File::options();
        let shared = options
            .create_new(true)
            .read(true)
            .write(true)
            .open(path("shared"))?;
        shared.set_len(MESSAGE_OFFSET)?;
        let output = options.append(true).open(path("output"))?;
        fs::create_dir(path(TEMPORARY))?;
        let (socket, theirs) = UnixStream::pair()?;

        let mut command = test.command();
        // With more threads than tests, libtest would time a test that is alone.
        let threads = test.members.len().clamp(1, MOST_SIDE_BY_SIDE);
        (command.arg(format!("--test-threads={threads}"))).env("TMPDIR", path(TEMPORARY));
        if purpose == Use::Search {
            // Each error that took a backtrace would be slow, and a report has the lines that matter.
            command.env("RUST_BACKTRACE", "0");
        }
        command.env(protocol::SHARED_FILE_VARIABLE, path("shared"));
        command.envs(functions.map(|it| (protocol::FUNCTIONS_VARIABLE, it)));
        command.stdin(OwnedFd::from(theirs));
        if purpose != Use::Debugging {
            command
                .stdout(output.try_clone()?)
                .stderr(output.try_clone()?);
        }
        let journal = processes.journal().expect("a search has journals");
        let Some(child) = journal.start(true, || processes.spawn(&mut command))? else {
            return Ok(None);
        };
        drop(command);
        let mut server = Self {
            processes,
            child: Some(child),
            socket,
            shared,
            output,
            unseen_widths: 0,
            journal,
            folder,
        };
        let greeted = server
            .socket
            .read_exact(std::slice::from_mut(&mut server.unseen_widths));
        if processes.is_stopped() {
            return Ok(None);
        }
        greeted.with_context(|| {
            let output = server.output(test).unwrap_or_default();
            format!(
                "{} ended before it started {}\n{output}",
                test.binary, test.name
            )
        })?;
        server.socket.set_read_timeout(Some(INTERVAL))?;
        Ok(Some(server))
    }

    /// What the run changes outside its temporary folder is undone as the next begins. One that
    /// does not pass is made again if another test may have disturbed it.
    pub fn run(&mut self, plan: &Plan, is_shown: bool, watch: &mut Watch) -> Result<Ran> {
        let unused = watch.clone();
        let ran = self.attempt(plan, is_shown, watch, false)?;
        if ran.has_passed() || matches!(ran, Ran::CutShort) || !self.journal.was_disturbed() {
            return Ok(ran);
        }
        *watch = unused;
        self.attempt(plan, is_shown, watch, true)
    }

    fn attempt(
        &mut self,
        plan: &Plan,
        is_shown: bool,
        watch: &mut Watch,
        takes_turn: bool,
    ) -> Result<Ran> {
        if is_shown {
            self.output.set_len(0)?;
        }
        let request = if is_shown {
            protocol::RUN_ALOUD
        } else {
            protocol::RUN_QUIETLY
        };
        self.prepare_files(takes_turn)?;
        let (mut plan, mut earlier, mut events) = (plan.clone(), None::<Record>, 0);
        loop {
            let (ran, next) = self.boot(plan, request, watch)?;
            let record = match (ran, earlier) {
                (Ran::Whole(record), Some(earlier)) => boots::join(earlier, *record),
                (Ran::Whole(record), None) => *record,
                (Ran::Died(death, own), _) => return Ok(Ran::Died(death, events + own)),
                (ran, _) => return Ok(ran),
            };
            let Some(next) = next else {
                return Ok(Ran::Whole(record.into()));
            };
            if is_shown {
                output::remove_summary(&mut self.output)?;
            }
            events += self.fields()?[Field::Events as usize];
            (plan, earlier) = (next, Some(record));
        }
    }

    /// Runs one process. If that is stopped, this also gives the plan of the next.
    fn boot(&mut self, plan: Plan, request: u8, watch: &mut Watch) -> Result<(Ran, Option<Plan>)> {
        self.fork(&plan, request)?;
        let (status, killed_for) = self.wait(watch)?;
        if let Some(why) = self.journal.obstacle() {
            return Ok((Ran::Unsimulated(why), None));
        }
        let fields = self.fields()?;
        let events = fields[Field::Events as usize];
        if let length @ 1.. = fields[Field::RecordLength as usize] {
            let mut record = self.read_record(length)?;
            let reboot = record.process.as_mut().and_then(|it| it.reboot.take());
            let next = reboot.map(|it| boots::next_plan(plan, &record, events, it));
            return Ok((Ran::Whole(record), next));
        }
        let death = status
            .signal()
            .map_or(Death::Exit(status.code().unwrap_or(0)), Death::Signal);
        Ok((killed_for.unwrap_or(Ran::Died(death, events)), None))
    }

    /// A test can write over any of the shared file, so `length` may be false too.
    fn read_record(&self, length: u64) -> Result<Box<Record>> {
        const DAMAGED: &str = "the test has damaged its schedule's record";
        ensure!(length <= self.shared.metadata()?.len(), DAMAGED);
        let mut bytes = vec![0; length as usize];
        self.shared.read_exact_at(&mut bytes, MESSAGE_OFFSET)?;
        wire::from_bytes(&bytes).context(DAMAGED)
    }

    fn prepare_files(&mut self, takes_turn: bool) -> Result<()> {
        (self.journal).begin(Run::Schedule(self.folder.path().into()), takes_turn)?;
        Ok(self.clear_temporary_folder()?)
    }

    fn fork(&mut self, plan: &Plan, request: u8) -> Result<()> {
        let plan = wire::to_bytes(plan);
        let mut fields = [0; FIELDS];
        fields[Field::PlanLength as usize] = plan.len() as u64;
        let message = [fields.map(u64::to_ne_bytes).as_flattened(), &plan].concat();
        self.shared.write_all_at(&message, 0)?;
        Ok(self.socket.write_all(&[request])?)
    }

    /// Starts a run that waits for a debugger, with no watchdog, and gives its process's id. Of several
    /// boots, that is the last.
    pub fn begin_debugging(&mut self, mut plan: Plan, watch: &mut Watch) -> Result<u32> {
        self.prepare_files(true)?;
        let stops = match &plan.method {
            Method::Replay(deviations) => deviations.iter().filter(|it| it.is_stop()).count(),
            _ => 0,
        };
        for _ in 0..stops {
            let (_, next) = self.boot(plan, protocol::RUN_ALOUD, watch)?;
            plan = next.context("the test no longer gets to the token's power cut")?;
        }
        self.fork(&plan, protocol::RUN_IN_DEBUGGER)?;
        loop {
            match self.fields()?[Field::Process as usize] {
                0 if self
                    .child
                    .as_mut()
                    .is_some_and(|it| matches!(it.try_wait(), Ok(None))) =>
                {
                    thread::sleep(INTERVAL)
                }
                0 => bail!("the test's process has ended"),
                process => return Ok(process as u32),
            }
        }
    }

    /// What the last run that was shown has printed.
    pub fn output(&mut self, test: &Test) -> io::Result<String> {
        output::read(&mut self.output, &test.name)
    }

    /// Also says why the process was killed, if it was.
    fn wait(&mut self, watch: &mut Watch) -> io::Result<(ExitStatus, Option<Ran>)> {
        let (mut status, mut killed_for) = ([0; 4], None);
        while let Err(error) = self.socket.read_exact(&mut status) {
            if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
                return Err(error);
            }
            let fields = self.fields()?;
            let [process, thread, events] =
                [Field::Process, Field::Thread, Field::Events].map(|it| fields[it as usize]);
            if let Some(child) = Pid::from_raw(process as i32).filter(|_| killed_for.is_none()) {
                let sample = Sample {
                    process: process as u32,
                    thread: thread as u32,
                    events,
                    pulse: self.journal.pulse(),
                };
                let refused = self.journal.obstacle().map(Ran::Unsimulated);
                killed_for = refused.or_else(|| watch.look(sample));
                if killed_for.is_some() {
                    // It may have ended meanwhile.
                    _ = kill_process(child, Signal::KILL);
                }
            }
        }
        Ok((ExitStatus::from_raw(i32::from_ne_bytes(status)), killed_for))
    }

    fn fields(&self) -> io::Result<[u64; FIELDS]> {
        let mut bytes = [[0; 8]; FIELDS];
        self.shared.read_exact_at(bytes.as_flattened_mut(), 0)?;
        Ok(bytes.map(u64::from_ne_bytes))
    }

    fn clear_temporary_folder(&self) -> io::Result<()> {
        let temporary = self.folder.path().join(TEMPORARY);
        if fs::read_dir(&temporary).is_ok_and(|mut it| it.next().is_none()) {
            return Ok(());
        }
        // A test may leave files that it has made impossible to remove.
        if fs::remove_dir_all(&temporary).is_err() && temporary.exists() {
            let elsewhere = tempfile::tempdir_in(self.processes.scratch())?.keep();
            fs::rename(&temporary, elsewhere)?;
        }
        fs::create_dir(&temporary)
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill();
            _ = self.processes.wait(child);
        }
    }
}
