//! The documented rules of `Strip`, `Runq` and `Group`, one poll at a time, on plain vectors.

use std::collections::VecDeque;
use std::{iter, mem};

use runq_exec::Turn;

pub type ActorId = usize;
pub type QueueId = usize;
type JobId = usize;

/// A strip that has not started. No list of members is empty.
pub enum Shape {
    Actor(ActorId),
    List(Vec<Shape>),
    Sequence(Vec<Shape>),
    Subtask(Vec<Shape>),
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Policy {
    #[default]
    Fair,
    Exclusive,
    Void,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Thunk,
    Future,
    Task,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Life {
    Alive,
    /// It must be dropped, and not polled.
    Doomed,
    Dropping,
    Dropped,
}

/// A thunk, a future or a task.
pub struct Actor {
    pub kind: Kind,
    pub life: Life,
    pub home: QueueId,
    aborted: bool,
    job: Option<JobId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Job(JobId),
    Turn(QueueId),
}

#[derive(Default)]
pub struct Queue {
    pub policy: Policy,
    pub superior: Option<QueueId>,
    pub is_group: bool,
    pub priority: i32,
    /// `None` is `Turn::Length`.
    polls_per_turn: Option<usize>,
    paused: bool,
    ready: VecDeque<Entry>,
    /// Zero between turns.
    left: usize,
    in_turn: bool,
    /// The sequence or subtask whose members these are.
    owner: Option<JobId>,
}

/// One strip of a queue.
struct Job {
    queue: QueueId,
    state: State,
    body: Option<Body>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    Running { woken: bool, killed: bool },
    Blocked,
    Over,
}

enum Body {
    Fresh(Shape),
    Started(QueueId, VecDeque<Shape>),
}

/// One poll or thunk, from its choice until the turns above it have been charged.
struct Step {
    actor: ActorId,
    /// The running jobs, outermost first, each with the rests of the lists that it began.
    jobs: Vec<(JobId, Vec<Shape>)>,
    queue: QueueId,
    /// What the actor returned, which is put back once the actor has been dropped.
    next: Option<Shape>,
    /// Dropped within the step, because it was killed.
    casualties: Vec<ActorId>,
}

/// A call of `step` or of a run method.
#[derive(Default)]
pub struct Run {
    top: QueueId,
    step: Option<Step>,
    pub polls: usize,
    /// Strips of the top queue, of which a whole turn is one.
    pub whole_steps: usize,
    pub must_unwind: bool,
}

#[derive(Default)]
pub struct Model {
    pub actors: Vec<Actor>,
    pub queues: Vec<Queue>,
    jobs: Vec<Job>,
    runs: Vec<Run>,
}

/// Operations.
impl Model {
    pub fn new_actor(&mut self, kind: Kind, home: QueueId) -> ActorId {
        self.actors.push(Actor {
            kind,
            life: Life::Alive,
            home,
            aborted: false,
            job: None,
        });
        self.actors.len() - 1
    }

    pub fn new_queue(&mut self, policy: Policy) -> QueueId {
        self.queues.push(Queue {
            policy,
            ..Queue::default()
        });
        self.queues.len() - 1
    }

    pub fn attach(&mut self, superior: QueueId, queue: QueueId) {
        self.queues[queue].superior = Some(superior);
        self.place_turn(queue);
    }

    /// Returns the actors that the queue refuses.
    pub fn insert(&mut self, queue: QueueId, shape: Shape, at_front: bool) -> Vec<ActorId> {
        let job = self.jobs.len();
        if let Shape::Actor(actor) = shape {
            self.actors[actor].job = Some(job);
        }
        self.jobs.push(Job {
            queue,
            state: State::Blocked,
            body: Some(Body::Fresh(shape)),
        });
        if self.queues[queue].policy == Policy::Void {
            return self.doom(job);
        }
        self.make_ready(job, at_front);
        Vec::new()
    }

    pub fn wake(&mut self, actor: ActorId) {
        let (Life::Alive, Some(job)) = (self.actors[actor].life, self.actors[actor].job) else {
            return;
        };
        match &mut self.jobs[job].state {
            State::Blocked => self.make_ready(job, false),
            State::Running { woken, .. } => *woken = true,
            State::Ready | State::Over => {}
        }
    }

    pub fn abort(&mut self, task: ActorId) {
        self.actors[task].aborted = true;
        self.wake(task);
    }

    /// Returns the victims.
    pub fn kill(&mut self, top: QueueId) -> Vec<ActorId> {
        let mut victims = Vec::new();
        for job in 0..self.jobs.len() {
            if self.is_within(self.jobs[job].queue, top) {
                match &mut self.jobs[job].state {
                    State::Running { killed, .. } => *killed = true,
                    State::Ready | State::Blocked => victims.extend(self.doom(job)),
                    State::Over => {}
                }
            }
        }
        victims
    }

    /// Kills a tree, which then refuses strips.
    pub fn close(&mut self, root: QueueId) -> Vec<ActorId> {
        let victims = self.kill(root);
        for queue in 0..self.queues.len() {
            if self.is_within(queue, root) {
                self.queues[queue].policy = Policy::Void;
            }
        }
        victims
    }

    pub fn set_paused(&mut self, queue: QueueId, paused: bool) {
        self.queues[queue].paused = paused;
        self.place_turn(queue);
    }

    pub fn set_priority(&mut self, queue: QueueId, priority: i32) {
        if mem::replace(&mut self.queues[queue].priority, priority) != priority {
            self.send_turn_back(queue);
        }
    }

    pub fn set_turn(&mut self, queue: QueueId, turn: Turn) {
        let polls = match turn {
            Turn::Polls(polls) => Some(polls),
            _ => None,
        };
        let state = &mut self.queues[queue];
        if mem::replace(&mut state.polls_per_turn, polls) != polls && mem::take(&mut state.left) > 0
        {
            self.send_turn_back(queue);
        }
    }

    pub fn len(&self, queue: QueueId) -> usize {
        self.queues[queue].ready.len()
    }

    pub fn is_within(&self, queue: QueueId, top: QueueId) -> bool {
        iter::successors(Some(queue), |&queue| self.queues[queue].superior).any(|it| it == top)
    }

    pub fn is_vacant(&self, top: QueueId) -> bool {
        let is_gone = |it: &Actor| it.life == Life::Dropped || !self.is_within(it.home, top);
        self.actors.iter().all(is_gone)
    }

    /// How many sequences and subtasks stand around the running actor.
    pub fn nesting(&mut self) -> usize {
        self.step().map_or(0, |step| step.jobs.len() - 1)
    }
}

/// What the library was seen to do.
impl Model {
    pub fn begin_run(&mut self, top: QueueId) {
        self.runs.push(Run {
            top,
            ..Run::default()
        });
    }

    pub fn end_run(&mut self) -> Run {
        self.settle();
        let run = self.runs.pop().unwrap();
        assert!(run.step.is_none(), "what ended in a step outlived it");
        run
    }

    pub fn begin_poll(&mut self, actor: ActorId) {
        let Actor { life, aborted, .. } = self.actors[actor];
        assert!(life == Life::Alive && !aborted, "{actor} ran after its end");
        self.begin_step(actor);
    }

    pub fn returned_pending(&mut self) {
        self.put_back(true);
    }

    pub fn returned(&mut self, actor: ActorId, next: Option<Shape>) {
        self.actors[actor].life = Life::Doomed;
        self.step().unwrap().next = next;
    }

    pub fn panicked(&mut self, actor: ActorId) {
        self.returned(actor, None);
        self.runs.last_mut().unwrap().must_unwind |= self.actors[actor].kind != Kind::Task;
    }

    pub fn begin_drop(&mut self, actor: ActorId) {
        self.settle();
        match self.actors[actor] {
            Actor {
                life: Life::Doomed, ..
            } => {}
            // An aborted task is dropped in place of its next poll.
            Actor {
                life: Life::Alive,
                aborted: true,
                ..
            } => self.begin_step(actor),
            Actor { life, .. } => panic!("{actor} was dropped while {life:?}"),
        }
        self.actors[actor].life = Life::Dropping;
    }

    pub fn end_drop(&mut self, actor: ActorId) {
        self.actors[actor].life = Life::Dropped;
        let Some(step) = self.step() else { return };
        step.casualties.retain(|&other| other != actor);
        if step.actor == actor && !step.jobs.is_empty() {
            self.put_back(false);
        }
    }

    /// If the last step is over, charges the turns above it and puts them back.
    pub fn settle(&mut self) {
        let Some(run) = self.runs.last_mut() else {
            return;
        };
        let is_over = |step: &mut Step| step.jobs.is_empty() && step.casualties.is_empty();
        let Some(Step { mut queue, .. }) = run.step.take_if(is_over) else {
            return;
        };
        let (top, mut is_whole_step) = (run.top, true);
        while queue != top {
            let state = &mut self.queues[queue];
            let cost = usize::from(state.polls_per_turn.is_some() || is_whole_step);
            let has_work = !state.ready.is_empty() && !state.paused;
            state.left = if has_work {
                state.left.saturating_sub(cost)
            } else {
                0
            };
            state.in_turn = false;
            is_whole_step = state.left == 0;
            let (superior, is_group) = (state.superior.unwrap(), state.is_group);
            if has_work {
                let at_front = !is_whole_step || (!is_group && self.is_exclusive(superior));
                self.link(superior, Entry::Turn(queue), at_front);
            }
            queue = superior;
        }
        self.runs.last_mut().unwrap().whole_steps += usize::from(is_whole_step);
    }
}

/// The scheduler.
impl Model {
    fn step(&mut self) -> Option<&mut Step> {
        self.runs.last_mut()?.step.as_mut()
    }

    fn is_exclusive(&self, queue: QueueId) -> bool {
        self.queues[queue].policy == Policy::Exclusive
    }

    fn members(&self, queue: QueueId) -> Vec<JobId> {
        let is_member =
            |&job: &JobId| self.jobs[job].queue == queue && self.jobs[job].state != State::Over;
        (0..self.jobs.len()).filter(is_member).collect()
    }

    fn make_ready(&mut self, job: JobId, at_front: bool) {
        self.jobs[job].state = State::Ready;
        let queue = self.jobs[job].queue;
        self.link(queue, Entry::Job(job), at_front);
        let owner = self.queues[queue].owner;
        if let Some(owner) = owner.filter(|&owner| self.jobs[owner].state == State::Blocked) {
            self.make_ready(owner, false);
        }
    }

    fn link(&mut self, queue: QueueId, entry: Entry, at_front: bool) {
        let ready = &mut self.queues[queue].ready;
        ready.insert(if at_front { 0 } else { ready.len() }, entry);
        self.place_turn(queue);
    }

    fn unlink(&mut self, queue: QueueId, entry: Entry) {
        self.queues[queue].ready.retain(|&other| other != entry);
        self.place_turn(queue);
    }

    /// A turn is in its superior exactly while its queue has something to run.
    fn place_turn(&mut self, queue: QueueId) {
        let state = &self.queues[queue];
        let Some(superior) = state.superior.filter(|_| !state.in_turn) else {
            return;
        };
        let above = &self.queues[superior];
        let belongs = !state.ready.is_empty() && !state.paused && above.policy != Policy::Void;
        match (belongs, above.ready.contains(&Entry::Turn(queue))) {
            (true, false) => self.link(superior, Entry::Turn(queue), false),
            (false, true) => {
                self.queues[queue].left = 0;
                self.unlink(superior, Entry::Turn(queue));
            }
            _ => {}
        }
    }

    fn send_turn_back(&mut self, queue: QueueId) {
        let superior = self.queues[queue].superior.unwrap();
        let ready = &mut self.queues[superior].ready;
        if let Some(place) = ready.iter().position(|&it| it == Entry::Turn(queue)) {
            ready.remove(place);
            ready.push_back(Entry::Turn(queue));
        }
    }

    /// Follows the first entry of the highest priority down to a job, and starts it.
    fn take_front(&mut self, queue: QueueId) -> JobId {
        let rank = |entry: &&Entry| match **entry {
            Entry::Job(_) => 0,
            Entry::Turn(inferior) => -self.queues[inferior].priority,
        };
        let front = self.queues[queue].ready.iter().min_by_key(rank);
        let front = *front.expect("something ran although nothing was ready");
        self.unlink(queue, front);
        match front {
            Entry::Job(job) => {
                let (woken, killed) = (false, false);
                self.jobs[job].state = State::Running { woken, killed };
                job
            }
            Entry::Turn(inferior) => {
                let state = &mut self.queues[inferior];
                state.in_turn = true;
                if state.left == 0 {
                    state.left = state.polls_per_turn.unwrap_or(state.ready.len());
                }
                self.take_front(inferior)
            }
        }
    }

    fn begin_step(&mut self, actor: ActorId) {
        self.settle();
        let run = self.runs.last_mut().expect("a step outside any run call");
        assert!(run.step.is_none(), "{actor} ran before the last step ended");
        run.polls += 1;
        let (mut queue, mut jobs) = (run.top, Vec::new());
        let expected = loop {
            let (job, mut rests) = (self.take_front(queue), Vec::new());
            let mut body = match self.jobs[job].body.take().unwrap() {
                Body::Fresh(shape) => self.start(job, shape, &mut rests),
                started => started,
            };
            jobs.push((job, rests));
            let found = match &mut body {
                Body::Fresh(Shape::Actor(actor)) => Some(*actor),
                Body::Fresh(_) => unreachable!("it has been started"),
                Body::Started(inner, unstarted) => {
                    queue = *inner;
                    if self.members(queue).is_empty() {
                        self.insert(queue, unstarted.pop_front().unwrap(), false);
                    }
                    None
                }
            };
            self.jobs[job].body = Some(body);
            if let Some(actor) = found {
                break actor;
            }
        };
        assert_eq!(actor, expected, "the left actor ran in place of the right");
        self.runs.last_mut().unwrap().step = Some(Step {
            actor,
            queue: self.jobs[jobs[0].0].queue,
            jobs,
            next: None,
            casualties: Vec::new(),
        });
    }

    fn start(&mut self, job: JobId, shape: Shape, rests: &mut Vec<Shape>) -> Body {
        let (policy, started, unstarted) = match shape {
            Shape::Actor(actor) => {
                self.actors[actor].job = Some(job);
                return Body::Fresh(shape);
            }
            Shape::List(mut members) => {
                let first = members.remove(0);
                rests.extend((!members.is_empty()).then_some(Shape::List(members)));
                return self.start(job, first, rests);
            }
            Shape::Sequence(members) => (Policy::Exclusive, Vec::new(), members),
            Shape::Subtask(members) => (Policy::Fair, members, Vec::new()),
        };
        let inner = self.new_queue(policy);
        self.queues[inner].owner = Some(job);
        for member in started {
            self.insert(inner, member, false);
        }
        Body::Started(inner, unstarted.into())
    }

    /// Files the running jobs, innermost first.
    fn put_back(&mut self, is_pending: bool) {
        let step = self.step().unwrap();
        let (actor, jobs, mut next) = (step.actor, mem::take(&mut step.jobs), step.next.take());
        let mut casualties = Vec::new();
        for (job, rests) in jobs.into_iter().rev() {
            let Job {
                queue,
                state: State::Running { woken, killed },
                ..
            } = self.jobs[job]
            else {
                unreachable!("only this ends a job's running")
            };
            let (lives, is_ready) = match &self.jobs[job].body {
                Some(Body::Started(inner, unstarted)) if self.members(*inner).is_empty() => {
                    (!unstarted.is_empty(), true)
                }
                Some(Body::Started(inner, _)) => (true, self.len(*inner) > 0),
                _ => (is_pending, woken),
            };
            let is_refused = (killed && self.actors[actor].kind != Kind::Thunk)
                || self.queues[queue].policy == Policy::Void;
            let at_front = self.is_exclusive(queue);
            self.jobs[job].state = if lives { State::Blocked } else { State::Over };
            if lives && is_refused {
                casualties.extend(self.doom(job));
            } else if lives && is_ready {
                self.make_ready(job, at_front);
            }
            for shape in next.take().into_iter().chain(rests.into_iter().rev()) {
                if is_refused {
                    self.doom_shape(shape, &mut casualties);
                } else {
                    self.insert(queue, shape, at_front);
                }
            }
        }
        self.step().unwrap().casualties = casualties;
    }

    fn doom(&mut self, job: JobId) -> Vec<ActorId> {
        self.jobs[job].state = State::Over;
        self.unlink(self.jobs[job].queue, Entry::Job(job));
        let mut victims = Vec::new();
        match self.jobs[job].body.take().unwrap() {
            Body::Fresh(shape) => self.doom_shape(shape, &mut victims),
            Body::Started(inner, unstarted) => {
                victims = self.kill(inner);
                self.doom_shape(Shape::List(unstarted.into()), &mut victims);
            }
        }
        victims
    }

    fn doom_shape(&mut self, shape: Shape, victims: &mut Vec<ActorId>) {
        match shape {
            Shape::Actor(actor) => {
                self.actors[actor].life = Life::Doomed;
                victims.push(actor);
            }
            Shape::List(members) | Shape::Sequence(members) | Shape::Subtask(members) => {
                for member in members {
                    self.doom_shape(member, victims);
                }
            }
        }
    }
}
