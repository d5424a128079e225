//! Correct code whose order the search cannot see, or sees only in part.

use std::io::{Read, Write};
use std::sync::atomic::Ordering::*;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier, Condvar, Mutex, Once, OnceLock, RwLock, mpsc};
use std::thread;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::races::Plain;

/// One thread writes and then calls `send`, and another calls `receive` and then reads.
fn hands_over(send: impl FnOnce() + Send, receive: impl FnOnce() + Send) {
    let (plain, relaxed) = (Plain::default(), AtomicUsize::new(0));
    thread::scope(|scope| {
        scope.spawn(|| {
            receive();
            assert_eq!((plain.get(), relaxed.load(Relaxed)), (1, 1));
        });
        scope.spawn(|| {
            plain.set(1);
            relaxed.store(1, Relaxed);
            send();
        });
    });
    plain.set(2);
}

fn on_three_threads(body: impl Fn() + Sync) {
    thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(&body)));
}

#[test]
fn a_mutex() {
    let count = Mutex::new(0);
    on_three_threads(|| (0..2).for_each(|_| *count.lock().unwrap() += 1));
    assert_eq!(count.into_inner().unwrap(), 6);
}

#[test]
fn a_read_write_lock() {
    let count = RwLock::new(0);
    on_three_threads(|| {
        *count.write().unwrap() += 1;
        assert!(*count.read().unwrap() > 0);
    });
}

#[test]
fn a_condition_variable() {
    let (turn, changed) = (Mutex::new(0), [Condvar::new(), Condvar::new()]);
    let play = |own: usize| {
        for _ in 0..2 {
            let turn = turn.lock().unwrap();
            *changed[own].wait_while(turn, |it| *it % 2 != own).unwrap() += 1;
            changed[1 - own].notify_all();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| play(1));
        play(0);
    });
}

#[test]
fn a_barrier() {
    let barrier = Barrier::new(2);
    hands_over(|| _ = barrier.wait(), || _ = barrier.wait());
}

#[test]
fn once() {
    let (once, plain, cell) = (Once::new(), Plain::default(), OnceLock::new());
    on_three_threads(|| {
        once.call_once(|| plain.set(*cell.get_or_init(|| 1)));
        assert_eq!(plain.get() + cell.get_or_init(|| 1), 2);
    });
}

#[test]
fn a_channel() {
    let (sender, receiver) = mpsc::sync_channel(0);
    hands_over(
        || sender.send(vec![1]).unwrap(),
        move || assert_eq!(receiver.recv().unwrap(), [1]),
    );
}

#[test]
fn unpark() {
    let (is_set, waiter) = (AtomicBool::new(false), thread::current());
    let has_seen = Mutex::new(());
    thread::scope(|scope| {
        let _held = has_seen.lock();
        scope.spawn(|| {
            is_set.store(true, Relaxed);
            waiter.unpark();
            drop(has_seen.lock());
        });
        while !is_set.load(Relaxed) {
            thread::park();
        }
    });
}

#[test]
fn a_pipe() {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    hands_over(
        || writer.write_all(b"x").unwrap(),
        || reader.read_exact(&mut [0]).unwrap(),
    );
}

#[test]
fn a_mutex_of_c() {
    let (mutex, count) = (
        Plain(libc::PTHREAD_MUTEX_INITIALIZER.into()),
        Plain::<u32>::default(),
    );
    // SAFETY: the mutex is valid, and does not move.
    on_three_threads(|| unsafe {
        let mutex = &mutex;
        libc::pthread_mutex_lock(mutex.0.get());
        count.set(count.get() + 1);
        libc::pthread_mutex_unlock(mutex.0.get());
    });
}

#[test]
fn a_sleep_shows_a_relaxed_count() {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    thread::spawn(|| COUNT.fetch_add(1, Relaxed));
    thread::sleep(Duration::from_millis(100));
    assert_eq!(COUNT.load(Relaxed), 1);
}

