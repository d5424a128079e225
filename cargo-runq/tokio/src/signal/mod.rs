//! Signals, over [`runq_exec_core::signal`].

pub mod unix;

use std::io;

/// Waits for Ctrl-C. It listens from its first poll.
pub async fn ctrl_c() -> io::Result<()> {
    unix::signal(unix::SignalKind::interrupt())?.recv().await;
    Ok(())
}
