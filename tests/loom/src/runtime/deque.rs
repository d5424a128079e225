//! crossbeam-deque's interface. As there, a push and the steal that takes it are ordered, and
//! nothing else is.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use loom::sync::atomic::AtomicU64;

/// Loom runs one thread at a time, and sees only the atomics.
struct Queue<T> {
    tasks: Mutex<VecDeque<T>>,
    pushed: AtomicU64,
    taken: AtomicU64,
}

pub struct Worker<T>(Arc<Queue<T>>);
pub struct Stealer<T>(Arc<Queue<T>>);
pub struct Steal<T>(Option<T>);

impl<T> Queue<T> {
    fn len(&self) -> usize {
        let taken = self.taken.load(Relaxed);
        self.pushed.load(Acquire).saturating_sub(taken) as usize
    }

    fn pop(&self) -> Option<T> {
        let pushed = self.pushed.load(Acquire);
        let take = |taken| (taken < pushed).then_some(taken + 1);
        self.taken.fetch_update(Relaxed, Relaxed, take).ok()?;
        self.tasks.lock().unwrap().pop_front()
    }
}

impl<T> Worker<T> {
    pub fn new_fifo() -> Self {
        Self(Arc::new(Queue {
            tasks: Mutex::default(),
            pushed: AtomicU64::new(0),
            taken: AtomicU64::new(0),
        }))
    }

    pub fn stealer(&self) -> Stealer<T> {
        Stealer(self.0.clone())
    }

    pub fn push(&self, task: T) {
        self.0.tasks.lock().unwrap().push_back(task);
        self.0.pushed.fetch_add(1, Release);
    }

    pub fn pop(&self) -> Option<T> {
        self.0.pop()
    }

    pub fn len(&self) -> usize {
        self.0.tasks.lock().unwrap().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T> Stealer<T> {
    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn steal(&self) -> Steal<T> {
        Steal(self.0.pop())
    }

    pub fn steal_batch_with_limit(&self, thief: &Worker<T>, _limit: usize) -> Steal<()> {
        Steal(self.0.pop().map(|task| thief.push(task)))
    }
}

impl<T> Steal<T> {
    pub fn is_retry(&self) -> bool {
        false
    }

    pub fn success(self) -> Option<T> {
        self.0
    }
}
