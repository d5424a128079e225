//! How the executor sleeps in the poller, and what that costs, by Linux's own accounts.

use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use futures::{FutureExt, poll};
use runq_exec::time::{sleep, timeout};
use runq_exec::{Executor, block_on, signal, spawn};
use runq_exec_tests::{in_child_process, with_deadline};

use crate::support::{pipe, read_byte, use_reactor};

fn open_descriptors() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}

/// What this thread has used so far.
struct Usage {
    sleeps: i64,
    processor: Duration,
}

fn usage() -> Usage {
    // SAFETY: `rusage` is plain integers, and the call is given one to fill.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_THREAD, &mut usage), 0);
        usage
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as _, time.tv_usec as u32 * 1000);
    Usage {
        sleeps: usage.ru_nvcsw as _,
        processor: duration(usage.ru_utime) + duration(usage.ru_stime),
    }
}

#[test]
fn a_program_without_io_opens_no_descriptor() {
    in_child_process(|| {
        let before = open_descriptors();
        block_on(async {
            spawn(sleep(Duration::from_millis(1))).await.unwrap();
            assert_eq!(open_descriptors(), before);
            use_reactor();
            assert!(open_descriptors() > before);
        });
    });
}

#[test]
fn a_source_keeps_nothing_of_a_dead_executor_open() {
    in_child_process(|| {
        let (reader, _writer) = pipe();
        let mut listener = signal::terminate();
        let before = open_descriptors();
        block_on(async {
            assert!(read_byte(&reader).now_or_never().is_none());
            assert!(poll!(&mut listener).is_pending());
        });
        assert_eq!(open_descriptors(), before);
    });
}

#[test]
fn an_idle_executor_neither_wakes_nor_spins() {
    in_child_process(|| {
        for limit in [Duration::from_secs(3600), Duration::MAX] {
            let (reader, mut writer) = pipe();
            let executor = Executor::fair();
            executor.block_on(async { use_reactor() });
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(300));
                writer.write_all(b"x")
            });
            let before = usage();
            let read = executor.block_on(async { timeout(limit, read_byte(&reader)).await });
            let after = usage();
            assert_eq!(read.unwrap().unwrap(), b'x');
            assert!(after.sleeps - before.sleeps <= 2);
            assert!(after.processor - before.processor < Duration::from_millis(30));
        }
    });
}

#[test]
fn short_sleeps_are_never_early_and_not_rounded_to_a_millisecond() {
    with_deadline(|| {
        block_on(async {
            use_reactor();
            // Rounding makes every sleep last a millisecond. A busy machine only makes some.
            let duration = Duration::from_micros(100);
            let mut quickest = Duration::MAX;
            for _ in 0..200 {
                let start = Instant::now();
                sleep(duration).await;
                quickest = quickest.min(start.elapsed());
            }
            assert!(
                (duration..Duration::from_millis(1)).contains(&quickest),
                "{quickest:?}"
            );
        });
    });
}

#[test]
fn a_sleep_ends_whether_the_last_deadline_was_nearer_or_farther() {
    with_deadline(|| {
        block_on(async {
            use_reactor();
            for abandoned in [Duration::from_secs(3600), Duration::from_millis(5)] {
                let (reader, mut writer) = pipe();
                let mut read = std::pin::pin!(timeout(abandoned, read_byte(&reader)));
                assert!(poll!(&mut read).is_pending());
                thread::spawn(move || writer.write_all(b"x"));
                let _ = read.await;
                let start = Instant::now();
                sleep(Duration::from_millis(20)).await;
                assert!(start.elapsed() >= Duration::from_millis(20));
            }
        });
    });
}

#[test]
fn a_sleep_is_neither_cut_short_nor_restarted_by_signals_that_interrupt_the_poller() {
    in_child_process(|| {
        let interrupts = signal::ctrl_c();
        // SAFETY: `pthread_self` has no preconditions.
        let sleeper = unsafe { libc::pthread_self() };
        let done = AtomicBool::new(false);
        let slept = thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    // SAFETY: the sleeper outlives this scope.
                    unsafe { libc::pthread_kill(sleeper, libc::SIGINT) };
                    thread::sleep(Duration::from_millis(5));
                }
            });
            let start = Instant::now();
            block_on(async {
                use_reactor();
                sleep(Duration::from_millis(100)).await;
            });
            done.store(true, SeqCst);
            start.elapsed()
        });
        assert!(slept >= Duration::from_millis(100), "{slept:?}");
        block_on(interrupts).unwrap();
    });
}
