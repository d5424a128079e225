use std::sync::{Arc, Mutex, RwLock, mpsc};
use std::thread;

use runq_exec::{Executor, spawn_blocking};
use runq_exec_tests::{DropCounter, Log, OnDrop, assert_panics_here, panic_message, with_deadline};

use crate::run;

#[test]
fn a_job_starts_at_once_on_another_thread() {
    run(async || {
        let (started, has_started) = mpsc::channel();
        let job = spawn_blocking(move || started.send(thread::current().id()));
        assert_ne!(has_started.recv().unwrap(), thread::current().id());
        assert_eq!(job.await.unwrap(), Ok(()));
    });
}

#[test]
fn tasks_run_while_a_job_blocks() {
    run(async || {
        let (sender, receiver) = mpsc::channel();
        let job = spawn_blocking(move || receiver.recv());
        runq_exec::spawn(async move { sender.send(7) });
        assert_eq!(job.await.unwrap(), Ok(7));
    });
}

#[test]
fn a_panic_goes_to_the_handle() {
    run(async || {
        let error = spawn_blocking(|| panic!("boom")).await.unwrap_err();
        assert_eq!(panic_message(error.into_panic()), "boom");
        assert_eq!(spawn_blocking(|| 1).await.unwrap(), 1);
    });
}

#[test]
fn run_waits_for_a_detached_job() {
    with_deadline(|| {
        let (executor, log) = (Executor::fair(), Log::new());
        let (release, released) = mpsc::channel();
        let _entered = executor.enter();
        let job_log = log.clone();
        drop(spawn_blocking(move || {
            job_log.push(released.recv().unwrap())
        }));
        executor.spawn(async move { release.send("ran") });
        executor.run();
        assert_eq!(log.take(), "ran");
    });
}

#[test]
fn a_started_job_outlives_its_executor_and_its_result_is_dropped() {
    with_deadline(|| {
        let (started, has_started) = mpsc::channel();
        let (release, released) = mpsc::channel();
        let (dropped, was_dropped) = mpsc::channel();
        let executor = Executor::fair();
        let entered = executor.enter();
        let job = spawn_blocking(move || {
            started.send(()).unwrap();
            released.recv().unwrap();
            OnDrop::new(move || dropped.send(()).unwrap())
        });
        has_started.recv().unwrap();
        drop(entered);
        drop(executor);
        assert!(runq_exec::block_on(job).is_err_and(|error| error.is_cancelled()));
        release.send(()).unwrap();
        was_dropped.recv().unwrap();
    });
}

#[test]
fn jobs_past_the_bound_wait_and_can_be_cancelled() {
    const BOUND: usize = 512;
    with_deadline(|| {
        let (executor, doomed) = (Executor::fair(), Executor::fair());
        let (log, drops) = (Log::new(), DropCounter::new());
        let queue_job = |name: &'static str| {
            let (log, token) = (log.clone(), drops.token());
            spawn_blocking(move || {
                log.push(name);
                drop(token);
                thread::current().id()
            })
        };

        let _entered = executor.enter();
        let barrier = Arc::new(RwLock::new(()));
        let closed = barrier.write().unwrap();
        let (started, has_started) = mpsc::channel();
        for _ in 0..BOUND {
            let (barrier, started) = (barrier.clone(), started.clone());
            spawn_blocking(move || {
                started.send(thread::current().id()).unwrap();
                drop(barrier.read());
            });
        }
        let threads: Vec<_> = has_started.iter().take(BOUND).collect();

        let aborted = queue_job("aborted");
        let entered = doomed.enter();
        let orphan = queue_job("orphan");
        drop(entered);
        let kept = queue_job("kept");
        aborted.abort();
        drop(doomed);
        assert!(executor.block_on(aborted).unwrap_err().is_cancelled());
        assert!(executor.block_on(orphan).unwrap_err().is_cancelled());
        assert_eq!((log.take().as_str(), drops.count()), ("", 2));

        drop(closed);
        assert!(threads.contains(&executor.block_on(kept).unwrap()));
        executor.run();
        assert_eq!(log.take(), "kept");
    });
}

#[test]
fn every_job_of_a_burst_runs_once() {
    run(async || {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let submit = |n| {
            let seen = seen.clone();
            spawn_blocking(move || seen.lock().unwrap().push(n))
        };
        for job in Vec::from_iter((0..2000).map(submit)) {
            job.await.unwrap();
        }
        let mut seen = seen.lock().unwrap();
        seen.sort_unstable();
        assert_eq!(*seen, Vec::from_iter(0..2000));
    });
}

#[test]
fn it_needs_an_executor() {
    let message = assert_panics_here(|| spawn_blocking(|| ()));
    assert!(message.contains("`spawn_blocking` needs an executor"));
}

/// It runs itself again in a process where a new thread asks for more stack than there are addresses.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[test]
fn a_thread_that_cannot_start_is_reported_through_the_handle() {
    let too_much = (1_u64 << 60).to_string();
    if std::env::var("RUST_MIN_STACK").as_ref() == Ok(&too_much) {
        let result = runq_exec::block_on(async { spawn_blocking(|| ()).await });
        println!("handle: {}", result.unwrap_err());
        return;
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["a_thread_that_cannot", "--test-threads=1", "--nocapture"]);
    child.env("RUST_MIN_STACK", too_much);
    let output = with_deadline(move || child.output().unwrap());
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("could not start a thread"), "{output:?}");
}
