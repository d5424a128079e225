//! `sendmsg`, `recvmsg` and their relatives.

#![deny(unsafe_code)]

use std::ffi::c_int;
use std::os::fd::IntoRawFd;

use libc::{
    MSG_CMSG_CLOEXEC, MSG_CONFIRM, MSG_CTRUNC, MSG_DONTWAIT, MSG_EOR, MSG_MORE, MSG_NOSIGNAL,
    MSG_PEEK, MSG_TRUNC, MSG_WAITALL, MSG_WAITFORONE, SCM_RIGHTS, SOL_SOCKET,
};

use super::arguments::{Array, Buffers, Header, Headers, Pointer, Room, ShortArray};
use super::sockets::with_socket;
use super::transfers;
use crate::descriptors::file::{Control, Message, Passed};
use crate::descriptors::socket::{Socket, int};
use crate::descriptors::{Error, File, Result, not_modelled};
use crate::process::Process;
use crate::real;

/// The size of a `cmsghdr`, which is its length in 8 bytes, its level and its type.
const HEADER: usize = 16;
const ALIGNMENT: usize = 8;

fn check_flags(flags: c_int, modelled: c_int) -> Result<()> {
    match flags & !(modelled | MSG_DONTWAIT | MSG_NOSIGNAL) {
        0 => Ok(()),
        libc::MSG_OOB => not_modelled("urgent data (`MSG_OOB`)"),
        libc::MSG_ERRQUEUE => not_modelled("a socket's queue of errors (`MSG_ERRQUEUE`)"),
        others => not_modelled(format!("the flags {others:#x} of `send` or `recv`")),
    }
}

fn send(
    process: &Process,
    socket: &dyn Socket,
    (address, buffers, mut controls): (&[u8], Buffers, &[u8]),
    flags: c_int,
) -> Result<usize> {
    // On a stream, `MSG_MORE` only asks for a delay.
    let more = if (socket as &dyn File).is_stream() {
        MSG_MORE
    } else {
        0
    };
    check_flags(flags, more | MSG_EOR | MSG_CONFIRM)?;
    let mut message = Message {
        bytes: buffers.slices(),
        address: address.into(),
        ..Message::default()
    };
    while controls.len() >= HEADER {
        let (length, level, kind) = (
            int(controls)? as usize,
            int(&controls[8..])?,
            int(&controls[12..])?,
        );
        let data = controls
            .get(HEADER..length)
            .ok_or(Error::Number(libc::EINVAL))?;
        if (level, kind) == (SOL_SOCKET, SCM_RIGHTS) {
            for number in data.chunks_exact(size_of::<c_int>()).flat_map(int) {
                message.descriptors.push(Passed {
                    number: real::duplicate(number)?,
                    file: process.descriptors.find(number)?,
                });
            }
        } else {
            let data = data.into();
            message.controls.push(Control { level, kind, data });
        }
        controls = (controls.get(length.next_multiple_of(ALIGNMENT)..)).unwrap_or_default();
    }
    transfers::send(process, socket, message, flags)
}

/// Gives the call's result too.
fn receive(
    process: &Process,
    socket: &dyn File,
    buffers: &Buffers,
    flags: c_int,
) -> Result<(Message<Vec<u8>>, usize)> {
    let whole_size = if socket.is_stream() { 0 } else { MSG_TRUNC };
    check_flags(
        flags,
        whole_size | MSG_PEEK | MSG_WAITALL | MSG_CMSG_CLOEXEC,
    )?;
    let message = transfers::receive(process, socket, buffers.len(), flags)?;
    buffers.fill(0, &message.bytes);
    let most = if flags & MSG_TRUNC == 0 {
        buffers.len()
    } else {
        usize::MAX
    };
    let size = message.bytes.len().min(most);
    Ok((message, size))
}

