//! Making, duplicating, closing and controlling descriptors of any kind.

#![deny(unsafe_code)]

use std::ffi::c_int;
use std::rc::Rc;

use libc::{EINVAL, O_CLOEXEC, O_NONBLOCK};

use super::arguments::{Call, Pointer};
use crate::descriptors::file::{ANY, Kind};
use crate::descriptors::{Counter, Error, File, PipeEnd, Result, fail, not_modelled, require};
use crate::process::Process;

/// Gives a number to a new file. `flags` may have `O_CLOEXEC` and `O_NONBLOCK`.
pub fn open(process: &Process, flags: c_int, file: Rc<dyn File>) -> Result<usize> {
    require(flags & !(O_CLOEXEC | O_NONBLOCK) == 0, EINVAL)?;
    Ok(process.descriptors.open(flags, || Ok([file]))?[0] as usize)
}

pub fn pipe(process: &Process, numbers: Pointer<[c_int; 2]>, flags: c_int) -> Result<usize> {
    if flags & libc::O_DIRECT != 0 {
        return not_modelled("a pipe of packets (`O_DIRECT`)");
    }
    require(flags & !(O_CLOEXEC | O_NONBLOCK) == 0, EINVAL)?;
    let ends = || Ok(PipeEnd::pair().map(|end| Rc::new(end) as _));
    numbers.write(process.descriptors.open(flags, ends)?)
}

pub fn counter(process: &Process, value: u32, flags: c_int) -> Result<usize> {
    let counter = Counter::new(value.into(), flags & libc::EFD_SEMAPHORE != 0);
    open(process, flags & !libc::EFD_SEMAPHORE, Rc::new(counter))
}

/// The kernel closes the number itself.
pub fn close(process: &Process, call: Call, number: c_int) -> Result<usize> {
    process.open_files.set(number, None);
    process.file_locks.notify(ANY);
    let was_simulated = process.descriptors.get(number).is_ok();
    process.descriptors.set(number, None);
    if was_simulated {
        call.make()
    } else {
        Err(Error::Real)
    }
}

pub fn close_range(
    process: &Process,
    call: Call,
    first: u32,
    last: u32,
    flags: u32,
) -> Result<usize> {
    call.make()?;
    if flags & libc::CLOSE_RANGE_CLOEXEC == 0 {
        process.descriptors.close_range(first, last);
        process.file_locks.notify(ANY);
    }
    Ok(0)
}

/// For each call whose result is a duplicate of `number`.
pub fn duplicate(process: &Process, call: Call, number: c_int) -> Result<usize> {
    let (file, copy) = (process.descriptors.find(number)?, call.make()?);
    process.descriptors.set(copy as c_int, file);
    (process.open_files).set(copy as c_int, process.open_files.get(number));
    process.file_locks.notify(ANY);
    Ok(copy)
}

/// fcntl(2).
pub fn control(
    process: &Process,
    call: Call,
    number: c_int,
    command: c_int,
    value: c_int,
) -> Result<usize> {
    if let libc::F_DUPFD | libc::F_DUPFD_CLOEXEC = command {
        return duplicate(process, call, number);
    }
    let file = process.descriptors.get(number)?;
    let is_nonblocking = &file.state().is_nonblocking;
    let pipe = file.downcast::<PipeEnd>().ok_or(Error::Number(libc::EBADF));
    match command {
        libc::F_GETFD | libc::F_SETFD => call.make(),
        libc::F_GETFL => {
            Ok((file.access_mode() | if is_nonblocking.get() { O_NONBLOCK } else { 0 }) as usize)
        }
        libc::F_SETFL if value & (libc::O_ASYNC | libc::O_DIRECT | libc::O_APPEND) != 0 => {
            not_modelled("`O_ASYNC`, `O_DIRECT` or `O_APPEND` on a socket or a pipe")
        }
        libc::F_SETFL => {
            is_nonblocking.set(value & O_NONBLOCK != 0);
            Ok(0)
        }
        libc::F_GETPIPE_SZ => Ok(pipe?.capacity()),
        libc::F_SETPIPE_SZ => {
            pipe.and_then(|it| it.set_capacity(value as _).and(Ok(it.capacity())))
        }
        _ => not_modelled(format!(
            "the command {command} of `fcntl`, on a socket or a pipe"
        )),
    }
}

/// ioctl(2). Only the requests that take an `int` use `value`.
pub fn request(
    process: &Process,
    call: Call,
    number: c_int,
    request: u32,
    value: Pointer<c_int>,
) -> Result<usize> {
    let file = process.descriptors.get(number)?;
    match request.into() {
        libc::FIOCLEX | libc::FIONCLEX => call.make(),
        libc::FIONBIO => {
            file.state().is_nonblocking.set(value.read()? != 0);
            Ok(0)
        }
        libc::FIONREAD => value.write(file.unread()? as c_int),
        libc::TCGETS | libc::TIOCGWINSZ => fail(libc::ENOTTY),
        _ => not_modelled(format!(
            "the request {request:#x} of `ioctl`, on a socket or a pipe"
        )),
    }
}

pub fn seek(process: &Process, number: c_int) -> Result<usize> {
    match process.descriptors.get(number)?.kind() {
        Kind::Counter | Kind::Timer | Kind::Epoll => Ok(0),
        _ => fail(libc::ESPIPE),
    }
}

/// For a call that is modelled for no simulated descriptor.
pub fn refuse_if_simulated(process: &Process, call: Call, number: c_int) -> Result<usize> {
    process.descriptors.get(number)?;
    not_modelled(format!(
        "system call {} on a socket or a pipe",
        call.number()
    ))
}
