//! The choices other than which task runs next.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::future::ready;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use runq_exec::time::{sleep, timeout};
use runq_exec::{join, scope, select, sim, spawn, spawn_blocking};
use runq_exec_tests::assert_panics_here;

use crate::support::{SECOND, assert_says, every_log, found_and_replayed, in_group, outcomes, sim};

#[test]
fn any_ready_branch_of_a_select_can_win_unless_it_is_biased() {
    let fair = outcomes(sim(), async |log| {
        log.push(select! { n = ready(0) => n, n = ready(1) => n, n = ready(2) => n });
    });
    assert_eq!(fair, ["0", "1", "2"]);
    let biased = outcomes(sim(), async |log| {
        log.push(select! { biased; n = ready(0) => n, n = ready(1) => n });
    });
    assert_eq!(biased, ["0"]);
}

#[test]
fn a_join_can_poll_either_branch_first() {
    let logs = outcomes(sim(), async |log| {
        join!(log.yielder("a", 1), log.yielder("b", 1));
    });
    assert_eq!(logs, ["a1 b1", "b1 a1"]);
}

#[test]
fn a_scope_can_poll_its_children_in_any_order() {
    let logs = outcomes(sim(), async |log| {
        scope(async |s| drop(["a", "b", "c"].map(|name| s.spawn(log.yielder(name, 1))))).await;
    });
    assert_eq!(logs.len(), 6);
}

#[test]
fn timers_that_are_due_together_fire_in_any_order_and_others_never() {
    let timers = [("a", 1), ("b", 1), ("late", 2)];
    let of_tasks = outcomes(sim(), async |log| {
        let timer = |(name, secs)| log.after(sleep(secs * SECOND), name);
        in_group(|group| drop(timers.map(|it| group.spawn(timer(it))))).await;
    });
    assert_eq!(of_tasks, ["a b late", "b a late"]);
    let of_one_task = every_log(sim(), async |log| {
        let timer = |(name, secs)| log.after(sleep(secs * SECOND), name);
        FuturesUnordered::from_iter(timers.map(timer)).count().await;
    });
    assert_eq!(of_one_task, ["a b late", "b a late"]);
}

#[test]
fn a_blocking_job_can_run_before_or_after_any_poll() {
    let logs = outcomes(sim(), async |log| {
        let jobs_log = log.clone();
        let job = spawn_blocking(move || jobs_log.push("job"));
        spawn(log.yielder("a", 2)).await.unwrap();
        job.await.unwrap();
    });
    assert_eq!(logs, ["a1 a2 job", "a1 job a2", "job a1 a2"]);
}

#[test]
fn a_timeout_around_a_slow_blocking_job_does_not_expire_in_a_short_search() {
    let summary = sim().schedules(5).check(|| async {
        let job = spawn_blocking(|| std::thread::sleep(SECOND / 200));
        timeout(SECOND / 1000, job).await.unwrap().unwrap();
    });
    assert!(summary.unwrap().is_repeatable());
}

#[test]
fn a_wake_from_a_blocking_job_is_repeatable() {
    let summary = sim().exhaustive().check(|| async {
        let (sender, receiver) = futures::channel::oneshot::channel();
        spawn_blocking(move || sender.send(7));
        assert_eq!(timeout(SECOND, receiver).await, Ok(Ok(7)));
    });
    assert!(summary.unwrap().is_complete());
}

#[test]
fn choose_tries_each_number_from_zero_and_shrinks_to_those_that_matter() {
    let logs = every_log(sim(), async |log| log.push(sim::choose(3)));
    assert_eq!(logs, ["0", "1", "2"]);
    let failure = found_and_replayed(sim(), || async {
        let picks = [(); 10].map(|()| sim::choose(4));
        assert!(picks[2] != 3 || picks[7] == 0);
    });
    assert_eq!(failure.deviations(), 2);
    assert_says(&failure, &["have `sim::choose` give 3"]);
}

#[test]
fn random_numbers_cover_their_range_and_a_token_gives_them_again() {
    let seen = RefCell::new(BTreeSet::new());
    let draw = || async { seen.borrow_mut().extend([sim::random_range(5..9)]) };
    sim().schedules(100).check(draw).unwrap();
    assert_eq!(seen.take(), BTreeSet::from([5, 6, 7, 8]));

    found_and_replayed(sim(), || async {
        let number = spawn(async { sim::random() }).await.unwrap();
        if number % 50 == 0 {
            seen.borrow_mut().insert(number);
            panic!("unlucky");
        }
    });
    assert_eq!(seen.take().len(), 1);
}

#[test]
fn misused_controls_name_the_mistake_at_the_callers_line() {
    assert!(!sim::is_active());
    assert_says(
        &assert_panics_here(|| sim::choose(2)),
        &["`sim::choose`", "outside a simulation"],
    );
    assert_says(
        &assert_panics_here(|| sim::random_range(0..2)),
        &["`sim::random_range`", "outside"],
    );
    assert_says(
        &assert_panics_here(|| sim::choose(0)),
        &["no number to give"],
    );
    assert_says(
        &assert_panics_here(|| sim::random_range(3..3)),
        &["no number to give"],
    );
    runq_exec::block_on(async {
        let message = assert_panics_here(|| sim().check(|| async {}));
        assert_says(&message, &["inside a running executor"]);
    });
}
