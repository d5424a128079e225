//! What a report's table says of wakes, dropped futures and repeated steps.

use std::future::{pending, ready};
use std::rc::Rc;

use runq_exec::net::UdpSocket;
use runq_exec::time::{sleep, timeout};
use runq_exec::{select, sim as controls, spawn_blocking, yield_now};
use tokio::sync::Notify;

use crate::support::{SECOND, assert_says, line_of, named, sim};

/// The report of `test` in production's order, with a panic at its end.
fn report_of(test: impl AsyncFn()) -> String {
    let failure = sim().check(|| async {
        test().await;
        panic!("the end");
    });
    failure.unwrap_err().to_string()
}

/// The line as the table gives it.
fn briefly(marker: &str) -> String {
    let line = line_of(marker);
    let name = line.rsplit('/').next().unwrap();
    name.trim_end_matches(':').to_owned()
}

#[test]
fn a_notify_shows_whom_it_woke_and_whom_it_missed() {
    let report = report_of(async || {
        let notify = Rc::new(Notify::new());
        let wait = |notify: Rc<Notify>| async move { notify.notified().await };
        named("early", wait(notify.clone()));
        let same = notify.clone();
        named("notifier", async move { same.notify_waiters() });
        named("late", wait(notify)).await.unwrap();
    });
    assert_says(&report, &["  notifier wakes early\n", "late (spawned at"]);
    assert_eq!(report.matches(" wakes ").count(), 1, "{report}");
}

#[test]
fn timers_the_network_and_threads_are_named_as_wakers() {
    let report = report_of(async || {
        sleep(SECOND).await;
        spawn_blocking(|| ()).await.unwrap();
        controls::host("echo", || async {
            let socket = UdpSocket::bind("0.0.0.0:7").await.unwrap();
            let (_, peer) = socket.recv_from(&mut [0]).await.unwrap();
            socket.send_to(&[1], peer).await.unwrap();
        });
        sleep(SECOND).await;
        let socket = UdpSocket::bind("0.0.0.0:0").await.unwrap();
        socket.send_to(&[1], "echo:7").await.unwrap();
        socket.recv_from(&mut [0]).await.unwrap();
    });
    assert_says(&report, &["-- 1s: a timer wakes main\n"]);
    assert_says(&report, &["the network wakes main\n"]);
}

#[test]
fn a_branch_that_was_polled_and_dropped_is_shown_with_its_line() {
    let report = report_of(async || {
        select! { () = yield_now() => {}, () = pending() => {} } // later
        select! { biased; () = pending() => {}, () = ready(()) => {}, () = pending() => {} } // at once
        select! { biased; () = ready(()) => {}, () = pending() => {} }
        select! { () = yield_now() => {}, () = pending(), if false => {} }
        timeout(SECOND, pending::<()>()).await.unwrap_err(); // expires
    });
    let later = format!("drops branch 2 of select! at {}", briefly("later"));
    let at_once = format!("drops branch 1 of select! at {}", briefly("at once"));
    let expires = format!("times out at {}", briefly("expires"));
    assert_says(&report, &[&later, &at_once, &expires]);
    assert_eq!(report.matches("drops ").count(), 2, "{report}");
}

#[test]
fn a_wake_of_many_tasks_keeps_the_table_narrow() {
    let report = report_of(async || {
        let notify = Rc::new(Notify::new());
        for number in 0..20 {
            let notify = notify.clone();
            let name = format!("a rather long name {number}");
            named(&name, async move { notify.notified().await });
        }
        yield_now().await;
        notify.notify_waiters();
    });
    assert_says(&report, &["wakes a rather long name", "and 18 more"]);
    assert!(report.lines().all(|line| line.len() <= 100), "{report}");
}

#[test]
fn ticks_are_folded_and_hide_no_earlier_step() {
    let report = report_of(async || {
        let early = async {
            sleep(10 * SECOND).await;
            pending::<()>().await;
        };
        named("early", early);
        for _ in 0..100 {
            sleep(SECOND).await;
        }
        sleep(SECOND).await; // the last sleep
    });
    let last = format!("waits {}", briefly("the last sleep"));
    assert_says(
        &report,
        &[" steps of main\n", "wakes early", &last, "-- 101s"],
    );
    assert!(report.matches("waits").count() <= 5, "{report}");
}

#[test]
fn the_replay_of_a_long_run_has_the_table_of_its_search() {
    let test = || async {
        for _ in 0..5000 {
            sleep(SECOND).await;
        }
        sleep(SECOND).await; // far into the run
        panic!("the end");
    };
    let found = sim().check(test).unwrap_err();
    let replayed = sim().replay(found.token()).check(test).unwrap_err();
    assert_says(&replayed, &[&briefly("far into the run")]);
    let [found, replayed] = [found, replayed].map(|it| it.to_string());
    let [table, again] = [&found, &replayed].map(|it| it.split_once(" step ").unwrap().1);
    assert_eq!(again, table);
}
