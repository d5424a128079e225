//! Runs a program on real queues.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use runq_exec::{Runq, Strip};
use runq_exec_tests::{Log, OnDrop};

use super::{Op, Program, Step, StripSpec};
use crate::support::drain;

pub(super) fn trace(program: &Program) -> String {
    let mut queues = Vec::new();
    for spec in &program.queues {
        let q = if spec.exclusive {
            Runq::exclusive()
        } else {
            Runq::fair()
        };
        queues.push(match spec.superior {
            Some(superior) => Runq::subordinate(&queues[superior], q),
            None => q,
        });
    }
    let world = Rc::new(World {
        queues,
        ..World::default()
    });
    world.apply(&program.ops);
    // Strips own the world, which owns their queues.
    world.queues[0].kill();
    assert_eq!(Rc::strong_count(&world), 1, "a strip outlived the kill");
    world.log.take()
}

#[derive(Default)]
struct World {
    queues: Vec<Runq>,
    log: Log,
    futures_started: Cell<usize>,
    wakers: RefCell<BTreeMap<usize, Waker>>,
}

impl World {
    fn apply(self: &Rc<Self>, ops: &[Op]) {
        for op in ops {
            match op {
                Op::Add(q, specs) => self
                    .strips(specs)
                    .for_each(|strip| self.queues[*q].add(strip)),
                Op::Push(q, specs) => self
                    .strips(specs)
                    .for_each(|strip| self.queues[*q].push(strip)),
                Op::Step(q) => _ = self.queues[*q].step(),
                Op::Drain(q) => _ = drain(&self.queues[*q]),
                Op::Kill(q) => self.queues[*q].kill(),
                Op::Length(q) => self
                    .log
                    .push(format_args!("length={}", self.queues[*q].len())),
                Op::Empty(q) => self
                    .log
                    .push(format_args!("empty={}", self.queues[*q].is_empty())),
                Op::Wake(n) => {
                    let waker = self.wakers.borrow().values().cycle().nth(*n).cloned();
                    waker.into_iter().for_each(Waker::wake);
                }
            }
        }
    }

    fn strips(self: &Rc<Self>, specs: &[StripSpec]) -> impl Iterator<Item = Strip> {
        specs.iter().map(|spec| self.strip(spec))
    }

    fn strip(self: &Rc<Self>, spec: &StripSpec) -> Strip {
        let world = self.clone();
        match spec.clone() {
            StripSpec::Thunk(step, then) => Strip::new(move || {
                world.run(&step);
                then.map(|spec| world.strip(&spec))
            }),
            StripSpec::Future(steps, None) => Strip::from_future(world.future(steps)),
            StripSpec::Future(steps, Some(then)) => {
                Strip::after(self.clone().future(steps), move |()| {
                    Some(world.strip(&then))
                })
            }
            StripSpec::List(members) => Strip::list(self.strips(&members)),
            StripSpec::Sequence(members) => Strip::sequence(self.strips(&members)),
            StripSpec::Subtask(members) => Strip::fair_subtask(self.strips(&members)),
        }
    }

    fn run(self: &Rc<Self>, step: &Step) {
        self.log.push(step.label);
        self.apply(&step.ops);
    }

    async fn future(self: Rc<Self>, steps: Vec<Step>) {
        let id = self.futures_started.replace(self.futures_started.get() + 1);
        let _forget_waker = OnDrop::new(|| _ = self.wakers.borrow_mut().remove(&id));
        let mut steps = steps.iter();
        poll_fn(|cx| {
            self.wakers.borrow_mut().insert(id, cx.waker().clone());
            let step = steps.next().expect("polled after it was ready");
            self.run(step);
            if steps.len() == 0 {
                return Poll::Ready(());
            }
            if step.yields {
                cx.waker().wake_by_ref();
            }
            Poll::Pending
        })
        .await;
    }
}
