//! Converts between tokio's kinds of readiness and the native ones.

use std::ops::BitOr;

use runq_exec_core::io as native;

use super::{Interest, Ready};

const INTERESTS: &[(Interest, native::Interest)] = &[
    (Interest::READABLE, native::Interest::READABLE),
    (Interest::WRITABLE, native::Interest::WRITABLE),
    (Interest::ERROR, native::Interest::ERROR),
    #[cfg(target_os = "linux")]
    (Interest::PRIORITY, native::Interest::PRIORITY),
];

const KINDS: &[(Ready, native::Ready)] = &[
    (Ready::READABLE, native::Ready::READABLE),
    (Ready::WRITABLE, native::Ready::WRITABLE),
    (Ready::READ_CLOSED, native::Ready::READ_CLOSED),
    (Ready::WRITE_CLOSED, native::Ready::WRITE_CLOSED),
    (Ready::ERROR, native::Ready::ERROR),
    #[cfg(target_os = "linux")]
    (Ready::PRIORITY, native::Ready::PRIORITY),
];

pub(crate) fn native_interest(interest: Interest) -> native::Interest {
    let asked = INTERESTS.iter().filter(|it| interest | it.0 == interest);
    (asked.map(|it| it.1).reduce(BitOr::bitor)).expect("`cargo runq` does not support POSIX AIO")
}

pub(crate) fn native_ready(ready: Ready) -> native::Ready {
    let found = KINDS.iter().filter(|it| ready & it.0 == it.0);
    found.fold(native::Ready::EMPTY, |all, it| all | it.1)
}

pub(crate) fn tokio_ready(ready: native::Ready) -> Ready {
    let found = KINDS.iter().filter(|it| ready.contains(it.1));
    found.fold(Ready::EMPTY, |all, it| all | it.0)
}
