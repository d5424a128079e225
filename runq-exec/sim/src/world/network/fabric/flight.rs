//! How far a stream's bytes have surely got.
//!
//! The simulation sends every write at once. Linux may hold some of it in the send buffer, where it
//! takes room and is lost at a reset. This is the most that it could be holding.

use std::time::Duration;

use runq_exec_core::time::Instant;

/// The bytes of a segment on Ethernet.
pub(super) const SEGMENT: usize = 1448;
/// The segments that may leave before any is acknowledged: the initial congestion window.
const FIRST_SEGMENTS: usize = 10;
/// The unread bytes that a receiver has room for, with the least and the default `SO_RCVBUF`.
const LEAST_WINDOW: usize = 1152;
const DEFAULT_WINDOW: usize = 64_000;
/// The longest that Linux delays an acknowledgement.
const ACK_DELAY: Duration = Duration::from_millis(200);

/// One direction of a connection. Each count of bytes is of the latest that were written.
#[derive(Default)]
pub(super) struct Flight {
    unread: usize,
    /// The bytes that may still be in the send buffer.
    queued: usize,
    /// The bytes that may be waiting for an acknowledgement of earlier ones.
    unsent: usize,
    /// The segments that have left, and may not have been acknowledged.
    segments: usize,
    /// When the first of them left.
    since: Option<Instant>,
}

impl Flight {
    pub fn unread(&self) -> usize {
        self.unread
    }

    pub fn queued(&self) -> usize {
        self.queued
    }

    /// The bytes that may not have left the sender.
    pub fn unsent(&self, recv_buffer: usize) -> usize {
        self.unsent.max(self.past_window(recv_buffer))
    }

    fn past_window(&self, recv_buffer: usize) -> usize {
        let window = recv_buffer.clamp(LEAST_WINDOW, DEFAULT_WINDOW);
        self.unread.saturating_sub(window)
    }

    /// Given time, everything that the receiver has room for is sent and acknowledged.
    pub fn catch_up(&mut self, now: Instant, recv_buffer: usize) {
        if self.since.take_if(|it| *it + ACK_DELAY <= now).is_some() {
            (self.segments, self.unsent) = (0, 0);
            self.queued = self.queued.min(self.past_window(recv_buffer));
        }
    }

    /// Returns whether any of the bytes surely leave now. Without `nodelay`, Nagle's algorithm
    /// holds them while earlier ones are unacknowledged.
    pub fn write(&mut self, count: usize, nodelay: bool, now: Instant) -> bool {
        self.unread += count;
        self.queued += count;
        self.unsent += count;
        self.since.get_or_insert(now);
        (nodelay || self.segments == 0) && self.push()
    }

    /// Sends what the congestion window allows, and returns whether that is anything.
    pub fn push(&mut self) -> bool {
        let count = self.unsent.min((FIRST_SEGMENTS - self.segments) * SEGMENT);
        self.unsent -= count;
        self.segments += count.div_ceil(SEGMENT);
        count > 0
    }

    /// The receiver has answered, which acknowledges what had been sent.
    pub fn acknowledge(&mut self, recv_buffer: usize) {
        self.queued = self.queued.min(self.unsent(recv_buffer));
        self.segments = 0;
        if !self.push() {
            self.since = None;
        }
    }

    /// A writer that found the send buffer full has waited for room.
    pub fn drain(&mut self) {
        self.queued = 0;
    }

    pub fn read(&mut self, count: usize) {
        self.unread -= count;
        self.queued = self.queued.min(self.unread);
        self.unsent = self.unsent.min(self.unread);
    }
}
