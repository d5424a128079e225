//! Work on other threads that would be lost if the process ended with its executor.

use std::cell::RefCell;
use std::sync::Weak;

use crate::unwind::{catch, discard};

/// Returns once the work is done. It is dropped when the work ends by itself.
pub(crate) type Finish = dyn Fn() + Send + Sync;

#[derive(Default)]
pub(super) struct Unfinished(RefCell<Vec<Weak<Finish>>>);

impl Unfinished {
    pub(super) fn add(&self, finish: Weak<Finish>) {
        let mut all = self.0.borrow_mut();
        if all.len() == all.capacity() {
            all.retain(|it| it.strong_count() > 0);
            // So that the next sweep is as many additions away as this one took steps.
            let kept = all.len();
            all.reserve(kept);
        }
        all.push(finish);
    }

    /// Waits for all of it. Never unwinds.
    #[inline]
    pub(super) fn finish(&self) {
        for finish in self.0.borrow().iter().filter_map(Weak::upgrade) {
            discard(catch(|| finish()));
        }
    }
}
