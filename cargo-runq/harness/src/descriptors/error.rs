//! Why a simulated call has no result.

use std::ffi::{c_int, c_long};
use std::fmt::Display;
use std::io::{self, ErrorKind};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(PartialEq)]
pub enum Error {
    /// It fails as Linux's would, with this `errno`.
    Number(c_int),
    /// It is about something real, so the kernel must make it.
    Real,
    /// The test uses this, and the simulation cannot say what Linux would do.
    NotModelled(String),
}

pub fn fail<T>(number: c_int) -> Result<T> {
    Err(Error::Number(number))
}

pub fn require(condition: bool, number: c_int) -> Result<()> {
    if condition { Ok(()) } else { fail(number) }
}

pub fn not_modelled<T>(what: impl Display) -> Result<T> {
    Err(Error::NotModelled(what.to_string()))
}

impl Error {
    pub const WOULD_BLOCK: Self = Self::Number(libc::EAGAIN);

    /// Takes what the kernel gave, which is a negated error number on failure.
    pub fn check(raw: c_long) -> Result<usize> {
        usize::try_from(raw).or(fail(-raw as c_int))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match (error.raw_os_error(), error.kind()) {
            (Some(number), _) => Self::Number(number),
            (None, ErrorKind::WouldBlock) => Self::WOULD_BLOCK,
            (None, ErrorKind::HostUnreachable) => Self::Number(libc::EHOSTUNREACH),
            (None, _) => Self::NotModelled(error.to_string()),
        }
    }
}
