//! The file that is shared with the command. A schedule reads its plan there, and leaves its record.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use runq_exec_search::model::{Plan, Record};
use runq_exec_search::wire;

use crate::protocol::{FIELDS, Field, MESSAGE_OFFSET};

/// The fields are mapped, so that they cost no system call and outlast a crash.
static SHARED: OnceLock<(File, &[AtomicU64; FIELDS])> = OnceLock::new();

pub fn open(path: &Path) {
    let file = File::options().read(true).write(true).open(path);
    let file = file.expect("the command makes the shared file");
    let (length, access) = (MESSAGE_OFFSET as usize, libc::PROT_READ | libc::PROT_WRITE);
    let (anywhere, descriptor) = (std::ptr::null_mut(), file.as_raw_fd());
    // SAFETY: this makes a new mapping, which is never removed. The command has made the file long
    // enough, and writes the fields only while no schedule runs.
    let fields = unsafe {
        let start = libc::mmap(anywhere, length, access, libc::MAP_SHARED, descriptor, 0);
        assert!(start != libc::MAP_FAILED, "could not map the shared file");
        &*start.cast()
    };
    SHARED.get_or_init(|| (file, fields));
}

/// Whether the command has started this process for a search, even if no schedule has begun.
pub fn is_search() -> bool {
    SHARED.get().is_some()
}

pub fn set(field: Field, value: u64) {
    if let Some((_, fields)) = SHARED.get() {
        fields[field as usize].store(value, Relaxed);
    }
}

pub fn read_plan() -> Plan {
    let (file, fields) = SHARED.get().expect("this is a search");
    let mut bytes = vec![0; fields[Field::PlanLength as usize].load(Relaxed) as usize];
    let read = file.read_exact_at(&mut bytes, MESSAGE_OFFSET);
    read.expect("the command has written a plan");
    wire::from_bytes(&bytes).expect("the command has the same library")
}

/// Leaves the record for the command, and ends the process.
pub fn exit_with(record: &Record) -> ! {
    let (file, _) = SHARED.get().expect("this is a search");
    let bytes = wire::to_bytes(record);
    let written = file.write_all_at(&bytes, MESSAGE_OFFSET);
    written.expect("could not write the record");
    set(Field::RecordLength, bytes.len() as u64);
    // SAFETY: this has no precondition.
    unsafe { libc::_exit(0) }
}
