//! The rules of strips and runqs, written as plainly as they can be: recursive, and with no wakers.

use std::collections::{BTreeMap, VecDeque};

use runq_exec_tests::Log;

use super::{Op, Program, Step, StripSpec};

pub(super) fn trace(program: &Program) -> String {
    let mut model = Model::default();
    for (home, spec) in program.queues.iter().enumerate() {
        let (exclusive, superior) = (spec.exclusive, spec.superior);
        model.queues.push(Queue {
            exclusive,
            superior,
            home,
            ..Queue::default()
        });
    }
    model.apply(&program.ops);
    model.log.take()
}

#[derive(Default)]
struct Model {
    /// The program's queues, then one for each sequence or subtask that has started.
    queues: Vec<Queue>,
    /// The live futures, by order of first poll.
    futures: BTreeMap<usize, Started>,
    futures_started: usize,
    log: Log,
}

#[derive(Default)]
struct Queue {
    exclusive: bool,
    ready: VecDeque<Entry>,
    blocked: usize,
    /// The program's queue that this one is, or runs in.
    home: usize,
    superior: Option<usize>,
    /// Whether a subordinate's turn is on its superior, or running.
    has_turn: bool,
    /// A sequence's members that have not started.
    later: VecDeque<StripSpec>,
    /// The queue on which a sequence or subtask is blocked.
    blocked_on: Option<usize>,
}

enum Entry {
    Unstarted(StripSpec),
    Future(usize),
    /// A sequence or subtask, by its queue.
    Nested(usize),
    /// A subordinate's turn, by its queue.
    Turn(usize),
}

struct Started {
    steps: VecDeque<Step>,
    then: Option<Box<StripSpec>>,
    queue: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    Running,
    Blocked,
}

impl Model {
    fn apply(&mut self, ops: &[Op]) {
        for op in ops.iter().cloned() {
            match op {
                Op::Add(q, specs) => specs
                    .into_iter()
                    .for_each(|s| self.insert(q, Entry::Unstarted(s), false)),
                Op::Push(q, specs) => specs
                    .into_iter()
                    .for_each(|s| self.insert(q, Entry::Unstarted(s), true)),
                Op::Step(q) => _ = self.step(q),
                Op::Drain(q) => while self.step(q) {},
                Op::Kill(q) => self.kill(q),
                Op::Length(q) => self
                    .log
                    .push(format_args!("length={}", self.queues[q].ready.len())),
                Op::Empty(q) => self
                    .log
                    .push(format_args!("empty={}", self.queues[q].ready.is_empty())),
                Op::Wake(n) => {
                    if let Some(&id) = self.futures.keys().cycle().nth(n) {
                        self.wake(id);
                    }
                }
            }
        }
    }

    fn insert(&mut self, q: usize, entry: Entry, at_front: bool) {
        let queue = &mut self.queues[q];
        if at_front {
            queue.ready.push_front(entry);
        } else {
            queue.ready.push_back(entry);
        }
        if let Some(outer) = queue.blocked_on.take() {
            self.unblock(outer, Entry::Nested(q));
        } else if let (Some(superior), false) = (queue.superior, queue.has_turn) {
            queue.has_turn = true;
            self.insert(superior, Entry::Turn(q), false);
        }
    }

    fn put_back(&mut self, q: usize, entry: Entry) {
        self.insert(q, entry, self.queues[q].exclusive);
    }

    fn unblock(&mut self, q: usize, entry: Entry) {
        self.queues[q].blocked -= 1;
        self.insert(q, entry, false);
    }

    fn wake(&mut self, id: usize) {
        let future = self.futures.get_mut(&id).unwrap();
        let q = future.queue;
        if std::mem::replace(&mut future.state, State::Ready) == State::Blocked {
            self.unblock(q, Entry::Future(id));
        }
    }

