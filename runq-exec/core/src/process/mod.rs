//! Child processes, as in [`std::process`]. Unix only.
//!
//! ```
//! # runq_exec::block_on(async {
//! let output = runq_exec::process::Command::new("echo").arg("hello").output().await?;
//! assert_eq!(output.stdout, b"hello\n");
//! # Ok::<(), std::io::Error>(())
//! # }).unwrap();
//! ```
//!
//! A simulation does not model other processes.

mod child;
mod command;
mod exit;
mod orphans;
mod pipes;

pub use child::Child;
pub use command::Command;
pub use pipes::{ChildStderr, ChildStdin, ChildStdout};
