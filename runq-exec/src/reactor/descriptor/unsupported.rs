//! Where mio takes no raw descriptors, a source that has to wait fails.

use std::io;

use mio::{Interest, Registry, Token};

pub(crate) trait Pollable {}

impl<T> Pollable for T {}

pub(super) fn short_transfer_drains(_: &impl Pollable) -> bool {
    false
}

#[derive(Clone, Copy)]
pub(super) struct Descriptor;

impl Descriptor {
    pub(super) fn of(_: &impl Pollable) -> Self {
        Self
    }

    pub(super) fn number(self) -> i32 {
        -1
    }

    pub(super) fn change_interest(
        self,
        _: &Registry,
        _: Token,
        _old: Option<Interest>,
        _new: Option<Interest>,
    ) -> io::Result<()> {
        Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "runq-exec can wait for I/O only on Unix",
        ))
    }
}
