//! When a sleep ends.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use runq_exec::time::{Instant, interval, sleep, sleep_until, timeout};
use runq_exec::{Executor, block_on, yield_now};
use runq_exec_tests::with_deadline;

use crate::support::{Manual, NANOSECOND, Probe, ms};

#[test]
fn a_sleep_is_woken_at_its_deadline_and_not_before() {
    let time = Manual::new();
    let task = time.ex.spawn(async { sleep(ms(10)).await });
    time.pass(ms(10) - NANOSECOND);
    assert!(!task.is_finished());
    time.pass(NANOSECOND);
    assert!(task.is_finished());
}

#[test]
fn the_deadline_is_fixed_when_the_sleep_is_made() {
    let time = Manual::new();
    let _entered = time.ex.enter();
    let sleep = sleep(ms(10));
    assert_eq!(sleep.deadline(), time.clock.now() + ms(10));
    assert!(!sleep.is_elapsed());
    time.clock.advance(ms(10));
    assert!(sleep.is_elapsed());
    assert_eq!(sleep.now_or_never(), Some(()));
}

#[test]
fn a_sleep_polled_after_its_deadline_is_ready_before_the_executor_fires_it() {
    let (time, probe) = (Manual::new(), Probe::default());
    let _entered = time.ex.enter();
    let mut sleep = sleep(ms(1));
    assert!(probe.poll(&mut sleep).is_pending());
    time.clock.advance(ms(1));
    assert!(probe.poll(&mut sleep).is_ready());
    assert!(probe.poll(&mut sleep).is_ready());
    assert_eq!((probe.wakes(), probe.held()), (0, 0));
}

#[test]
fn real_sleeps_are_never_early_and_do_not_spin() {
    with_deadline(|| {
        for (micros, most_polls) in [(0, 1), (100, 2), (1500, 2)] {
            let (duration, mut polls) = (Duration::from_micros(micros), 0);
            let start = std::time::Instant::now();
            let mut sleep = sleep(duration);
            block_on(poll_fn(|cx| {
                polls += 1;
                Pin::new(&mut sleep).poll(cx)
            }));
            assert!(start.elapsed() >= duration);
            assert!(polls <= most_polls, "{polls} polls for {duration:?}");
        }
    });
}

#[test]
fn the_longest_duration_stays_pending_however_far_the_clock_goes() {
    let time = Manual::new();
    let tasks = [
        time.ex.spawn(async { sleep(Duration::MAX).await }),
        time.ex.spawn(async {
            let _ = timeout(Duration::MAX, std::future::pending::<()>()).await;
        }),
        time.ex.spawn(async {
            let mut ticks = interval(Duration::MAX);
            ticks.tick().await;
            ticks.tick().await;
        }),
        time.ex.spawn(async {
            let mut ticks = interval(ms(1));
            ticks.reset_after(Duration::MAX);
            ticks.tick().await;
        }),
        time.ex.spawn(async {
            let mut sleep = pin!(sleep(ms(1)));
            sleep.as_mut().reset(Instant::now() + Duration::MAX);
            sleep.await;
        }),
    ];
    for step in [ms(1), Duration::MAX, Duration::MAX] {
        time.pass(step);
        assert!(tasks.iter().all(|task| !task.is_finished()));
    }
}

#[test]
fn a_real_sleep_ends_beside_one_that_never_does() {
    let result = with_deadline(|| block_on(timeout(ms(1), sleep(Duration::MAX))));
    assert!(result.is_err());
}

#[test]
fn reset_moves_the_wake_either_way_without_another_poll() {
    for new_deadline in [ms(5), ms(20)] {
        let (time, probe) = (Manual::new(), Probe::default());
        let _entered = time.ex.enter();
        let mut sleep = sleep(ms(10));
        assert!(probe.poll(&mut sleep).is_pending());
        sleep.reset(Instant::now() + new_deadline);
        time.pass(new_deadline - NANOSECOND);
        assert_eq!(probe.wakes(), 0);
        time.pass(NANOSECOND);
        assert_eq!(probe.wakes(), 1);
    }
}

#[test]
fn reset_revives_a_sleep_that_has_fired_or_ended() {
    for has_ended in [false, true] {
        let (time, probe) = (Manual::new(), Probe::default());
        let _entered = time.ex.enter();
        let mut sleep = sleep(ms(1));
        assert!(probe.poll(&mut sleep).is_pending());
        time.pass(ms(1));
        assert!(!has_ended || probe.poll(&mut sleep).is_ready());
        sleep.reset(Instant::now() + ms(1));
        assert!(!sleep.is_elapsed());
        assert!(probe.poll(&mut sleep).is_pending());
        time.pass(ms(1));
        assert_eq!(probe.wakes(), 2);
    }
}

#[test]
fn a_due_timer_fires_within_64_polls_of_a_busy_executor() {
    with_deadline(|| {
        let (time, probe) = (Manual::new(), Probe::default());
        time.ex.block_on(async {
            let mut sleep = sleep(ms(1));
            assert!(probe.poll(&mut sleep).is_pending());
            time.clock.advance(ms(1));
            for _ in 0..64 {
                yield_now().await;
            }
            assert_eq!(probe.wakes(), 1);
        });
    });
}

#[test]
fn a_loop_of_elapsed_sleeps_lets_other_tasks_run() {
    with_deadline(|| {
        for ex in [Executor::fair(), Executor::exclusive()] {
            let (past, ran) = (Instant::now(), Rc::new(Cell::new(false)));
            let flag = ran.clone();
            ex.spawn(async move { flag.set(true) });
            ex.block_on(async {
                for _ in 0..1000 {
                    sleep_until(past).await;
                }
                assert!(ran.get());
            });
        }
    });
}
