//! Reads into tokio's `ReadBuf` without clearing it first.
//!
//! Codecs offer all their spare capacity to every read. Clearing it each time would make a large
//! frame that arrives in small pieces cost quadratic time.

#![allow(unsafe_code)]

use std::io;
use std::task::{Context, Poll};

use socket2::Socket;
use tokio::io::ReadBuf;

use super::stream::{MAX_SIMULATED_READ, Stream};
use super::wire::Wire;
use crate::reactor::Direction::Read;

impl Stream {
    pub fn poll_read_buf(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Wire::Os(source) = &self.0 else {
            let room = buf.initialize_unfilled_to(buf.remaining().min(MAX_SIMULATED_READ));
            return self.poll_read(cx, room).map_ok(|count| buf.advance(count));
        };
        let wanted = buf.remaining();
        source
            .poll_transfer(Read, cx, wanted, |socket| initialize_from(socket, buf))
            .map_ok(|count| buf.advance(count))
    }
}

/// Receives into the unfilled part of `buf`, and marks the bytes as initialised.
#[inline]
fn initialize_from(socket: &Socket, buf: &mut ReadBuf<'_>) -> io::Result<usize> {
    // SAFETY: the slice goes only to `recv`, which never writes uninitialised bytes.
    let count = socket.recv(unsafe { buf.unfilled_mut() })?;
    // SAFETY: `recv` without flags has written the first `count` bytes of the unfilled part.
    unsafe { buf.assume_init(count) };
    Ok(count)
}
