//! What the command and a test binary agree on. Both compile this file.
//!
//! The binary's standard input is a socket. When its test is about to start, it writes one byte
//! there: a bit for each width of atomic that is not instrumented, and those below. For each byte that it then reads,
//! it forks, and answers with the child's wait status. The child reads its plan from a file that
//! both share, and leaves its record there.

#![allow(dead_code, reason = "each side uses a part")]

/// Holds the path of the shared file, and says that this is a search.
pub const SHARED_FILE_VARIABLE: &str = "RUNQ_SHARED_FILE";
/// Holds the path of the list of functions, if the search preempts.
pub const FUNCTIONS_VARIABLE: &str = "RUNQ_FUNCTIONS";

/// In the first byte, these say that `--weak-memory` cannot work.
pub const UNSEEN_ACCESSES: u8 = 1 << 4;
pub const UNSEEN_ALLOCATIONS: u8 = 1 << 5;

/// Asks for a run whose output is thrown away, or for one whose output is kept.
pub const RUN_QUIETLY: u8 = 0;
pub const RUN_ALOUD: u8 = 1;
/// Asks for a run that waits for a debugger to attach.
pub const RUN_IN_DEBUGGER: u8 = 2;

/// The shared file starts with these numbers of 8 bytes each, and a message follows.
#[derive(Clone, Copy)]
pub enum Field {
    /// The child's process id.
    Process,
    /// The id of its running thread, or zero between two.
    Thread,
    /// Its steps and deviations so far.
    Events,
    /// The length of the plan, and of the record once that has taken its place.
    PlanLength,
    RecordLength,
}

pub const FIELDS: usize = 5;
pub const MESSAGE_OFFSET: u64 = 8 * FIELDS as u64;

/// An entry of a program's list of functions, which is sorted by `start`.
pub struct Function {
    /// Counted from the start of the program.
    pub start: u32,
    /// A hash of its name.
    pub name: u32,
    pub kind: Kind,
    pub side: Side,
    pub role: Role,
}

/// What `--faults` must know of a function of the workspace's.
#[derive(Clone, Copy)]
pub enum Side {
    Test,
    UnderTest,
    /// It is under test and named `accept`, so it leaves a failed `accept` to its caller.
    Accept,
}

/// What else `--weak-memory` must know of a function.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    None,
    /// It is the harness's own.
    Harness,
    Volatile,
    /// It is part of one of std's locks or channels, whose slow paths were compiled without instrumentation.
    Lock,
    Unpark,
    /// `thread::scope`, which waits for its threads.
    Scope,
    /// Its crate has a fence in assembly.
    Fenced,
    /// The compiler wrote it, to drop a dependency's type. It has no line of its own.
    DropGlue,
}

/// Whose code a function is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    /// Not Rust's, and so it may have no frame pointer.
    Foreign,
    /// It stands in for an atomic operation.
    Entry,
    Std,
    /// It clones or drops an `Arc`.
    Count,
    /// The global allocator, which our own code calls too.
    Allocator,
    Ours,
    Dependency,
    Workspace,
    /// Our `clock_gettime`.
    Clock,
}

runq_exec_search::wire! {
    struct Function { start, name, kind, side, role }
    enum Side { Test, UnderTest, Accept }
    enum Role { None, Harness, Volatile, Lock, Unpark, Scope, Fenced, DropGlue }
    enum Kind { Foreign, Entry, Std, Count, Allocator, Ours, Dependency, Workspace, Clock }
}
