//! Correct code with threads and clocks. Every test must pass, simulated.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier, Condvar, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use rayon::prelude::*;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::{LocalSet, block_in_place, spawn_blocking, yield_now};
use tokio::time::{sleep, timeout};

const HOUR: Duration = Duration::from_secs(3600);
const MOMENT: Duration = Duration::from_millis(20);

#[tokio::test]
async fn a_job_waits_for_a_task() {
    let (sender, receiver) = oneshot::channel();
    let job = spawn_blocking(|| receiver.blocking_recv());
    tokio::spawn(async { sender.send(7) });
    assert_eq!(job.await.unwrap(), Ok(7));
}

#[tokio::test]
async fn a_job_waits_for_another() {
    let (sender, receiver) = mpsc::channel();
    let first = spawn_blocking(move || receiver.recv());
    spawn_blocking(move || sender.send(7));
    assert_eq!(first.await.unwrap(), Ok(7));
}

#[tokio::test]
async fn a_thread_sleeps_under_a_timeout() {
    let (sender, mut receiver) = oneshot::channel();
    thread::spawn(|| {
        thread::sleep(2 * HOUR);
        sender.send(7)
    });
    assert!(timeout(HOUR, &mut receiver).await.is_err());
    assert_eq!(timeout(2 * HOUR, receiver).await, Ok(Ok(7)));
}

#[tokio::test]
async fn the_clocks_of_std_see_a_sleep() {
    let (start, date) = (Instant::now(), SystemTime::now());
    sleep(HOUR).await;
    for elapsed in [start.elapsed(), date.elapsed().unwrap()] {
        assert!((HOUR..HOUR + MOMENT).contains(&elapsed), "{elapsed:?}");
    }
    assert!(date > SystemTime::UNIX_EPOCH + HOUR * 24 * 365 * 50);
}

#[tokio::test]
async fn a_ticker_runs_beside_a_long_sleep() {
    tokio::spawn(async {
        loop {
            sleep(HOUR / 4).await;
        }
    });
    let days = if fastrand::bool() { 0 } else { 7 };
    assert!(
        timeout(HOUR * 24 * 8, sleep(HOUR * 24 * days))
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn a_switch_takes_some_time() {
    let start = Instant::now();
    tokio::spawn(async {}).await.unwrap();
    assert!(start.elapsed().as_micros() > 0);
}

#[tokio::test(start_paused = true)]
async fn skipped_time_leaves_the_clocks_of_std() {
    let (start, paused) = (Instant::now(), tokio::time::Instant::now());
    spawn_blocking(|| ()).await.unwrap();
    sleep(HOUR).await;
    assert_eq!(paused.elapsed(), HOUR);
    assert!(start.elapsed() < MOMENT);
}

#[tokio::test(start_paused = true)]
async fn an_advance_fires_the_timers_that_it_passes() {
    let mut timers = futures::stream::FuturesUnordered::from_iter([sleep(MOMENT)]);
    let mut next = futures::StreamExt::next(&mut timers);
    assert!(futures::poll!(&mut next).is_pending());
    tokio::time::advance(HOUR).await;
    assert!(futures::poll!(&mut next).is_ready());
}

#[test]
fn scoped_threads_meet_at_a_barrier() {
    let (barrier, arrived) = (Barrier::new(3), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                arrived.fetch_add(1, SeqCst);
                barrier.wait();
                assert_eq!(arrived.load(SeqCst), 3);
            });
        }
    });
}

#[test]
fn rayon_adds_up() {
    assert_eq!((1..=100_u32).into_par_iter().sum::<u32>(), 5050);
}

#[test]
fn thread_locals_are_dropped_before_a_join_ends() {
    static DROPS: Mutex<usize> = Mutex::new(0);
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            thread::sleep(MOMENT);
            *DROPS.lock().unwrap() += 1;
        }
    }
    thread_local!(static LOCAL: Counted = const { Counted });
    let threads = [(); 3].map(|()| thread::spawn(|| LOCAL.with(|_| ())));
    threads.into_iter().for_each(|it| it.join().unwrap());
    assert_eq!(*DROPS.lock().unwrap(), 3);
}

#[test]
fn threads_outlive_the_test() {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(thread::park);
    thread::spawn(move || {
        loop {
            _ = sender.send(7);
            thread::sleep(MOMENT);
        }
    });
    assert_eq!(receiver.recv(), Ok(7));
}

