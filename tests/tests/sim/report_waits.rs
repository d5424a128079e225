//! Where a report says that tasks wait.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use runq_exec::net::TcpListener;
use runq_exec::time::sleep;
use runq_exec::{join, scope, spawn};
use runq_exec_tests::yield_times;
use tokio::sync::Notify;

use crate::support::{SECOND, assert_says, line_of, named, sim};

async fn never_notified() {
    Notify::new().notified().await; // never notified
}

/// Both the search's report and its token's must give the line.
#[track_caller]
fn assert_waits_at<F: Future<Output = ()>>(marker: &str, test: impl Fn() -> F) {
    let found = sim().check(&test).unwrap_err();
    let replayed = sim().replay(found.token()).check(&test).unwrap_err();
    for failure in [found, replayed] {
        assert_says(&failure, &[&format!("at {}", line_of(marker))]);
        assert!(failure.is_repeatable(), "{failure}");
        assert!(!failure.to_string().contains("line tables"), "{failure}");
    }
}

#[test]
fn a_wait_on_a_simulated_socket_is_placed() {
    assert_waits_at("accepts", || async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        listener.accept().await.unwrap(); // accepts
    });
}

#[test]
fn a_wait_is_placed_although_many_later_polls_kept_its_waker() {
    assert_waits_at("never notified", || async {
        join!(never_notified(), yield_times(500));
    });
}

#[test]
fn a_child_of_a_scope_is_placed_at_its_own_line() {
    assert_waits_at("never notified", || {
        scope(async |children| drop(children.spawn(never_notified())))
    });
}

#[test]
fn futures_behind_another_crates_wakers_are_placed_where_the_set_is_awaited() {
    let many = || (0..40).map(|_| never_notified());
    assert_waits_at("unordered", || async {
        FuturesUnordered::from_iter(many()).next().await; // unordered
    });
    assert_waits_at("all", || async {
        join_all(many()).await; // all
    });
}

#[test]
fn a_deadlock_that_never_repeats_exactly_is_still_placed() {
    let runs = Cell::new(0);
    let failure = sim().check(|| async {
        yield_times(runs.replace(runs.get() + 1)).await;
        never_notified().await;
    });
    let place = line_of("never notified");
    assert_says(&failure.unwrap_err(), &["Not repeatable", &place]);
}

#[test]
fn a_crowd_with_different_names_is_counted_and_hides_nobody() {
    let failure = sim().schedules(1).check(|| async {
        let notify = Rc::new(Notify::new());
        for number in 0..50_000 {
            let notify = notify.clone();
            named(&format!("worker {number}"), async move {
                notify.notified().await; // crowd
            });
        }
        spawn(never_notified());
        pending::<()>().await;
    });
    let report = failure.unwrap_err().to_string();
    let (crowd, loner) = (line_of("crowd"), line_of("never notified"));
    assert_says(&report, &["each of 50000 tasks", "worker 2 and 49997 more"]);
    assert_says(&report, &[&crowd, &loner]);
    assert!(report.len() < 4000, "{report}");
}

#[test]
fn a_livelock_leads_with_the_tasks_that_wait_all_along() {
    let failure = sim().max_steps(1000).check(|| async {
        named("ticker", async {
            loop {
                sleep(SECOND).await;
            }
        });
        named("waiter", never_notified()).await.unwrap();
    });
    let report = failure.unwrap_err().to_string();
    let (waiting, running) = report.split_once("Still running:\n").expect(&report);
    let place = line_of("never notified");
    assert_says(&waiting, &["Waiting all along", "  main waits", &place]);
    assert!(!waiting.contains("ticker") && running.starts_with("  ticker"));
}
