//! A request to run strips.

use std::num::NonZeroU32;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::runq::ids::Key;
use crate::runq::thread::Leaf;

/// Polls the future of a `block_on`.
pub type MainFuture<'a> = dyn FnMut(&mut Context<'_>) -> Poll<()> + 'a;

/// A request to run strips: the next one, and those behind it in its queue for as long as
/// neither the end of a turn nor anything else changes which strip is next.
#[derive(Default)]
pub struct Burst<'a, 'main> {
    /// The most strips to run; at least one.
    pub limit: u32,
    pub main: Option<&'a mut MainFuture<'main>>,
    /// Whether an executor is running the queue, so that `spawn` follows the running strip.
    pub by_executor: bool,
    /// A ready strip to run out of turn, alone.
    pub target: Option<Key>,
    /// Puts returned strips at the back, even on an exclusive queue.
    pub round_robin: bool,
    /// Asks for a single strip, measured.
    pub probe: Option<&'a mut Probe>,
    /// What a burst of one strip is taken to cost, in place of the time that it really takes.
    pub assumed_nanos: Option<NonZeroU32>,
}

/// The measurement of one step.
#[derive(Default)]
pub struct Probe {
    pub leaf: Option<Leaf>,
    pub cost: Duration,
}
