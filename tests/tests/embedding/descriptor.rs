use std::io::Write;
use std::time::Duration;

use futures::AsyncReadExt;
use futures::channel::oneshot;
use runq_exec::time::{ManualClock, sleep};
use runq_exec::{Budget, Executor, yield_now};
use runq_exec_tests::{on_another_thread, with_deadline};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

const ALL: Budget = Budget::Polls(usize::MAX);

fn poll_for(executor: &Executor, timeout: Option<&Timespec>) -> bool {
    let fd = executor.work_fd().unwrap();
    poll(&mut [PollFd::new(&fd, PollFlags::IN)], timeout).unwrap() == 1
}

fn is_readable(executor: &Executor) -> bool {
    poll_for(executor, Some(&Timespec::default()))
}

/// Runs `task` until it blocks, then checks that `event` alone makes the descriptor readable.
fn check(executor: &Executor, task: impl Future + 'static, event: impl FnOnce()) {
    assert!(!is_readable(executor));
    executor.spawn(task);
    assert!(is_readable(executor));
    assert!(!executor.tick(ALL).is_done());
    assert!(!is_readable(executor));
    event();
    assert!(is_readable(executor));
    assert!(executor.tick(ALL).is_done());
    assert!(!is_readable(executor));
}

#[test]
fn a_wake_from_this_thread_or_another_makes_it_readable() {
    let executor = Executor::fair();
    let (sender, receiver) = oneshot::channel::<()>();
    check(&executor, receiver, || drop(sender));
    let (sender, receiver) = oneshot::channel::<()>();
    check(&executor, receiver, || {
        on_another_thread(move || drop(sender))
    });
}

#[test]
fn a_spawn_from_another_thread_makes_it_readable() {
    let executor = Executor::fair();
    assert!(!is_readable(&executor));
    let handle = executor.handle();
    let task = on_another_thread(move || handle.spawn(async {}));
    assert!(is_readable(&executor));
    executor.tick(ALL);
    assert!(task.is_finished());
}

#[test]
fn an_io_event_makes_it_readable() {
    let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let mut theirs = runq_exec::io::Async::new(theirs).unwrap();
    let read = async move { theirs.read_exact(&mut [0]).await.unwrap() };
    check(&Executor::fair(), read, || ours.write_all(b"x").unwrap());
}

#[test]
fn advancing_a_manual_clock_makes_it_readable() {
    let clock = ManualClock::new();
    let executor = Executor::builder().clock(clock.clone()).build();
    let second = Duration::from_secs(1);
    check(&executor, async move { sleep(second).await }, || {
        clock.advance(second)
    });
}

#[test]
fn it_stays_readable_while_strips_are_ready() {
    let executor = Executor::fair();
    executor.spawn(yield_now());
    assert!(is_readable(&executor));
    executor.tick(Budget::Polls(1));
    assert!(is_readable(&executor));
}

#[test]
fn a_host_that_only_waits_on_it_sees_real_timers_without_spinning() {
    with_deadline(|| {
        let executor = Executor::fair();
        executor.spawn(async {
            for _ in 0..3 {
                sleep(Duration::from_millis(2)).await;
            }
        });
        let mut ticks = 0;
        while poll_for(&executor, None) && !executor.tick(ALL).is_done() {
            ticks += 1;
        }
        assert!(ticks <= 6, "{ticks} ticks");
    });
}
