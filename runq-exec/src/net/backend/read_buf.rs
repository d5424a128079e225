//! Reads into tokio's `ReadBuf` without clearing it first.
//!
//! Codecs offer all their spare capacity to every read. Clearing it each time would make a large
//! frame that arrives in small pieces cost quadratic time.

#![allow(unsafe_code)]

use std::io;
use std::task::{Context, Poll, ready};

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
        // SAFETY: the slice goes only to `recv`, which never writes uninitialised bytes.
        let unfilled = unsafe { buf.unfilled_mut() };
        let wanted = unfilled.len();
        let count = ready!(source.poll_transfer(Read, cx, wanted, |socket| socket.recv(unfilled)))?;
        // SAFETY: `recv` without flags has written the first `count` bytes of the unfilled part.
        unsafe { buf.assume_init(count) };
        buf.advance(count);
        Poll::Ready(Ok(()))
    }
}
