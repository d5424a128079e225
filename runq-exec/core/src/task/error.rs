//! Why a task gave no output.

use std::any::Any;
use std::error::Error;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io};

use crate::runq::Failure;
use crate::runq::Id;
use crate::unwind::{self, Payload};

/// A task was cancelled, or panicked.
///
/// ```
/// # runq_exec::block_on(async {
/// let task = runq_exec::spawn(std::future::pending::<()>());
/// task.abort();
/// assert!(task.await.unwrap_err().is_cancelled());
///
/// let error = runq_exec::spawn(async { panic!("oh no") }).await.unwrap_err();
/// assert_eq!(error.into_panic().downcast_ref(), Some(&"oh no"));
/// # });
/// ```
pub struct JoinError {
    id: Id,
    /// The mutex makes the error `Sync`, which a payload need not be.
    panic: Option<Box<Mutex<Payload>>>,
}

impl JoinError {
    #[cold]
    pub(super) fn new(id: Id, failure: Failure) -> Self {
        let panic = match failure {
            Failure::Cancelled => None,
            Failure::Panicked(payload) => Some(Box::new(Mutex::new(*payload))),
        };
        Self { id, panic }
    }

    /// Whether the task was aborted or killed, or its executor dropped.
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// Whether the task's future panicked, in a poll or in its destructor.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }

    /// The id of the task.
    pub fn id(&self) -> Id {
        self.id
    }

    /// The panic's payload, as [`std::panic::resume_unwind`] takes it.
    ///
    /// # Panics
    /// If the task was cancelled.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic()
            .expect("`into_panic` on a task that was cancelled; check `is_panic`")
    }

    /// The panic's payload.
    ///
    /// # Errors
    /// Hands the error back if the task was cancelled.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self.panic {
            Some(payload) => Ok(payload.into_inner().unwrap_or_else(PoisonError::into_inner)),
            None => Err(self),
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.id;
        let Some(payload) = &self.panic else {
            return write!(f, "task {id} was cancelled");
        };
        let payload = payload.lock().unwrap_or_else(PoisonError::into_inner);
        let message = unwind::message(&**payload).map(str::to_owned);
        drop(payload);
        match message {
            Some(message) => write!(f, "task {id} panicked: {message}"),
            None => write!(f, "task {id} panicked"),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}