    fn step(&mut self, q: usize) -> bool {
        match self.queues[q].ready.pop_front() {
            None => return false,
            Some(Entry::Unstarted(spec)) => self.start(q, spec),
            Some(Entry::Future(id)) => self.poll(q, id),
            Some(Entry::Nested(inner)) => self.step_nested(q, inner),
            Some(Entry::Turn(sub)) => {
                for _ in 0..self.queues[sub].ready.len() {
                    self.step(sub);
                }
                self.queues[sub].has_turn = !self.queues[sub].ready.is_empty();
                if self.queues[sub].has_turn {
                    self.put_back(q, Entry::Turn(sub));
                }
            }
        }
        true
    }

    fn start(&mut self, q: usize, spec: StripSpec) {
        let home = self.queues[q].home;
        match spec {
            StripSpec::Thunk(step, then) => {
                self.run(&step);
                self.continue_with(q, then);
            }
            StripSpec::Future(steps, then) => {
                let id = self.futures_started;
                self.futures_started += 1;
                self.futures.insert(
                    id,
                    Started {
                        steps: steps.into(),
                        then,
                        queue: q,
                        state: State::Ready,
                    },
                );
                self.poll(q, id);
            }
            StripSpec::List(mut members) => {
                if !members.is_empty() {
                    self.start(q, members.remove(0));
                }
                if !members.is_empty() {
                    self.put_back(q, Entry::Unstarted(StripSpec::List(members)));
                }
            }
            StripSpec::Sequence(members) => {
                self.queues.push(Queue {
                    exclusive: true,
                    later: members.into(),
                    home,
                    ..Queue::default()
                });
                self.step_nested(q, self.queues.len() - 1);
            }
            StripSpec::Subtask(members) => {
                let ready = members.into_iter().map(Entry::Unstarted).collect();
                self.queues.push(Queue {
                    ready,
                    home,
                    ..Queue::default()
                });
                self.step_nested(q, self.queues.len() - 1);
            }
        }
    }

    fn run(&mut self, step: &Step) {
        self.log.push(step.label);
        self.apply(&step.ops);
    }

    fn continue_with(&mut self, q: usize, then: Option<Box<StripSpec>>) {
        if let Some(spec) = then {
            self.put_back(q, Entry::Unstarted(*spec));
        }
    }

    fn poll(&mut self, q: usize, id: usize) {
        let future = self.futures.get_mut(&id).unwrap();
        future.state = State::Running;
        let step = future.steps.pop_front().unwrap();
        self.run(&step);

        let future = self.futures.get_mut(&id).unwrap();
        if future.steps.is_empty() {
            let then = self.futures.remove(&id).unwrap().then;
            self.continue_with(q, then);
        } else if step.yields || future.state == State::Ready {
            future.state = State::Ready;
            self.put_back(q, Entry::Future(id));
        } else {
            future.state = State::Blocked;
            self.queues[q].blocked += 1;
        }
    }

    fn step_nested(&mut self, q: usize, inner: usize) {
        if !self.step(inner)
            && let Some(member) = self.queues[inner].later.pop_front()
        {
            self.start(inner, member);
        }
        let nested = &mut self.queues[inner];
        if nested.ready.is_empty() && nested.blocked > 0 {
            nested.blocked_on = Some(q);
            self.queues[q].blocked += 1;
        } else if !(nested.ready.is_empty() && nested.later.is_empty()) {
            self.put_back(q, Entry::Nested(inner));
        }
    }

    /// Does not cover a kill during a turn or a poll.
    fn kill(&mut self, q: usize) {
        self.queues[q].ready.clear();
        self.futures
            .retain(|_, future| self.queues[future.queue].home != q);
        for sub in 0..self.queues.len() {
            if self.queues[sub].superior == Some(q) {
                self.kill(sub);
            }
        }
        let mut emptied = q;
        while let (Some(superior), true) = (
            self.queues[emptied].superior,
            self.queues[emptied].ready.is_empty(),
        ) {
            self.queues[emptied].has_turn = false;
            self.queues[superior]
                .ready
                .retain(|entry| !matches!(entry, Entry::Turn(sub) if *sub == emptied));
            emptied = superior;
        }
    }
}
