//! Reads from a native reader into tokio's buffer.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::ReadBuf;

/// Reads at most `limit` bytes, which bounds how many have to be zeroed first.
pub(crate) fn read_into(
    reader: Pin<&mut impl futures_io::AsyncRead>,
    cx: &mut Context<'_>,
    buf: &mut ReadBuf<'_>,
    limit: usize,
) -> Poll<io::Result<()>> {
    let room = buf.initialize_unfilled_to(buf.remaining().min(limit));
    reader
        .poll_read(cx, room)
        .map_ok(|count| buf.advance(count))
}
