//! An earlier run again, with the preemptions that let another strip into one of its gaps.

use super::replay::Replay;
use crate::model::{AtomicSite, Deviation, Ending, Moment, PollId, Question, StableId, TaskIndex};
use crate::strategy::{Ready, Strategy};

/// Strips stay in step for this many operations each. Every one is a deviation to shrink away.
const TURNS_IN_STEP: usize = 32;

pub(super) struct AtGap {
    base: Replay,
    points: Vec<PollId>,
    /// The task of the last point, until its poll ends or blocks. It gives way at every chance,
    /// because the other party may have had to wait for a lock that it held.
    yielding: Option<StableId>,
    /// If the tasks of the points go in step, how often each has been stopped.
    stops: Vec<usize>,
    free: Vec<Ready>,
}

impl AtGap {
    pub fn new(deviations: &[Deviation], points: Vec<PollId>, in_step: bool) -> Self {
        Self {
            base: Replay::new(deviations),
            stops: vec![0; if in_step { points.len() } else { 0 }],
            points,
            yielding: None,
            free: Vec::new(),
        }
    }

    /// Its place among those that wait, if it is one of them.
    fn turn(&self, poll: PollId) -> Option<usize> {
        if let Some(party) = self.party(poll) {
            let stops = self.stops[party];
            return (stops > 0).then_some(stops * self.points.len() + party);
        }
        let is_yielding = poll.is_preempted() && self.yielding == Some(poll.task);
        let place = self.points.iter().position(|point| *point == poll);
        place.or(is_yielding.then_some(self.points.len()))
    }

    /// Its place among those that go in step, if it is the rest of a poll of one of them.
    fn party(&self, poll: PollId) -> Option<usize> {
        let mut parties = self.points.iter().take(self.stops.len());
        parties.position(|point| poll.is_preempted() && point.task == poll.task)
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
        if let Some(party) = self.party(rest) {
            let stops = match self.stops[party] {
                0 => self.points[party] == rest,
                // Just after an unlock, the next in line has not been woken yet.
                stops => stops < TURNS_IN_STEP && site.moment == Moment::Before,
            };
            self.stops[party] += usize::from(stops);
            return stops || self.base.preempts(rest, site, earlier);
        } else if self.points.last() == Some(&rest) {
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
