//! Timeouts on futures and on tag waits.

use std::future::{pending, ready};
use std::io;
use std::task::Poll;

use futures::FutureExt;
use runq_exec::tag::Tags;
use runq_exec::time::{error::Elapsed, sleep, timeout, timeout_at};
use runq_exec::{Executor, block_on};
use runq_exec_tests::with_deadline;

use crate::support::{Manual, NANOSECOND, Probe, ms};

async fn always_ready() {
    loop {
        sleep(ms(0)).await;
    }
}

#[test]
fn a_timeout_expires_at_its_deadline_and_converts_to_an_io_error() {
    let time = Manual::new();
    let deadline = time.clock.now() + ms(10);
    let task = time.ex.spawn(timeout_at(deadline, pending::<()>()));
    time.pass(ms(10) - NANOSECOND);
    assert!(!task.is_finished());
    time.pass(NANOSECOND);
    let elapsed: Elapsed = task.now_or_never().unwrap().unwrap().unwrap_err();
    assert_eq!(io::Error::from(elapsed).kind(), io::ErrorKind::TimedOut);
}

#[test]
fn a_ready_future_wins_even_after_the_deadline() {
    assert_eq!(block_on(timeout(ms(0), ready(7))), Ok(7));
}

#[test]
fn a_finished_timeout_cancels_its_timer_before_it_is_dropped() {
    let (time, probe) = (Manual::new(), Probe::default());
    let _entered = time.ex.enter();
    let mut limited = timeout(ms(10), sleep(ms(1)));
    assert!(probe.poll(&mut limited).is_pending());
    time.pass(ms(1));
    assert_eq!(probe.poll(&mut limited), Poll::Ready(Ok(())));
    assert_eq!(probe.held(), 0);
}

#[test]
fn a_timeout_around_an_always_ready_loop_expires() {
    with_deadline(|| {
        for ex in [Executor::fair(), Executor::exclusive()] {
            assert!(ex.block_on(timeout(ms(2), always_ready())).is_err());
        }
    });
}

#[test]
fn a_timeout_expires_after_a_neighbour_that_takes_the_whole_budget() {
    with_deadline(|| {
        let limited = timeout(ms(1), pending::<()>());
        let raced = block_on(futures::future::select(Box::pin(always_ready()), limited));
        assert!(matches!(raced, futures::future::Either::Right((Err(_), _))));
    });
}

#[test]
fn a_loop_of_expired_timeouts_lets_other_tasks_run() {
    block_on(async {
        let other = runq_exec::spawn(async {});
        for _ in 0..1000 {
            assert!(timeout(ms(0), pending::<()>()).await.is_err());
        }
        assert!(other.is_finished());
    });
}

#[test]
fn a_tag_wait_that_timed_out_is_no_longer_counted() {
    let (time, probe, tags) = (Manual::new(), Probe::default(), Tags::new());
    let _entered = time.ex.enter();
    let mut wait = tags.wait("door").timeout(ms(5));
    assert!(probe.poll(&mut wait).is_pending());
    time.pass(ms(5));
    assert!(matches!(probe.poll(&mut wait), Poll::Ready(Err(_))));
    assert_eq!(tags.signal(&"door"), 0);
}

#[test]
fn a_signal_after_the_deadline_but_before_the_poll_is_delivered() {
    let (time, probe, tags) = (Manual::new(), Probe::default(), Tags::new());
    let _entered = time.ex.enter();
    let mut wait = tags.wait("door").timeout(ms(5));
    assert!(probe.poll(&mut wait).is_pending());
    time.pass(ms(6));
    assert_eq!(tags.signal(&"door"), 1);
    assert_eq!(probe.poll(&mut wait), Poll::Ready(Ok("door")));
}

#[test]
fn a_signal_between_the_waits_poll_and_the_timers_is_delivered() {
    /// The poll drops the waker that it replaces after it has looked for a signal.
    struct SignalOnDrop(Tags<&'static str>);
    impl std::task::Wake for SignalOnDrop {
        fn wake(self: std::sync::Arc<Self>) {}
    }
    impl Drop for SignalOnDrop {
        fn drop(&mut self) {
            assert_eq!(self.0.signal(&"door"), 1);
        }
    }
    let (time, tags) = (Manual::new(), Tags::new());
    let _entered = time.ex.enter();
    let mut wait = tags.wait("door").timeout(ms(5));
    let waker = std::sync::Arc::new(SignalOnDrop(tags.clone())).into();
    let first_poll = wait.poll_unpin(&mut std::task::Context::from_waker(&waker));
    assert!(first_poll.is_pending());
    drop(waker);
    time.pass(ms(5));
    assert_eq!(Probe::default().poll(&mut wait), Poll::Ready(Ok("door")));
}
