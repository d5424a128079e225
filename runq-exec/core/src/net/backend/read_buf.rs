//! Reads into buffers without clearing them first.
//!
//! Codecs offer all their spare capacity to every read. Clearing it each time would make a large
//! frame that arrives in small pieces cost quadratic time.

#![allow(unsafe_code)]

use std::io;

use bytes::BufMut;
use socket2::{SockAddr, Socket};

/// Appends a stream's bytes to `buf`.
#[inline]
pub(super) fn recv(socket: &Socket, buf: &mut impl BufMut) -> io::Result<usize> {
    // SAFETY: the slice goes only to `recv`, which never writes uninitialised bytes.
    let count = socket.recv(unsafe { buf.chunk_mut().as_uninit_slice_mut() })?;
    // SAFETY: `recv` without flags has written the first `count` bytes of the chunk.
    unsafe { buf.advance_mut(count) };
    Ok(count)
}

/// Appends a datagram, or a stream's bytes, to `buf`.
pub(super) fn recv_from(
    socket: &Socket,
    buf: &mut impl BufMut,
    peeks: bool,
) -> io::Result<(usize, SockAddr)> {
    // SAFETY: the slice goes only to the calls below, which never write uninitialised bytes.
    let room = unsafe { buf.chunk_mut().as_uninit_slice_mut() };
    let (count, sender) = match peeks {
        true => socket.peek_from(room)?,
        false => socket.recv_from(room)?,
    };
    // SAFETY: without `MSG_TRUNC`, the call has written the first `count` bytes of the chunk.
    unsafe { buf.advance_mut(count) };
    Ok((count, sender))
}

/// Appends a stream's bytes to tokio's buffer.
#[cfg(feature = "tokio-io")]
#[inline]
pub(super) fn recv_into_tokio(
    socket: &Socket,
    buf: &mut tokio::io::ReadBuf<'_>,
) -> io::Result<usize> {
    // SAFETY: the slice goes only to `recv`, which never writes uninitialised bytes.
    let count = socket.recv(unsafe { buf.unfilled_mut() })?;
    // SAFETY: `recv` without flags has written the first `count` bytes of the unfilled part.
    unsafe { buf.assume_init(count) };
    buf.advance(count);
    Ok(count)
}
