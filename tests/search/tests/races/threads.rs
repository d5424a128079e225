//! Races between threads.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use crossbeam::queue::SegQueue;

fn both(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(first);
        scope.spawn(second);
    });
}

pub async fn condvar_without_lock(is_fixed: bool) {
    let (is_set, lock, changed) = (AtomicBool::new(false), Mutex::new(()), Condvar::new());
    let wait = || {
        let guard = lock.lock().unwrap();
        drop(changed.wait_while(guard, |()| !is_set.load(SeqCst)));
    };
    both(wait, || {
        let _guard = is_fixed.then(|| lock.lock().unwrap());
        is_set.store(true, SeqCst);
        changed.notify_all();
    });
}

pub async fn parking_lot_twice(is_fixed: bool) {
    let count = parking_lot::Mutex::new(0);
    let add = || {
        let seen = *count.lock();
        let mut count = count.lock();
        *count = 1 + if is_fixed { *count } else { seen };
    };
    both(add, add);
    assert_eq!(count.into_inner(), 2);
}

pub async fn queue_length_then_pop(is_fixed: bool) {
    let queue = SegQueue::new();
    queue.push("only");
    let take = || {
        if !queue.is_empty() {
            assert!(queue.pop().is_some() || is_fixed);
        }
    };
    both(take, take);
}

/// The reader must see the writer's middle value with its second load, and not with its first.
pub async fn two_preemptions(is_fixed: bool) {
    let (value, lock) = (AtomicUsize::new(0), Mutex::new(()));
    let read = || {
        let _guard = is_fixed.then(|| lock.lock().unwrap());
        let first = value.load(SeqCst);
        assert_ne!((first, value.load(SeqCst)), (0, 1));
    };
    both(read, || {
        let _guard = is_fixed.then(|| lock.lock().unwrap());
        value.store(1, SeqCst);
        value.store(2, SeqCst);
    });
}

pub async fn peak_read_twice(is_fixed: bool) {
    let peak = AtomicUsize::new(0);
    let report = || {
        let limit = peak.load(SeqCst);
        let shown = if is_fixed { limit } else { peak.load(SeqCst) };
        assert!(shown <= limit);
    };
    both(report, || _ = peak.fetch_max(1, SeqCst));
}

pub async fn thread_and_task_deadlock(is_fixed: bool) {
    let locks = Arc::new((Mutex::new(()), tokio::sync::Mutex::new(())));
    let shared = locks.clone();
    let other = thread::spawn(move || {
        let _first = (!is_fixed).then(|| shared.0.lock().unwrap());
        let _second = shared.1.blocking_lock();
    });
    {
        let _first = locks.1.lock().await;
        let _second = locks.0.lock().unwrap();
    }
    other.join().unwrap();
}

fn crowd(count: usize, each: impl Fn() + Sync) {
    thread::scope(|scope| (0..count).for_each(|_| _ = scope.spawn(&each)));
}

/// All four must be stopped in the same gap.
pub async fn four_at_once(is_fixed: bool) {
    let (inside, door) = (AtomicUsize::new(0), Mutex::new(()));
    crowd(4, || {
        let _guard = is_fixed.then(|| door.lock().unwrap());
        assert!(inside.fetch_add(1, SeqCst) < 3);
        inside.fetch_sub(1, SeqCst);
    });
}

/// The last must pass the check before the third counts itself, and count before any leaves.
pub async fn limit_of_three(is_fixed: bool) {
    let used = AtomicUsize::new(0);
    crowd(4, || {
        let before = match is_fixed {
            true => (used.fetch_update(SeqCst, SeqCst, |it| (it < 3).then_some(it + 1))).ok(),
            false => (used.load(SeqCst) < 3).then(|| used.fetch_add(1, SeqCst)),
        };
        if let Some(before) = before {
            assert!(before < 3);
            used.fetch_sub(1, SeqCst);
        }
    });
}

/// Of each thread's 1,001 calls, only one is on shared data.
pub async fn among_private_calls(is_fixed: bool) {
    let add = |count: &Mutex<u32>| {
        let seen = *count.lock().unwrap();
        let mut count = count.lock().unwrap();
        *count = 1 + if is_fixed { *count } else { seen };
    };
    let shared = Mutex::new(0);
    crowd(2, || {
        let own = Mutex::new(0);
        (0..500).for_each(|_| add(&own));
        add(&shared);
        (0..500).for_each(|_| add(&own));
    });
    assert_eq!(shared.into_inner().unwrap(), 2);
}

/// The same lines first race for a statistic, which may lose counts.
pub async fn after_harmless_race(is_fixed: bool) {
    let add = |count: &AtomicUsize| match is_fixed {
        true => _ = count.fetch_add(1, SeqCst),
        false => count.store(count.load(SeqCst) + 1, SeqCst),
    };
    let (statistic, exact) = (AtomicUsize::new(0), AtomicUsize::new(0));
    crowd(2, || {
        (0..300).for_each(|_| add(&statistic));
        add(&exact);
        (0..300).for_each(|_| add(&statistic));
    });
    assert_eq!(exact.into_inner(), 2);
}
