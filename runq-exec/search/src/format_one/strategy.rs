//! How one run in a search of format 1 made its choices.

use std::any::Any;
use std::collections::BTreeMap;

use crate::model::{Ending, PollId, Question, Record, StableId, Task, TaskIndex, Topic};
use crate::rng::Rng;
use crate::strategy::{Ready, Strategy};

const TOPICS: usize = Topic::Reorder as usize + 1;

/// What a `Method::FormatOne` holds.
#[derive(Clone)]
pub(super) struct Run {
    pub kind: Kind,
    pub seed: u64,
    pub sizes: Sizes,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// As production does, but this question gets the answer 1.
    Cancel(Option<Question>),
    /// As production does, but for these. Each is the number of a choice, and the option to take.
    Path(Vec<(usize, u32)>),
    /// A random walk, in which a task's weight is the polls that it has left.
    Urw,
    /// Each poll has a random priority.
    Pos,
    /// Each task has a random priority, and at `depth - 1` steps the running one gets the lowest.
    Pct {
        depth: u32,
    },
    Uniform,
}

impl Run {
    /// One that is not random.
    pub fn of(kind: Kind) -> Self {
        let (seed, sizes) = Default::default();
        Self { kind, seed, sizes }
    }
}

/// Running means over the earlier runs.
#[derive(Clone, Default)]
pub(super) struct Sizes {
    /// The polls of each task and all its descendants.
    polls: BTreeMap<StableId, u32>,
    steps: u32,
    questions: [u32; TOPICS],
}

impl Sizes {
    pub fn learn(&mut self, record: &Record) {
        let blend = |mean: &mut u32, seen: u32| match *mean {
            0 => *mean = seen,
            earlier => *mean = (u64::from(earlier) + u64::from(seen)).div_ceil(2) as u32,
        };
        let (mut polls, mut questions) = (vec![0; record.tasks.len()], [0_u32; TOPICS]);
        for (index, task) in record.tasks.iter().enumerate().rev() {
            polls[index] += task.polls;
            if task.parent != index {
                polls[task.parent] += polls[index];
            }
            blend(self.polls.entry(task.id).or_default(), polls[index]);
            for (sum, asked) in questions.iter_mut().zip(&*task.questions) {
                *sum = sum.saturating_add(*asked);
            }
        }
        blend(&mut self.steps, record.steps.len() as u32);
        for (mean, asked) in self.questions.iter_mut().zip(&questions) {
            blend(mean, *asked);
        }
    }
}

pub(crate) fn strategy_for(run: &dyn Any) -> Box<dyn Strategy> {
    let run: &Run = run.downcast_ref().expect("only `rerun_search` makes one");
    let mut frozen = Frozen {
        run: run.clone(),
        rng: Rng::seeded(run.seed),
        one_in: [None; TOPICS],
        tasks: Vec::new(),
        choices: 0,
        steps: 0,
        demotion_steps: Vec::new(),
        yield_limit: 0,
    };
    if let Kind::Pct { depth } = run.kind {
        let (rng, expected) = (&frozen.rng, frozen.expected_steps());
        for _ in 1..depth {
            frozen.demotion_steps.push(1 + rng.below(expected));
        }
        frozen.yield_limit = 4 + rng.below(2 * expected);
    }
    Box::new(frozen)
}

struct Frozen {
    run: Run,
    rng: Rng,
    /// The odds of each kind of fault, drawn when first needed. Zero is never.
    one_in: [Option<u32>; TOPICS],
    /// Each task's weight or priority, and how often it has yielded in a row.
    tasks: Vec<(i64, u32)>,
    /// Those that a path has met.
    choices: usize,
    // The rest are for PCT.
    steps: u32,
    demotion_steps: Vec<u32>,
    yield_limit: u32,
}

impl Frozen {
    fn expected_steps(&self) -> u32 {
        self.run.sizes.steps.clamp(1, 1 << 30)
    }

