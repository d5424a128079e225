//! Virtual time.

use std::time::Duration;

use runq_exec::time::{Instant, advance, interval, settle, sleep, timeout};
use runq_exec::{Group, block_on, spawn, yield_now};
use runq_exec_tests::{Log, catch_panic, with_deadline, yield_times};

use crate::support::{SECOND, assert_says, outcomes, sim};

async fn nap_then_work(log: Log, began: Instant, seconds: u32) {
    sleep(seconds * SECOND).await;
    yield_times(2).await;
    log.push(began.elapsed().as_secs());
}

#[test]
fn a_years_sleep_takes_no_real_time_and_is_exact() {
    let year = 365 * 24 * 3600 * SECOND;
    let test = move || async move {
        let began = Instant::now();
        sleep(year).await;
        assert_eq!(began.elapsed(), year);
    };
    with_deadline(move || sim().check(test)).unwrap();
}

#[test]
fn the_clock_stands_still_while_a_task_yields() {
    let test = || async {
        let (began, nap) = (Instant::now(), spawn(sleep(Duration::from_nanos(1))));
        yield_times(20_000).await;
        assert_eq!(
            (began.elapsed(), nap.is_finished()),
            (Duration::ZERO, false)
        );
    };
    sim().schedules(3).check(test).unwrap();
}

#[test]
fn advance_passes_each_deadline_at_its_own_time_and_waits_for_the_work() {
    let logs = outcomes(sim(), async |log| {
        let began = Instant::now();
        for seconds in [3, 1, 6, 5] {
            spawn(nap_then_work(log.clone(), began, seconds));
        }
        advance(5 * SECOND).await;
        log.push(format_args!("back at {:?}", began.elapsed()));
    });
    assert_eq!(logs, ["1 3 5 back at 5s"]);
}

#[test]
fn advance_fires_timers_that_are_set_on_the_way() {
    let logs = outcomes(sim(), async |log| {
        spawn(async move {
            let (began, mut ticks) = (Instant::now(), interval(2 * SECOND));
            loop {
                log.push((ticks.tick().await - began).as_secs());
            }
        });
        advance(5 * SECOND).await;
    });
    assert_eq!(logs, ["0 2 4"]);
}

#[test]
fn settle_runs_everything_until_it_blocks_and_leaves_the_clock() {
    let logs = outcomes(sim(), async |log| {
        let began = Instant::now();
        Group::builder()
            .priority(-1)
            .build()
            .spawn(log.yielder("a", 3));
        spawn(nap_then_work(log.clone(), began, 1));
        settle().await;
        log.push(format_args!("{:?}", began.elapsed()));
    });
    assert_eq!(logs, ["a1 a2 a3 0ns"]);
}

#[test]
fn advances_in_several_tasks_end_in_order_and_a_dropped_one_stops() {
    let logs = outcomes(sim(), async |log| {
        let began = Instant::now();
        spawn(log.after(advance(SECOND), "short"));
        assert!(timeout(2 * SECOND, advance(9 * SECOND)).await.is_err());
        settle().await;
        log.push(began.elapsed().as_secs());
    });
    assert_eq!(logs, ["short 2"]);
}

#[test]
fn advance_does_not_wait_for_ever_for_a_task_that_spins() {
    let test = || async {
        let nap = spawn(sleep(SECOND));
        let spinner = spawn(async move {
            while !nap.is_finished() {
                yield_now().await;
            }
        });
        advance(2 * SECOND).await;
        assert!(spinner.is_finished());
    };
    sim().schedules(2).check(test).unwrap();
}

#[test]
fn advance_outside_a_simulation_says_what_it_needs() {
    let panic = catch_panic(|| block_on(advance(SECOND))).unwrap_err();
    assert_says(&panic.message, &["need a simulation"]);
}
