//! Stands in for the journal on the platforms that have no search. None can be made.

#![allow(dead_code, reason = "it mirrors the journal")]

use std::convert::Infallible;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub const RELAY: &str = "runq-relay";
pub const SCRATCH_PREFIX: &str = "runq-";

pub struct Journals {
    pub folder: PathBuf,
    never: Infallible,
}

pub struct Journal(Infallible);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Pulse {}

pub enum Run {
    Schedule(PathBuf),
    Real,
}

impl Journals {
    pub fn create(_: &Path) -> io::Result<Arc<Self>> {
        Err(io::Error::other(
            "the search needs Linux with glibc, on x86-64 or aarch64",
        ))
    }

    pub fn release(&self) {
        match self.never {}
    }
}

macro_rules! methods {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        pub fn $name(&self $(, _: $argument)*) -> $result {
            match self.0 {}
        }
    )*};
}

impl Journal {
    pub fn new(journals: Arc<Journals>) -> Self {
        Self(journals.never)
    }

    pub fn start<T>(&self, _: bool, _: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        match self.0 {}
    }

    methods! {
        begin(Run, bool) -> io::Result<()>;
        was_disturbed() -> bool;
        undo() -> io::Result<()>;
        keep() -> io::Result<()>;
        has_changes() -> bool;
        waited() -> Duration;
        obstacle() -> Option<String>;
        pulse() -> Pulse;
    }
}

impl Pulse {
    pub fn is_held_since(self, _: Self) -> bool {
        false
    }
}

pub fn recover(_: &Path) -> io::Result<()> {
    Ok(())
}

pub use recover as undo_all;

pub fn describe_wait(_: Option<std::ffi::c_long>) -> &'static str {
    ""
}

pub fn relay() -> io::Result<()> {
    Ok(())
}