    fn task(&mut self, index: TaskIndex) -> &mut (i64, u32) {
        self.tasks.resize(self.tasks.len().max(index + 1), (0, 0));
        &mut self.tasks[index]
    }

    fn draw_priority(&mut self, index: TaskIndex) {
        self.task(index).0 = self.rng.below(u32::MAX).into();
    }
}

/// The option that `path` takes at its next choice.
fn follow(path: &[(usize, u32)], choices: &mut usize, options: u32) -> u32 {
    let branch = path.iter().find(|(choice, _)| choice == choices);
    *choices += 1;
    branch.map_or(0, |&(_, option)| option.min(options - 1))
}

impl Strategy for Frozen {
    fn reorders(&self) -> bool {
        !matches!(self.run.kind, Kind::Cancel(_))
    }

    fn admit(&mut self, index: TaskIndex, task: &Task) {
        match self.run.kind {
            Kind::Urw => {
                let expected = self
                    .run
                    .sizes
                    .polls
                    .get(&task.id)
                    .map_or(1, |&it| it.into());
                self.task(index).0 = expected;
                self.task(task.parent).0 -= expected;
            }
            Kind::Pos | Kind::Pct { .. } => self.draw_priority(index),
            _ => {}
        }
    }

    fn pick(&mut self, ready: &[Ready]) -> usize {
        let rank = |place: usize| self.tasks[ready[place].task].0;
        match &self.run.kind {
            Kind::Cancel(_) => 0,
            Kind::Path(path) => follow(path, &mut self.choices, ready.len() as u32) as usize,
            Kind::Uniform => self.rng.below(ready.len() as u32) as usize,
            Kind::Pos | Kind::Pct { .. } => {
                (0..ready.len()).max_by_key(|&it| rank(it)).unwrap_or(0)
            }
            Kind::Urw => {
                let weight = |place| rank(place).clamp(1, 1 << 24) as u32;
                let mut ticket = self.rng.below((0..ready.len()).map(weight).sum());
                let mut place = 0;
                while ticket >= weight(place) {
                    ticket -= weight(place);
                    place += 1;
                }
                place
            }
        }
    }

    fn observe(&mut self, task: TaskIndex, _: PollId, ending: Ending) {
        self.steps += 1;
        match self.run.kind {
            Kind::Urw => self.task(task).0 -= 1,
            Kind::Pos => self.draw_priority(task),
            Kind::Pct { .. } => {
                let yields = &mut self.task(task).1;
                *yields = if ending == Ending::Yielded {
                    *yields + 1
                } else {
                    0
                };
                if *yields >= self.yield_limit
                    || self.steps > 2 * self.expected_steps() + 64
                    || self.demotion_steps.contains(&self.steps)
                {
                    // This is below every priority so far.
                    self.tasks[task] = (-i64::from(self.steps), 0);
                }
            }
            _ => {}
        }
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        use Topic::{Choose, EarlyStart, JoinOrder, ScopeChild, SelectOrder, TimerTie};
        let (rng, topic) = (&self.rng, question.topic as usize);
        match (&self.run.kind, question.topic) {
            (Kind::Cancel(cancelled), _) => u32::from(*cancelled == Some(question)),
            (Kind::Path(path), _) => follow(path, &mut self.choices, options),
            (_, SelectOrder | JoinOrder | ScopeChild | EarlyStart | TimerTie | Choose) => {
                rng.below(options)
            }
            _ => {
                let scales = self.run.sizes.questions[topic].clamp(2, 1 << 24).ilog2() + 1;
                let one_in = *self.one_in[topic].get_or_insert_with(|| match rng.below(4) {
                    0 => 0,
                    _ => 2 << rng.below(scales),
                });
                match one_in > 0 && rng.below(one_in) == 0 {
                    true => 1 + rng.below(options - 1),
                    false => 0,
                }
            }
        }
    }
}
