//! The journal of changes to files, with which the command undoes a test's run.
//!
//! A test's processes run under a seccomp filter that stops each system call that may change a
//! file, whoever makes it: std, rustix, C's stdio or a child. The command writes down what undoes
//! the call, and only then lets it go on. Files stay real, so locks, `mmap` and metadata work as
//! ever. A file is saved whole when it is first opened for writing, so writes need not be seen.
//!
//! ```text
//! <target>/runq/journals/<command>/lock       held while the command lives
//!                                  <test>/log  the entries, which are undone from the last
//!                                         <n>  a saved file
//!               kept/                          saved files that could not be put back
//! ```
//!
//! If the command dies, the filter refuses those calls, and the janitor undoes what is in the logs.
//! If that dies too, the next command does.
//!
//! It does not see a change through a descriptor that was open before the test began, nor one that a
//! server makes for the test. It takes another's write for the test's if that one opens a file while
//! the test has it open, and has not closed it by the end. It leaves the times of folders as they
//! are, and a removed file that it has saved has one link more.
//!
//! Power cuts cannot use it, as it sees no writes, and a host's cut must happen inside the process.

mod calls;
mod change;
mod contents;
mod entries;
mod entry;
mod filter;
mod log;
#[path = "../../embedded/harness/src/processor/numbers.rs"]
mod numbers;
mod others;
mod paths;
mod recorder;
mod store;
mod supervisor;
mod turns;
mod writers;

pub use calls::describe_wait;
pub use log::SCRATCH_PREFIX;
pub use recorder::Run;
pub use store::{Journals, recover, undo_all};
pub use supervisor::{Journal, Pulse, RELAY, relay};
