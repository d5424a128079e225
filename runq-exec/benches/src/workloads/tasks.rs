//! Spawning, yielding, waking and blocking.

use std::future::poll_fn;
use std::hint::black_box;
use std::mem;
use std::rc::Rc;
use std::task::Poll;

use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};

use super::signals::{Gate, Mailbox, yield_now};
use crate::harness::{Meter, Window};
use crate::runtimes::{Runtime, Workload};

pub async fn join_all(handles: Vec<impl Future<Output = ()>>) {
    for handle in handles {
        handle.await;
    }
}

/// Spawns `tasks` tasks that return at once, joins them in order, and repeats.
#[derive(Clone, Copy)]
pub struct SpawnAndJoin {
    pub tasks: usize,
}

impl Workload for SpawnAndJoin {
    async fn run(self, runtime: impl Runtime, meter: Meter, ops: u64) -> f64 {
        let mut handles = Vec::with_capacity(self.tasks);
        let mut batch = async || {
            handles.extend((0..self.tasks).map(|n| runtime.spawn(async move { black_box(n) })));
            for (n, handle) in handles.drain(..).enumerate() {
                assert_eq!(handle.await, n);
            }
        };
        batch().await;
        let batches = ops.div_ceil(self.tasks as u64);
        let started = meter.start();
        for _ in 0..batches {
            batch().await;
        }
        started.stop(batches * self.tasks as u64)
    }
}

/// `tasks` tasks each yield the same number of times.
///
/// The count is each task's own, as monoio runs a task that yields again before any other.
#[derive(Clone, Copy)]
pub struct Yield {
    pub tasks: usize,
}

impl Workload for Yield {
    async fn run(self, runtime: impl Runtime, meter: Meter, ops: u64) -> f64 {
        let yields = ops.div_ceil(self.tasks as u64);
        let gates = Rc::new([Gate::new(self.tasks), Gate::new(self.tasks)]);
        let spawn = |_| {
            let gates = gates.clone();
            runtime.spawn(async move {
                let [start, finish] = &*gates;
                yield_now().await;
                start.pass().await;
                for _ in 0..yields {
                    yield_now().await;
                }
                finish.pass().await;
            })
        };
        let handles = (0..self.tasks).map(spawn).collect();

        let [start, finish] = &*gates;
        start.filled().await;
        start.open();
        let started = meter.start();
        finish.filled().await;
        let figure = started.stop(yields * self.tasks as u64);
        finish.open();
        join_all(handles).await;
        figure
    }
}

/// Evenly spaced tokens go round a ring of tasks. Each task wakes the next one and blocks.
#[derive(Clone, Copy)]
pub struct WakeRing {
    pub tasks: usize,
    pub tokens: usize,
}

impl Workload for WakeRing {
    async fn run(self, runtime: impl Runtime, meter: Meter, ops: u64) -> f64 {
        let window = Rc::new(Window::new(meter, 2 * self.tasks as u64, ops));
        let ring: Rc<[Mailbox]> = (0..self.tasks).map(|_| Mailbox::default()).collect();
        let spawn = |n: usize| {
            let (window, ring) = (window.clone(), ring.clone());
            runtime.spawn(async move {
                let (own, next) = (&ring[n], &ring[(n + 1) % ring.len()]);
                own.take().await;
                while !window.is_closed() {
                    next.give();
                    window.count();
                    own.take().await;
                }
                next.give();
            })
        };
        let handles = (0..self.tasks).map(spawn).collect();

        // A task spawned last runs last, so the ring is blocked before it gets its tokens.
        runtime.spawn(async {}).await;
        ring.iter()
            .step_by(self.tasks / self.tokens)
            .for_each(Mailbox::give);
        join_all(handles).await;
        window.figure()
    }
}

/// Pairs of tasks, each a sender and a receiver on a `futures` `mpsc::channel(0)`.
#[derive(Clone, Copy)]
pub struct Channel {
    pub tasks: usize,
}

impl Workload for Channel {
    async fn run(self, runtime: impl Runtime, meter: Meter, ops: u64) -> f64 {
        let pairs = self.tasks / 2;
        let window = Rc::new(Window::new(meter, pairs as u64, ops));
        let (mut senders, mut receivers) = (Vec::new(), Vec::new());
        for _ in 0..pairs {
            let (mut sender, mut receiver) = mpsc::channel(0);
            let (sending, receiving) = (window.clone(), window.clone());
            senders.push(runtime.spawn(async move {
                while !sending.is_closed() {
                    sender.send(1_u64).await.expect("the receiver is gone");
                }
            }));
            receivers.push(runtime.spawn(async move {
                while let Some(message) = receiver.next().await {
                    black_box(message);
                    receiving.count();
                }
            }));
        }
        join_all(senders).await;
        join_all(receivers).await;
        window.figure()
    }
}

/// Each operation is a detached task that is polled once and stays blocked.
///
/// Its future is an `Rc` and a byte of state: two words, as is the least `async` block that holds one.
#[derive(Clone, Copy)]
pub struct Blocked;

impl Workload for Blocked {
    async fn run(self, runtime: impl Runtime, meter: Meter, ops: u64) -> f64 {
        let gate = Rc::new(Gate::new(ops as usize));
        let started = meter.start();
        for _ in 0..ops {
            let (gate, mut has_arrived) = (gate.clone(), false);
            runtime.detach(poll_fn(move |cx| {
                if mem::replace(&mut has_arrived, true) {
                    Poll::Ready(())
                } else {
                    gate.poll_pass(cx)
                }
            }));
        }
        gate.filled().await;
        started.stop(ops)
    }
}
