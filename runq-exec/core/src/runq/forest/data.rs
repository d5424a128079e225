//! The forest's fields. The files that import this one hold its methods.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::Waker;

use rustc_hash::FxBuildHasher;

use super::key_map::KeyMap;
use super::queues::Queues;
use super::slots::Slots;
use super::wait::Waits;
use crate::runq::ids::Id;
use crate::runq::strip::Strip;

pub(in crate::runq) struct Forest {
    pub slots: Slots,
    pub queues: Queues,
    /// The strips that are not spawned tasks. They are kept apart so that slots stay small.
    pub bare_strips: KeyMap<BareStrip>,
    pub names: KeyMap<Arc<str>>,
    /// Indexed by key, and valid for slots marked `NOTED`.
    pub waits: Vec<Waits>,
    /// Wakers to wake as soon as the borrow ends.
    pub deferred_wakers: Vec<Waker>,
    /// Ends the current burst: which strip is next has to be worked out afresh.
    pub interrupt: bool,
    /// Whether a running executor will call `trim`, so that freeing a slot need not.
    pub defers_trim: bool,
}

/// A strip that is not a spawned task.
pub(in crate::runq) struct BareStrip {
    pub id: Id,
    /// `None` while it runs, and for the future of a `block_on`, which stays on the stack.
    pub strip: Option<Strip>,
}

impl Forest {
    pub const fn new() -> Self {
        Self {
            slots: Slots::new(),
            queues: Queues::new(),
            bare_strips: HashMap::with_hasher(FxBuildHasher),
            names: HashMap::with_hasher(FxBuildHasher),
            waits: Vec::new(),
            deferred_wakers: Vec::new(),
            interrupt: false,
            defers_trim: false,
        }
    }
}
