//! What the final replay traces, beyond the record of any run.

use std::backtrace::Backtrace;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::places::places;
use super::recorder::Recorder;
use crate::sim::model::{OUTSIDE, Record};

/// One poll of a `select!` clones its waker for each branch.
const BACKTRACES_PER_STEP: usize = 8;

pub(super) struct Trace {
    steps: BTreeSet<usize>,
    /// Where those steps cloned their wakers.
    backtraces: RefCell<BTreeMap<usize, Vec<Backtrace>>>,
}

impl Trace {
    pub fn new(steps: BTreeSet<usize>) -> Self {
        let backtraces = RefCell::default();
        Self { steps, backtraces }
    }

    pub fn waker_cloned(&self, recorder: &Recorder) {
        let step = recorder.record.steps.len().wrapping_sub(1);
        if recorder.current != OUTSIDE && self.steps.contains(&step) {
            let mut backtraces = self.backtraces.borrow_mut();
            let backtraces = backtraces.entry(step).or_default();
            if backtraces.len() == BACKTRACES_PER_STEP {
                drop(backtraces.remove(0));
            }
            backtraces.push(Backtrace::force_capture());
        }
    }

    /// Adds what the report will want to `record`.
    pub fn finish(&self, record: &mut Record) {
        let mut backtraces = self.backtraces.take();
        if record.cause.is_some() && !backtraces.is_empty() {
            let resolve = |step| Some((step, places(&backtraces.remove(&step)?)));
            let steps = record.steps_to_trace().into_iter();
            record.places = steps.filter_map(resolve).collect();
        }
    }
}
