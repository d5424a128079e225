//! Another strategy, with a stop of the process, and the losses of a power cut.
//!
//! No other strategy but a replay is asked about those, so the base makes the same choices as it
//! would without them.

use crate::model::{
    AtomicSite, Ending, Loss, Lost, PollId, Question, StableId, Stop, StopAt, StopKind, Task,
    TaskIndex, Topic,
};
use crate::rng::Rng;
use crate::strategy::{Ready, Strategy};

pub(super) struct Stopping {
    base: Box<dyn Strategy>,
    stop: Stop,
    rng: Rng,
    points: u32,
    /// The blocks and the names that have been asked about in this step.
    blocks: u32,
    names: u32,
    /// The tasks that are preempted now. `None` until one has been.
    preempted: Option<Vec<StableId>>,
}

impl Stopping {
    pub fn new(base: Box<dyn Strategy>, stop: Stop, seed: u64) -> Self {
        Self {
            base,
            stop,
            rng: Rng::seeded(seed),
            points: 0,
            blocks: 0,
            names: 0,
            preempted: None,
        }
    }

    fn is_due(&mut self, task: StableId) -> bool {
        self.points += 1;
        match self.stop.at {
            StopAt::Point(earlier) => self.points > earlier,
            StopAt::Resumed => {
                (self.preempted.as_ref()).is_some_and(|all| all.iter().all(|it| *it == task))
            }
            StopAt::End => false,
        }
    }

    fn kind(&self) -> StopKind {
        match self.stop.loss {
            Loss::Nothing => StopKind::Kill,
            _ => StopKind::PowerCut,
        }
    }

    fn lose_data(&mut self) -> Option<Lost> {
        self.blocks += 1;
        match self.stop.loss {
            Loss::Nothing | Loss::FirstName => None,
            Loss::Everything | Loss::AllData => Some(Lost::RestOfWrite),
            Loss::OneBlock(older) => (self.blocks == older + 1).then_some(Lost::Block),
            Loss::LaterBlocks => (self.blocks > 1).then_some(Lost::RestOfWrite),
            Loss::ByChance(one_in) => (self.rng.below(one_in) == 0)
                .then(|| [Lost::RestOfWrite, Lost::Block][self.rng.below(2) as usize]),
        }
    }

    fn loses_name(&mut self) -> bool {
        self.names += 1;
        match self.stop.loss {
            Loss::FirstName => self.names == 1,
            // Losing a name hides the data under it, so that is rarer.
            Loss::ByChance(one_in) => self.rng.below(one_in + 1) == 0,
            loss => loss == Loss::Everything,
        }
    }
}

impl Strategy for Stopping {
    fn reorders(&self) -> bool {
        self.base.reorders()
    }

    fn admit(&mut self, index: TaskIndex, task: &Task) {
        self.base.admit(index, task);
    }

    fn pick(&mut self, ready: &[Ready]) -> usize {
        self.base.pick(ready)
    }

    fn observe(&mut self, task: TaskIndex, poll: PollId, ending: Ending) {
        (self.blocks, self.names) = (0, 0);
        if let Some(preempted) = &mut self.preempted {
            preempted.retain(|it| *it != poll.task);
        }
        if ending == Ending::Preempted {
            self.preempted.get_or_insert_default().push(poll.task);
        }
        self.base.observe(task, poll, ending);
    }

    fn preempts(&mut self, rest: PollId, site: AtomicSite, earlier: u32) -> bool {
        self.base.preempts(rest, site, earlier)
    }

    fn has_answer(&self, question: Question) -> bool {
        use Topic::{LoseData, LoseName, Stop, StopAtEnd};
        matches!(question.topic, Stop | StopAtEnd | LoseData | LoseName)
            || self.base.has_answer(question)
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        match question.topic {
            Topic::Stop if !self.is_due(question.task) => 0,
            Topic::Stop | Topic::StopAtEnd => self.kind() as u32,
            Topic::LoseData => self
                .lose_data()
                .map_or(0, |it| (it as u32).min(options - 1)),
            Topic::LoseName => self.loses_name().into(),
            _ => self.base.answer(question, options),
        }
    }
}
