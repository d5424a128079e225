//! The file through which a schedule gets its plan, and tells the command how it went.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use runq_exec_search::model::{Plan, Record};

#[cfg(runq_preempt)]
use crate::process::Operation;
use crate::process::{Process, Supervisor};
use crate::protocol::{FIELDS, Field, MESSAGE_OFFSET};

pub struct Mailbox {
    file: File,
    /// Mapped, so that they cost no system call and outlast a crash.
    fields: &'static [AtomicU64; FIELDS],
    /// What the clock shows until the test starts, in nanoseconds.
    start_time: AtomicU64,
    early_draws: AtomicU64,
}

/// Present in a search.
pub static MAILBOX: OnceLock<Mailbox> = OnceLock::new();

impl Mailbox {
    pub fn open(path: &Path) -> Self {
        let file = File::options().read(true).write(true).open(path);
        let file = file.expect("the command makes the mailbox");
        let (length, access) = (MESSAGE_OFFSET as usize, libc::PROT_READ | libc::PROT_WRITE);
        let anywhere = std::ptr::null_mut();
        // SAFETY: this makes a new mapping, which is never removed. The command has made the file
        // long enough, and writes the fields only while no schedule runs.
        let fields = unsafe {
            let start = libc::mmap(
                anywhere,
                length,
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            );
            assert!(start != libc::MAP_FAILED, "could not map the mailbox");
            &*start.cast()
        };
        Self {
            file,
            fields,
            start_time: AtomicU64::new(Process::start_time(None).as_nanos() as u64),
            early_draws: AtomicU64::new(0),
        }
    }

    pub fn start_time(&self) -> Duration {
        Duration::from_nanos(self.start_time.load(Relaxed))
    }

    pub fn set_start_time(&self, time: Duration) {
        self.start_time.store(time.as_nanos() as u64, Relaxed);
    }

    /// A random number for what runs before the test. It is the same in every schedule.
    pub fn early_bits(&self) -> u64 {
        (self.early_draws.fetch_add(1, Relaxed) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    pub fn set(&self, field: Field, value: u64) {
        self.fields[field as usize].store(value, Relaxed);
    }

    pub fn plan(&self) -> Plan {
        let mut bytes = vec![0; self.fields[Field::PlanLength as usize].load(Relaxed) as usize];
        let read = self.file.read_exact_at(&mut bytes, MESSAGE_OFFSET);
        read.expect("the command has written a plan");
        postcard::from_bytes(&bytes).expect("the command has the same library")
    }
}

impl Supervisor for Mailbox {
    fn note_events(&self, count: u64) {
        self.set(Field::Events, count);
    }

    #[cfg(runq_preempt)]
    fn locate_call(&self) -> Option<Operation> {
        crate::atomics::locate_call()
    }

    #[cfg(runq_preempt)]
    fn is_own_call(&self) -> bool {
        crate::atomics::is_own_call()
    }

    #[cfg(runq_preempt)]
    fn hash_calls(&self) -> Option<u64> {
        crate::atomics::hash_calls()
    }

    fn end(&self, record: Record) -> ! {
        let bytes = postcard::to_allocvec(&record).expect("a record is plain data");
        let written = self.file.write_all_at(&bytes, MESSAGE_OFFSET);
        written.expect("could not write the record");
        self.set(Field::RecordLength, bytes.len() as u64);
        // SAFETY: this has no precondition.
        unsafe { libc::_exit(0) }
    }
}
