//! Another strategy, with preemptions.
//!
//! A preempted strip waits until no other is ready. However much unrelated work lies between, the
//! other party to a race then gets to its own side of it.

use crate::model::{Aim, AtomicSite, Ending, PollId, Question, Task, TaskIndex};
use crate::rng::Rng;
use crate::strategy::{Ready, Strategy};

pub(super) struct Preempting {
    base: Box<dyn Strategy>,
    aim: Aim,
    rng: Rng,
    /// In some runs a preempted strip may go on sooner, before the other party has finished.
    is_impatient: bool,
    others: Vec<Ready>,
}

impl Preempting {
    pub fn new(base: Box<dyn Strategy>, aim: Aim, seed: u64) -> Self {
        let rng = Rng::seeded(seed);
        Self {
            base,
            aim,
            is_impatient: seed % 6 == 1,
            rng,
            others: Vec::new(),
        }
    }
}

impl Strategy for Preempting {
    fn admit(&mut self, index: TaskIndex, task: &Task) {
        self.base.admit(index, task);
    }

    fn pick(&mut self, ready: &[Ready]) -> usize {
        let places = |is_preempted| {
            (0..ready.len()).filter(move |&it| ready[it].poll.is_preempted() == is_preempted)
        };
        self.others.clear();
        self.others.extend(places(false).map(|place| ready[place]));
        let preempted = ready.len() - self.others.len();
        let resumes =
            self.others.is_empty() || preempted > 0 && self.is_impatient && self.rng.below(3) == 0;
        let place = match &self.others[..] {
            _ if resumes => places(true).nth(self.rng.below(preempted as u32) as usize),
            [_] => places(false).next(),
            others => places(false).nth(self.base.pick(others)),
        };
        place.unwrap_or(0)
    }

    fn observe(&mut self, task: TaskIndex, poll: PollId, ending: Ending) {
        self.base.observe(task, poll, ending);
    }

    fn preempts(&mut self, _: PollId, site: AtomicSite, earlier: u32) -> bool {
        let aim = &self.aim;
        aim.once.contains(&(site, earlier))
            || aim.always.binary_search(&site).is_ok()
            || aim.by_chance.binary_search(&site).is_ok() && self.rng.below(aim.one_in) == 0
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        self.base.answer(question, options)
    }
}
