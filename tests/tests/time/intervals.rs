//! The ticks of an interval.

use futures::{FutureExt, StreamExt};
use runq_exec::time::MissedTickBehavior::{self, Burst, Delay, Skip};
use runq_exec::time::{Instant, Interval, interval, interval_at, sleep};
use runq_exec_tests::{Log, assert_panics_here};

use crate::support::{Manual, ms};

/// When each tick was due, in milliseconds, as the clock moves by `steps`.
fn ticks(behavior: MissedTickBehavior, period: u64, steps: &[u64]) -> String {
    let (time, log) = (Manual::new(), Log::new());
    let (start, seen) = (time.clock.now(), log.clone());
    let mut ticks = interval_at(start, ms(period));
    ticks.set_missed_tick_behavior(behavior);
    time.ex.spawn(async move {
        while let Some(due) = ticks.next().await {
            seen.push((due - start).as_millis());
        }
    });
    steps.iter().for_each(|&step| time.pass(ms(step)));
    log.take()
}

#[test]
fn missed_ticks_burst_delay_or_skip() {
    let steps = [350, 50, 50, 50];
    assert_eq!(ticks(Burst, 100, &steps), "0 100 200 300 400 500");
    assert_eq!(ticks(Delay, 100, &steps), "0 100 450");
    assert_eq!(ticks(Skip, 100, &steps), "0 100 400 500");
}

#[test]
fn slight_lateness_does_not_shift_the_schedule() {
    assert_eq!(ticks(Delay, 100, &[105, 95]), "0 100 200");
    assert_eq!(ticks(Delay, 100, &[106, 100]), "0 100 206");
}

#[test]
fn a_period_shorter_than_the_jitter_still_skips() {
    assert_eq!(ticks(Skip, 1, &[4, 1]), "0 1 5");
}

#[test]
fn each_reset_moves_the_next_tick_and_keeps_the_period() {
    let check = |reset: fn(&mut Interval), wait| {
        let time = Manual::new();
        let _entered = time.ex.enter();
        let mut ticks = interval_at(Instant::now() + ms(3), ms(10));
        reset(&mut ticks);
        for wait in [wait, 10] {
            assert!(wait == 0 || ticks.tick().now_or_never().is_none());
            time.clock.advance(ms(wait));
            assert_eq!(ticks.tick().now_or_never(), Some(Instant::now()));
        }
    };
    check(Interval::reset, 10);
    check(Interval::reset_immediately, 0);
    check(|ticks| ticks.reset_after(ms(25)), 25);
    check(|ticks| ticks.reset_at(Instant::now() + ms(7)), 7);
}

#[test]
fn ticks_go_on_past_2_to_the_30_milliseconds_beside_a_far_timer() {
    let (time, log) = (Manual::new(), Log::new());
    let far = time.ex.spawn(async { sleep(ms(1 << 36)).await });
    time.pass(ms((1 << 30) - 2500));
    let seen = log.clone();
    time.ex.spawn(async move {
        let (start, mut ticks) = (Instant::now(), interval(ms(1000)));
        loop {
            ticks.tick().await;
            seen.push(start.elapsed().as_secs());
        }
    });
    (0..5).for_each(|_| time.pass(ms(1000)));
    assert_eq!(log.take(), "0 1 2 3 4 5");
    assert!(!far.is_finished());
}

#[test]
fn a_zero_period_panics_at_the_callers_line() {
    let message = assert_panics_here(|| interval(ms(0)));
    assert!(message.contains("period"), "{message}");
}
