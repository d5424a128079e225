//! Whatever can yield for the budget in production can do so in a search.

use std::cell::Cell;
use std::future::ready;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::time::{sleep, timeout};
use runq_exec::{consume_budget, select, spawn};

use crate::support::{assert_says, found_and_replayed, outcomes, sim};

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