fn receive_into(
    process: &Process,
    socket: &dyn File,
    header: Header,
    flags: c_int,
) -> Result<usize> {
    let (address, buffers, room) = header.parts()?;
    let (mut message, size) = receive(process, socket, &buffers, flags)?;
    address.fill(0, &message.address);
    // Those that do not fit are closed.
    let fitting = room.len().saturating_sub(HEADER) / size_of::<c_int>();
    let mut is_cut = message.descriptors.len() > fitting;
    let install = |Passed { number, file }| {
        let number = number.into_raw_fd();
        process.descriptors.set(number, file);
        if flags & MSG_CMSG_CLOEXEC != 0 {
            real::set_close_on_exec(number);
        }
        number.to_ne_bytes()
    };
    let data = Vec::from_iter(
        message
            .descriptors
            .into_iter()
            .take(fitting)
            .flat_map(install),
    );
    let (level, kind) = (SOL_SOCKET, SCM_RIGHTS);
    (message.controls).extend((!data.is_empty()).then_some(Control { level, kind, data }));
    let mut used = 0;
    for Control { level, kind, data } in message.controls {
        let length = (room.len() - used).min(HEADER + data.len());
        is_cut |= length < HEADER + data.len();
        if length >= HEADER {
            let parts = [
                &length.to_ne_bytes()[..],
                &level.to_ne_bytes(),
                &kind.to_ne_bytes(),
                &data,
            ];
            room.fill(used, &parts.concat());
            used = room.len().min(used + length.next_multiple_of(ALIGNMENT));
        }
    }
    let found = [
        (MSG_TRUNC, message.bytes.len() > buffers.len()),
        (MSG_CTRUNC, is_cut),
    ];
    let found: c_int = found.iter().filter(|it| it.1).map(|it| it.0).sum();
    header.finish(
        message.address.len(),
        used,
        found | flags & MSG_CMSG_CLOEXEC,
    )?;
    Ok(size)
}

fn send_from(
    process: &Process,
    socket: &dyn Socket,
    header: Header,
    flags: c_int,
) -> Result<usize> {
    let (address, buffers, controls) = header.parts()?;
    send(
        process,
        socket,
        (address.bytes(), buffers, controls.bytes()),
        flags,
    )
}

/// Moves a message for each header until one fails, which is an error only if it is the first.
fn for_each(
    headers: Headers,
    mut transfer: impl FnMut(Header, usize) -> Result<usize>,
) -> Result<usize> {
    let mut count = 0;
    for (header, size) in headers.items() {
        match transfer(header, count) {
            Err(Error::Number(_)) if count > 0 => break,
            result => size.write(result? as u32)?,
        };
        count += 1;
    }
    Ok(count)
}

pub fn send_to(
    process: &Process,
    number: c_int,
    buffer: Array<u8>,
    flags: c_int,
    to: ShortArray<u8>,
) -> Result<usize> {
    with_socket(process, number, |it| {
        send(
            process,
            it,
            (to.0.bytes(), Buffers::one(buffer)?, &[]),
            flags,
        )
    })
}

pub fn receive_from(
    process: &Process,
    number: c_int,
    buffer: Array<u8>,
    flags: c_int,
    from: Room,
) -> Result<usize> {
    with_socket(process, number, |it| {
        let (message, size) = receive(process, it, &Buffers::one(buffer)?, flags)?;
        from.put_address(&message.address).and(Ok(size))
    })
}

pub fn send_one(process: &Process, number: c_int, header: Header, flags: c_int) -> Result<usize> {
    with_socket(process, number, |it| send_from(process, it, header, flags))
}

pub fn receive_one(
    process: &Process,
    number: c_int,
    header: Header,
    flags: c_int,
) -> Result<usize> {
    with_socket(process, number, |it| {
        receive_into(process, it, header, flags)
    })
}

pub fn send_many(
    process: &Process,
    number: c_int,
    headers: Headers,
    flags: c_int,
) -> Result<usize> {
    with_socket(process, number, |it| {
        for_each(headers, |header, _| send_from(process, it, header, flags))
    })
}

pub fn receive_many(
    process: &Process,
    number: c_int,
    headers: Headers,
    flags: c_int,
    timeout: Pointer<libc::timespec>,
) -> Result<usize> {
    with_socket(process, number, |socket| {
        if !timeout.is_null() {
            return not_modelled("the timeout of `recvmmsg`");
        }
        for_each(headers, |header, count| {
            let hurry = if count > 0 && flags & MSG_WAITFORONE != 0 {
                MSG_DONTWAIT
            } else {
                0
            };
            receive_into(process, socket, header, flags & !MSG_WAITFORONE | hurry)
        })
    })
}
