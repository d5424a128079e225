//! Wrong orderings and data races.

use std::cell::UnsafeCell;
use std::hint::{black_box, spin_loop};
use std::sync::atomic::Ordering::{self, *};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

/// Memory that only the test's own ordering protects.
#[derive(Default)]
pub struct Plain<T>(pub UnsafeCell<T>);

// SAFETY: it is up to each test, and some get it wrong on purpose.
unsafe impl<T> Sync for Plain<T> {}

impl<T: Copy> Plain<T> {
    pub fn get(&self) -> T {
        // SAFETY: as for `Sync`.
        unsafe { *self.0.get() } // The plain read.
    }

    pub fn set(&self, value: T) {
        // SAFETY: as for `Sync`.
        unsafe { *self.0.get() = value } // The plain write.
    }
}

fn reply(ordering: Ordering) {
    let shared = Arc::new((AtomicUsize::new(0), Plain::default()));
    let own = shared.clone();
    let writer = thread::spawn(move || {
        own.1.set(5);
        own.0.fetch_or(1, AcqRel); // Sets the flag.
    });
    let is_set = || shared.0.load(ordering) != 0; // Reads the flag.
    while !is_set() {
        spin_loop();
    }
    assert_eq!(shared.1.get(), 5);
    writer.join().unwrap();
}

#[test]
fn bug_relaxed_flag() {
    reply(Relaxed);
}

#[test]
fn fixed_relaxed_flag() {
    reply(Acquire);
}

#[test]
fn bug_plain_data_race() {
    let (count, barrier) = (Plain::<usize>::default(), Barrier::new(2));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                barrier.wait();
                (0..1000).for_each(|_| count.set(black_box(count.get()) + 1));
            });
        }
    });
}

#[test]
fn bug_copy_behind_a_sleep() {
    let block = Plain(UnsafeCell::new([0_u8; 100]));
    thread::scope(|scope| {
        scope.spawn(|| block.set([1; 100]));
        thread::sleep(Duration::from_secs(1));
        black_box(block.get());
    });
}

fn frees(acquires: bool) {
    let address = Box::into_raw(Box::new((AtomicUsize::new(2), 5_u64))).expose_provenance();
    let own = move || {
        let shared = std::ptr::with_exposed_provenance_mut::<(AtomicUsize, u64)>(address);
        // SAFETY: this thread has one of the two counts.
        unsafe {
            black_box((*shared).1);
            if (*shared).0.fetch_sub(1, Release) == 1 {
                if acquires {
                    fence(Acquire);
                }
                std::alloc::dealloc(shared.cast(), std::alloc::Layout::new::<[u64; 2]>());
            }
        }
    };
    let threads = [thread::spawn(own), thread::spawn(own)];
    threads.into_iter().for_each(|it| it.join().unwrap());
}

#[test]
fn bug_free() {
    frees(false);
}

#[test]
fn fixed_free() {
    frees(true);
}

fn sleeps_until_woken(stores: Ordering, loads: Ordering) {
    let (is_ready, is_asleep) = (AtomicBool::new(false), AtomicBool::new(false));
    let sleeper = thread::current();
    thread::scope(|scope| {
        let waker = scope.spawn(|| {
            is_ready.store(true, stores);
            let must_wake = is_asleep.load(loads); // Misses the sleeper.
            must_wake.then(|| sleeper.unpark());
        });
        is_asleep.store(true, stores); // Falls asleep.
        while !is_ready.load(loads) {
            thread::park();
        }
        waker.join().unwrap();
    });
}

#[test]
fn bug_lost_wake() {
    sleeps_until_woken(Release, Acquire);
}

#[test]
fn fixed_lost_wake() {
    sleeps_until_woken(SeqCst, SeqCst);
}

async fn tasks_reply(ordering: Ordering) {
    let shared = Arc::new((AtomicBool::new(false), Plain::default()));
    let own = shared.clone();
    let writer = tokio::spawn(async move {
        own.1.set(5);
        own.0.store(true, Release);
    });
    let reader = tokio::spawn(async move {
        if shared.0.load(ordering) {
            assert_eq!(shared.1.get(), 5);
        }
    });
    tokio::try_join!(writer, reader).unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn bug_between_tasks() {
    tasks_reply(Relaxed).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn fixed_between_tasks() {
    tasks_reply(Acquire).await;
}

#[test]
fn bug_drop_of_a_dependency() {
    let queue = Plain(UnsafeCell::new(Some(Box::new(
        crossbeam::queue::ArrayQueue::<u8>::new(1),
    ))));
    // SAFETY: the thread has ended before the queue is dropped, though nothing orders the two.
    let shared = unsafe { (*queue.0.get()).as_deref().unwrap() };
    thread::scope(|scope| {
        scope.spawn(|| shared.is_empty());
        thread::sleep(Duration::from_secs(1));
        // SAFETY: as above.
        unsafe { *queue.0.get() = None }; // Drops the queue.
    });
}
