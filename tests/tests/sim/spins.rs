//! Long and endless spins, which production gets through.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::sim::{self, FailureKind};
use runq_exec::task::JoinSet;
use runq_exec::time::{self, Instant, sleep, timeout};
use runq_exec::{spawn, yield_now};
use runq_exec_tests::yield_times;

use crate::support::{SECOND, assert_says, found_and_replayed, lost_update, sim};

#[test]
fn time_goes_on_beside_a_task_that_spins_for_ever() {
    for nap in [Duration::from_millis(1), 3600 * SECOND] {
        let search = sim().max_steps(20_000).schedules(5).check(|| async {
            let (began, _spinner) = (Instant::now(), spawn(yield_times(usize::MAX)));
            for _ in 0..10 {
                sleep(nap).await;
            }
            assert!(began.elapsed() >= 10 * nap);
        });
        assert_eq!(search.unwrap().schedules(), 5);
    }
}

#[test]
fn a_loop_that_watches_the_clock_ends() {
    let search = sim().max_steps(20_000).schedules(2).check(|| async {
        let began = Instant::now();
        while began.elapsed() < SECOND {
            yield_now().await;
        }
    });
    search.unwrap();
}

#[test]
fn a_race_beside_an_endless_spin_is_found_and_replayed() {
    let failure = found_and_replayed(sim().max_steps(8000), || async {
        spawn(yield_times(usize::MAX));
        sleep(Duration::from_millis(1)).await;
        lost_update().await;
    });
    assert_says(&failure, &["an update was lost"]);
}

#[test]
fn work_that_ends_within_the_limit_takes_no_time() {
    let search = sim().schedules(2).check(|| async {
        timeout(Duration::from_micros(1), yield_times(50_000))
            .await
            .unwrap();
    });
    search.unwrap();
}

#[test]
fn a_spin_that_time_does_not_end_is_still_a_livelock() {
    let failure = sim().max_steps(2000).check(|| async {
        spawn(sleep(SECOND));
        yield_times(usize::MAX).await;
    });
    assert_says(
        &failure.unwrap_err(),
        &["livelock: still running after 2000 steps"],
    );
}

#[test]
fn steps_that_a_schedule_wastes_do_not_make_a_livelock() {
    let search = sim().max_steps(1000).schedules(300).check(|| async {
        let worker = spawn(yield_times(450));
        while !worker.is_finished() {
            yield_now().await;
        }
    });
    assert_eq!(search.unwrap().schedules(), 300);
}

#[test]
fn settle_waits_for_any_number_of_yields() {
    let search = sim().schedules(2).check(|| async {
        let worker = spawn(yield_times(25_000));
        time::settle().await;
        assert!(worker.is_finished());
    });
    search.unwrap();
}

#[test]
fn any_number_of_aborted_tasks_may_end_before_leaks_are_counted() {
    let search = sim().forbid_leaks().schedules(2).check(|| async {
        drop((0..10_001).map(|_| pending::<()>()).collect::<JoinSet<_>>());
    });
    search.unwrap();
    let spinner = sim().forbid_leaks().max_steps(500).check(|| async {
        spawn(yield_times(usize::MAX));
    });
    assert_eq!(spinner.unwrap_err().kind(), FailureKind::Leak);
}

#[test]
fn an_exhaustive_search_of_a_spin_wait_ends_and_says_what_it_left_out() {
    let search = sim().exhaustive().check(|| async {
        let is_set = Rc::new(Cell::new(false));
        let flag = is_set.clone();
        spawn(async move { flag.set(true) });
        while !is_set.get() {
            yield_now().await;
        }
    });
    let summary = search.unwrap();
    assert!(
        !summary.is_complete() && summary.schedules() < 1100,
        "{summary}"
    );
    assert_says(&summary, &["holding a task for over 1,000 polls"]);
}

#[test]
fn a_failure_among_100_000_tasks_is_shrunk_and_replayed() {
    let failure = found_and_replayed(sim().shrink_time(600 * SECOND), || async {
        let late = sim::choose(2);
        for _ in 0..100_000 {
            spawn(async {}).await.unwrap();
        }
        assert_eq!(late + sim::choose(2), 0);
    });
    assert_eq!(failure.deviations(), 1);
}
