//! Timing each poll, for busy time and for reports of slow ones.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use super::TaskInfo;
use crate::runq::{Burst, Probe, Progress, Runq};

/// A poll or thunk that held the thread too long. `Display` gives one line for a log. See
/// [`on_slow_poll`](crate::ExecutorBuilder::on_slow_poll).
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct SlowPoll {
    /// The real time that it took. A task's last poll includes dropping its future.
    pub duration: Duration,
    /// Whose it was, as the task stood during the poll.
    pub task: TaskInfo,
    /// The name of the task's group or, if that has none, of the nearest above it that has.
    pub group: Option<Arc<str>>,
}

type Hook = Box<dyn FnMut(&SlowPoll)>;

/// Runs an executor's strips one at a time, under a stopwatch.
#[derive(Default)]
pub(crate) struct Meter {
    slow: Option<(Duration, RefCell<Hook>)>,
}

impl Meter {
    pub(crate) fn reporting(threshold: Duration, hook: Hook) -> Self {
        Self {
            slow: Some((threshold, RefCell::new(hook))),
        }
    }

    #[inline(never)]
    pub(crate) fn run(&self, root: &Runq, burst: Burst<'_, '_>) -> Progress {
        let mut probe = Probe::default();
        let mut progress = root.run(Burst {
            probe: Some(&mut probe),
            ..burst
        });
        if let (Some((threshold, hook)), Some(leaf)) = (&self.slow, probe.leaf)
            && probe.cost >= *threshold
        {
            let report = SlowPoll {
                duration: probe.cost,
                task: TaskInfo::running(&leaf),
                group: leaf.group,
            };
            // The hook cannot run the executor, so it is never re-entered.
            progress.panic.guard(|| hook.borrow_mut()(&report));
        }
        progress
    }
}
