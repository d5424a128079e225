//! Marking a thread as running an executor.

use std::error::Error;
use std::fmt;

use crate::executor::Exclusion;

/// Marks this thread as running an executor, so that starting another panics.
///
/// # Errors
/// If an executor is running on this thread, or an earlier mark is still held.
pub fn enter() -> Result<Enter, EnterError> {
    Exclusion::acquire()
        .map(|exclusion| Enter {
            _exclusion: exclusion,
        })
        .ok_or(EnterError(()))
}

/// The mark made by [`enter`]. Dropping it takes the mark off.
pub struct Enter {
    _exclusion: Exclusion,
}

impl fmt::Debug for Enter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Enter").finish_non_exhaustive()
    }
}

/// The thread is already running an executor.
#[derive(Debug)]
pub struct EnterError(());

impl fmt::Display for EnterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("this thread has already entered an executor")
    }
}

impl Error for EnterError {}
