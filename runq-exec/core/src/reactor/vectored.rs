//! Chooses the buffers for one vectored call to the OS.

use std::ops::{Deref, Range};

/// `IOV_MAX` on Linux, macOS and the BSDs. A call with more buffers fails.
const MAX_BUFFERS: usize = 1024;

/// The buffers for one call. It starts at one with room, since a count of 0 would mean the end.
pub(crate) fn batch(bufs: &[impl Deref<Target = [u8]>]) -> Range<usize> {
    let start = bufs.iter().position(|buf| !buf.is_empty()).unwrap_or(0);
    start..bufs.len().min(start + MAX_BUFFERS)
}