#[test]
fn a_spin_lock_lets_its_holder_run() {
    let (is_locked, count) = (AtomicBool::new(false), AtomicUsize::new(0));
    let add = || {
        while is_locked.swap(true, SeqCst) {
            std::hint::spin_loop();
        }
        count.store(count.load(SeqCst) + 1, SeqCst);
        is_locked.store(false, SeqCst);
    };
    thread::scope(|scope| _ = [(); 3].map(|()| scope.spawn(add)));
    assert_eq!(count.into_inner(), 3);
}

#[test]
fn a_spin_outlasts_a_sleep() {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let sleeper = scope.spawn(|| {
            thread::sleep(Duration::from_millis(1));
            is_done.store(true, SeqCst);
        });
        while !is_done.load(SeqCst) {
            std::hint::spin_loop();
        }
        while !sleeper.is_finished() {
            thread::yield_now();
        }
    });
    assert!(is_done.into_inner());
}

#[tokio::test]
async fn loops_reach_their_deadlines() {
    let (start, span) = (Instant::now(), Duration::from_millis(2));
    while start.elapsed() < span {}
    let timer = tokio::spawn(sleep(span));
    while !timer.is_finished() {
        yield_now().await;
    }
    assert!((2 * span..HOUR).contains(&start.elapsed()));
}

#[test]
fn waits_time_out() {
    let (start, lock) = (Instant::now(), Mutex::new(()));
    let (_sender, receiver) = crossbeam::channel::unbounded::<()>();
    assert!(receiver.recv_timeout(HOUR).is_err());
    let changed = Condvar::new();
    let waited = changed.wait_timeout_while(lock.lock().unwrap(), HOUR, |()| true);
    assert!(waited.unwrap().1.timed_out());
    let lock = parking_lot::Mutex::new(());
    assert!(
        parking_lot::Condvar::new()
            .wait_for(&mut lock.lock(), HOUR)
            .timed_out()
    );
    assert!((3 * HOUR..3 * HOUR + MOMENT).contains(&start.elapsed()));
}

