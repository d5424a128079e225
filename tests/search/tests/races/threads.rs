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
