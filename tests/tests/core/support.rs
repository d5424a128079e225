//! Shorthands for building and running strips.

use runq_exec::{Runq, Strip};
use runq_exec_tests::{DropCounter, Log};

/// A thunk that records `name` and ends.
pub fn say(log: &Log, name: &'static str) -> Strip {
    say_then(log, name, None)
}

/// A thunk that records `name` and returns `next`.
pub fn say_then(log: &Log, name: &'static str, next: impl Into<Option<Strip>>) -> Strip {
    let (log, next) = (log.clone(), next.into());
    Strip::new(move || {
        log.push(name);
        next
    })
}

/// A thunk for each word of `names`, each returning the next.
pub fn chain(log: &Log, names: &'static str) -> Strip {
    let links = names.split(' ').rev();
    links
        .fold(None, |next, name| Some(say_then(log, name, next)))
        .unwrap()
}

/// A thunk that calls `action` and ends.
pub fn act(action: impl FnOnce() + 'static) -> Strip {
    Strip::new(|| {
        action();
        None
    })
}

/// A thunk that owns one of `drops`' tokens, and must never run.
pub fn doomed(drops: &DropCounter) -> Strip {
    let token = drops.token();
    act(move || panic!("a strip that should have been dropped ran, holding {token:?}"))
}

/// A future that owns one of `drops`' tokens, and blocks for ever.
pub fn stuck(drops: &DropCounter) -> Strip {
    Strip::from_future(drops.track(std::future::pending()))
}

/// Steps `q` until nothing is ready, and returns the number of steps.
pub fn drain(q: &Runq) -> usize {
    let mut steps = 0;
    while q.step() {
        steps += 1;
        assert!(steps < 10_000_000, "the queue is spinning");
    }
    steps
}

/// Adds `strips` to `q`, drains it, and returns what was recorded.
pub fn trace(q: &Runq, log: &Log, strips: impl IntoIterator<Item = Strip>) -> String {
    strips.into_iter().for_each(|strip| q.add(strip));
    drain(q);
    log.take()
}