#[test]
fn two_runtimes_talk() {
    let runtime = || Builder::new_current_thread().enable_all().build().unwrap();
    let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
    let other = thread::spawn(move || {
        runtime().block_on(async {
            for number in 0..3 {
                sleep(MOMENT).await;
                sender.send(number).await.unwrap();
            }
        });
    });
    let mut all = Vec::new();
    runtime().block_on(async { while receiver.recv_many(&mut all, 3).await > 0 {} });
    other.join().unwrap();
    assert_eq!(all, [0, 1, 2]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn blocking_in_place_strands_no_task() {
    let task = tokio::spawn(async {
        let inner = tokio::spawn(async { sleep(MOMENT).await });
        block_in_place(|| Handle::current().block_on(inner))
    });
    assert!(task.await.unwrap().is_ok());
}

#[tokio::test(flavor = "multi_thread")]
async fn local_tasks_stay_on_their_thread() {
    let (local, own) = (LocalSet::new(), thread::current().id());
    let task = local.spawn_local(async {
        tokio::spawn(sleep(MOMENT)).await.unwrap();
        thread::current().id()
    });
    assert_eq!(local.run_until(task).await.unwrap(), own);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_executor_blocks_on_a_task() {
    let task = tokio::spawn(async { sleep(MOMENT).await });
    assert!(futures::executor::block_on(task).is_ok());
}

#[tokio::test]
async fn each_run_has_an_empty_temporary_folder() {
    let path = std::env::temp_dir().join("searched-marker");
    assert!(tokio::fs::File::create_new(path).await.is_ok());
}

#[test]
fn statics_and_variables_start_afresh() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    assert_eq!(RUNS.fetch_add(1, SeqCst), 0);
    assert!(!std::env::vars_os().any(|it| it.0.to_string_lossy().starts_with("RUNQ_MAIL")));
}

#[tokio::test]
#[should_panic(expected = "as it should")]
async fn a_test_may_have_to_panic() {
    yield_now().await;
    panic!("as it should");
}

#[runq_exec::test]
async fn a_native_test_has_threads() {
    let shared = Arc::new(Mutex::new(0));
    let (own, start) = (shared.clone(), Instant::now());
    runq_exec::spawn_blocking(move || *own.lock().unwrap() += 1)
        .await
        .unwrap();
    runq_exec::time::sleep(HOUR).await;
    assert_eq!(*shared.lock().unwrap(), 1);
    assert!(start.elapsed() >= HOUR);
}

#[test]
fn blocking_in_place_leaves_no_extra_worker() {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let builder = builder.worker_threads(1).max_blocking_threads(1);
    builder.enable_all().build().unwrap().block_on(async {
        let block = || tokio::task::block_in_place(|| thread::sleep(MOMENT));
        tokio::spawn(async move { (block(), block()) })
            .await
            .unwrap();
        tokio::task::spawn_blocking(|| ()).await.unwrap();
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let add = || tokio::spawn(async { COUNT.store(COUNT.load(SeqCst) + 1, SeqCst) });
        tokio::try_join!(add(), add()).unwrap();
        assert_eq!(COUNT.load(SeqCst), 2);
    });
}

#[tokio::test(start_paused = true)]
async fn a_paused_clock_ticks_until_a_thread_has_slept() {
    let sleeper = thread::spawn(|| thread::sleep(Duration::from_millis(1)));
    while !sleeper.is_finished() {
        tokio::time::sleep(MOMENT).await;
    }
    sleeper.join().unwrap();
}

mod one_clock {
    use std::fs::{self, File};
    use std::io::Write;

    use super::*;

    fn age(time: std::io::Result<SystemTime>) -> Duration {
        time.unwrap().elapsed().unwrap()
    }

    #[track_caller]
    fn assert_about(time: Duration, expected: Duration) {
        assert!((expected..expected + MOMENT).contains(&time), "{time:?}");
    }

    #[test]
    fn files_age_as_time_passes() {
        let folder = tempfile::tempdir().unwrap();
        let [written, copied] = ["written", "copied"].map(|it| folder.path().join(it));
        let mut file = File::create(&written).unwrap();
        thread::sleep(HOUR);
        file.write_all(b"late").unwrap();
        thread::sleep(HOUR);
        fs::copy(&written, &copied).unwrap();
        thread::sleep(HOUR);
        assert_about(age(file.metadata().unwrap().modified()), 2 * HOUR);
        assert_about(age(copied.metadata().unwrap().modified()), HOUR);
        assert_about(age(folder.path().metadata().unwrap().modified()), HOUR);

        let given = SystemTime::now() - 3 * HOUR;
        file.set_modified(given).unwrap();
        assert_eq!(written.metadata().unwrap().modified().unwrap(), given);
        age(fs::metadata("Cargo.toml").unwrap().modified());
    }

    #[tokio::test]
    async fn a_call_on_a_file_takes_time() {
        let start = (Instant::now(), tokio::time::Instant::now());
        assert!(fs::exists("Cargo.toml").unwrap());
        assert!(start.0.elapsed().as_micros() > 0 && start.1.elapsed().as_micros() > 0);
    }

    #[test]
    fn every_sleep_of_libc_moves_every_clock() {
        let mut limit = libc::timeval {
            tv_sec: 2,
            tv_usec: 0,
        };
        let (start, mut date, none) = (SystemTime::now(), limit, std::ptr::null_mut());
        // SAFETY: each pointer is valid, or null where that is allowed.
        let seconds = unsafe {
            libc::usleep(500_000);
            libc::sleep(1);
            libc::poll(std::ptr::null_mut(), 0, 500);
            libc::select(0, none, none, none, &mut limit);
            libc::gettimeofday(&mut date, std::ptr::null_mut());
            libc::time(std::ptr::null_mut())
        };
        let date =
            SystemTime::UNIX_EPOCH + Duration::new(date.tv_sec as u64, date.tv_usec as u32 * 1000);
        assert_about(date.duration_since(start).unwrap(), Duration::from_secs(4));
        assert!(
            SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap()
                .as_secs()
                .abs_diff(seconds as u64)
                <= 1
        );
    }
}

#[test]
fn each_processor_that_is_reported_can_be_chosen() {
    for processor in 0..thread::available_parallelism().unwrap().get() {
        // SAFETY: a set of zeros is empty, and the set is as large as is said.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::CPU_SET(processor, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
            assert_eq!(libc::sched_getcpu(), processor as i32);
        }
    }
}
