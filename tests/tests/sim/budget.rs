//! Whatever can yield for the budget in production can do so in a search.

use std::cell::Cell;
use std::future::{pending, ready};
use std::rc::Rc;
use std::time::Duration;

use runq_exec::tag::Tags;
use runq_exec::time::{interval, sleep, timeout};
use runq_exec::{consume_budget, scope, select, spawn};

use crate::support::{SECOND, assert_says, found_and_replayed, outcomes, sim};

async fn once_only<F: Future<Output = ()> + 'static>(gap: fn() -> F) {
    let (is_done, count) = (Rc::new(Cell::new(false)), Rc::new(Cell::new(0)));
    let tasks = [(); 2].map(|()| {
        let (is_done, count) = (is_done.clone(), count.clone());
        spawn(async move {
            if !is_done.get() {
                gap().await;
                count.set(count.get() + 1);
                is_done.set(true);
            }
        })
    });
    futures::future::join_all(tasks).await;
    assert_eq!(count.get(), 1);
}

#[test]
fn a_race_across_an_await_that_is_usually_ready_is_found() {
    for failure in [
        found_and_replayed(sim(), || once_only(consume_budget)),
        found_and_replayed(sim(), || once_only(|| sleep(Duration::ZERO))),
        found_and_replayed(sim(), || {
            once_only(|| async {
                select! { () = ready(()) => {} }
            })
        }),
        found_and_replayed(sim(), || once_only(|| scope(async |_| ()))),
        found_and_replayed(sim(), || {
            once_only(|| async { _ = interval(SECOND).tick().await })
        }),
        found_and_replayed(sim(), || {
            once_only(|| async { _ = timeout(Duration::ZERO, pending::<()>()).await })
        }),
        found_and_replayed(sim(), || {
            once_only(|| async { _ = Tags::new().wait(0).timeout(Duration::ZERO).await })
        }),
    ] {
        assert_eq!(failure.deviations(), 1);
        assert_says(&failure, &["have its budget run out"]);
    }
    assert!(
        sim()
            .exhaustive()
            .check(|| once_only(|| ready(())))
            .unwrap()
            .is_complete()
    );
}

#[test]
fn the_budget_never_lets_a_later_branch_or_a_timeout_win() {
    let seen = outcomes(sim(), async |log| {
        log.push(select! { biased; () = consume_budget() => "first", () = ready(()) => "second" });
        log.push(timeout(Duration::ZERO, consume_budget()).await.is_ok());
    });
    assert_eq!(seen, ["first true"]);
}

#[test]
fn another_task_can_run_between_the_children_of_a_scope() {
    let seen = outcomes(sim(), async |log| {
        scope(async |s| {
            s.spawn(async { drop(spawn(log.yielder("other", 1))) });
            s.spawn(log.yielder("child", 1));
        })
        .await;
        runq_exec::time::settle().await;
    });
    assert_eq!(seen, ["child1 other1", "other1 child1"]);
}

#[test]
fn a_scope_that_a_select_polls_first_has_the_budget_to_begin() {
    let seen = outcomes(sim(), async |log| {
        let first = scope(async |_| "first");
        log.push(select! { biased; word = first => word, () = ready(()) => "second" });
    });
    assert_eq!(seen, ["first"]);
}
