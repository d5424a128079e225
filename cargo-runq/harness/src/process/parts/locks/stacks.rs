//! One backtrace for each chain of calls, however often it is met.

use std::backtrace::Backtrace;
use std::cell::OnceCell;

use runq_exec_search::model::Place;
use runq_exec_sim::run::{Frames, places};
use rustc_hash::FxHashMap;

/// The most backtraces that are kept. Each takes some kilobytes, and a tenth of a millisecond.
const STACKS: usize = 1 << 13;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StackId(u16);

#[derive(Default)]
pub(super) struct Stacks {
    by_hash: FxHashMap<u64, StackId>,
    all: Vec<(Backtrace, OnceCell<Frames>)>,
}

impl Stacks {
    /// The calls that are under way, which have this hash. `None` once there is no room.
    pub fn of_caller(&mut self, hash: u64) -> Option<StackId> {
        if !self.by_hash.contains_key(&hash) && self.all.len() < STACKS {
            self.by_hash.insert(hash, StackId(self.all.len() as u16));
            self.all.push((Backtrace::force_capture(), OnceCell::new()));
        }
        self.by_hash.get(&hash).copied()
    }

    pub fn frames(&self, stack: StackId) -> &Frames {
        let (backtrace, frames) = &self.all[usize::from(stack.0)];
        frames.get_or_init(|| Frames::of(backtrace))
    }

    pub fn place(&self, stack: StackId) -> Option<Place> {
        places::of_any_call(self.frames(stack))
    }
}