#[test]
fn memory_and_stacks_are_used_again() {
    static ENDED: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static OWN: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    for _ in 0..4 {
        thread::spawn(|| {
            let (mut small, mut large) = (vec![1_u8; 100], vec![0_u8; 1 << 20]);
            small.resize(300, 2);
            large[5000] = 1;
            OWN.set(std::hint::black_box([1, 2, 3])[1]);
            ENDED.fetch_add(1, Relaxed);
        });
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn neighbours_in_one_word() {
    let mut bytes = [0_u8; 8];
    thread::scope(|scope| {
        bytes
            .chunks_mut(2)
            .for_each(|it| _ = scope.spawn(|| it[1] = 1))
    });
    assert_eq!(bytes.iter().sum::<u8>(), 4);
}

#[test]
fn volatile_accesses() {
    let block = Plain([0_u64; 5].into());
    // SAFETY: crossbeam does the same, and takes it for sound.
    on_three_threads(|| unsafe {
        let block = &block;
        block.0.get().write_volatile(block.0.get().read_volatile());
    });
}

#[test]
fn a_fence_in_assembly() {
    let (queue, is_set) = (
        concurrent_queue::ConcurrentQueue::bounded(1),
        AtomicBool::new(false),
    );
    let event = event_listener::Event::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            queue.push(1).unwrap();
            is_set.store(true, Relaxed);
            event.notify(1);
        });
        let listener = event.listen();
        if !is_set.load(Relaxed) {
            event_listener::Listener::wait(listener);
        }
    });
    assert_eq!(queue.pop(), Ok(1));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_jobs_and_timers() {
    let count = Arc::new(Plain::<u32>::default());
    let step = || {
        let count = count.clone();
        move || count.set(count.get() + 1)
    };
    let (first, second) = (step(), step());
    count.set(1);
    tokio::spawn(async move {
        first();
        tokio::task::yield_now().await;
        first();
        tokio::task::spawn_blocking(second).await.unwrap();
    })
    .await
    .unwrap();
    assert_eq!(count.get(), 4);

    let lock = Arc::new(tokio::sync::Mutex::new(Vec::new()));
    let sleepers = (0..2).map(|_| {
        let lock = lock.clone();
        tokio::spawn(async move {
            let sleeps = (1..3).map(|it| tokio::time::sleep(Duration::from_millis(it)));
            let count = FuturesUnordered::from_iter(sleeps).count().await;
            lock.lock().await.push(count);
        })
    });
    futures::future::try_join_all(sleepers).await.unwrap();
    assert_eq!(*lock.lock().await, [2, 2]);
}

#[test]
fn a_condvar_that_waits_again_gives_its_lock_back() {
    let (left, changed) = (Mutex::new(3), Condvar::new());
    thread::scope(|scope| {
        scope.spawn(|| drop(changed.wait_while(left.lock().unwrap(), |it| *it > 0)));
        for _ in 0..3 {
            scope.spawn(|| {
                let mut left = left.lock().unwrap();
                *left -= 1;
                changed.notify_all();
            });
        }
    });
    assert_eq!(*left.lock().unwrap(), 0);
}

#[test]
fn a_token_of_park_is_passed_on() {
    let (plain, (mut reader, mut writer)) = (Plain::default(), std::io::pipe().unwrap());
    thread::scope(|scope| {
        let middle = scope.spawn(|| {
            thread::sleep(Duration::from_secs(1));
            thread::park();
            writer.write_all(b"x").unwrap();
        });
        scope.spawn(|| {
            reader.read_exact(&mut [0]).unwrap();
            assert_eq!(plain.get(), 1);
        });
        plain.set(1);
        middle.thread().unpark();
        thread::sleep(Duration::from_secs(2));
    });
}

#[test]
fn a_semaphore_of_c_gives_its_error() {
    // SAFETY: the semaphore is set up before it is used, and does not move.
    let result = unsafe {
        let mut semaphore = std::mem::zeroed();
        libc::sem_init(&mut semaphore, 0, 0);
        libc::sem_trywait(&mut semaphore)
    };
    let error = std::io::Error::last_os_error().raw_os_error();
    assert_eq!((result, error), (-1, Some(libc::EAGAIN)));
}

#[test]
fn a_sleep_beside_a_spin_shows_a_relaxed_count() {
    let (count, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            count.fetch_add(1, Relaxed);
            while !is_over.load(Relaxed) {
                thread::yield_now();
            }
        });
        thread::sleep(Duration::from_millis(10));
        let seen = count.load(Relaxed);
        is_over.store(true, Relaxed);
        assert_eq!(seen, 1);
    });
}
