//! An earlier run again, with the preemptions that let another strip into one of its gaps.

use super::replay::Replay;
use crate::model::{AtomicSite, Deviation, Ending, PollId, Question, StableId, TaskIndex};
use crate::strategy::{Ready, Strategy};

pub(super) struct AtGap {
    base: Replay,
    points: Vec<PollId>,
    /// The task of the last point, until its poll ends or blocks. It gives way at every chance,
    /// because the other party may have had to wait for a lock that it held.
    yielding: Option<StableId>,
    free: Vec<Ready>,
}

impl AtGap {
    pub fn new(deviations: &[Deviation], points: Vec<PollId>) -> Self {
        Self {
            base: Replay::new(deviations),
            points,
            yielding: None,
            free: Vec::new(),
        }
    }

    /// Its place among those that wait, if it is one of them.
    fn turn(&self, poll: PollId) -> Option<usize> {
        let is_yielding = poll.is_preempted() && self.yielding == Some(poll.task);
        let place = self.points.iter().position(|point| *point == poll);
        place.or(is_yielding.then_some(self.points.len()))
    }
}

impl Strategy for AtGap {
    fn pick(&mut self, ready: &[Ready]) -> usize {
        let mut free = std::mem::take(&mut self.free);
        free.clear();
        free.extend(ready.iter().filter(|it| self.turn(it.poll).is_none()));
        let picked = match free.is_empty() {
            true => ready.iter().min_by_key(|it| self.turn(it.poll)),
            false => free.get(self.base.pick(&free)),
        };
        let place = picked.and_then(|picked| ready.iter().position(|it| it.poll == picked.poll));
        self.free = free;
        place.unwrap_or(0)
    }

    fn observe(&mut self, task: TaskIndex, poll: PollId, ending: Ending) {
        self.yielding
            .take_if(|it| *it == poll.task && ending != Ending::Preempted);
        self.base.observe(task, poll, ending);
    }

    fn preempts(&mut self, rest: PollId, site: AtomicSite, earlier: u32) -> bool {
        if self.points.last() == Some(&rest) {
            self.yielding = Some(rest.task);
        }
        self.turn(rest).is_some() || self.base.preempts(rest, site, earlier)
    }

    fn has_answer(&self, question: Question) -> bool {
        self.base.has_answer(question)
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        self.base.answer(question, options)
    }
}
