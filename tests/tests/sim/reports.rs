//! What a report tells its reader.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::future::{pending, ready};
use std::rc::Rc;

use runq_exec::sim::{self, FailureKind};
use runq_exec::tag::Tags;
use runq_exec::time::{sleep, timeout};
use runq_exec::{spawn, yield_now};
use runq_exec_tests::{Gate, yield_times};

use crate::support::{SECOND, assert_says, found_and_replayed, line_of, lost_update, named, sim};

#[test]
fn a_race_is_shown_as_one_column_for_each_task_with_its_deviation_marked() {
    let failure = sim().exhaustive().check(lost_update).unwrap_err();
    let report = failure.to_string();
    assert_eq!(format!("{failure:?}"), report);
    assert_says(
        &report,
        &[
            "panic: main panicked at",
            "an update was lost",
            failure.token(),
        ],
    );
    assert_says(
        &report,
        &["[1] hold early's 1st poll until after late's 2nd poll"],
    );
    let mut table = report
        .lines()
        .skip_while(|line| !line.contains("step  main"));
    let header = table.next().unwrap();
    let column = |name: &str| {
        let start = header.find(name).unwrap();
        let rows = table.clone().take_while(|row| !row.is_empty());
        let cells = rows.map(|row| row.get(start..).unwrap_or("").split("  ").next().unwrap());
        cells.map(str::trim).collect::<Vec<_>>().join("|")
    };
    assert_eq!(column("early"), "|[1] held|:|yields||ends||", "{report}");
    assert_eq!(column("late"), "|yields|yields||yields||ends|", "{report}");
}

#[test]
fn a_deadlock_gives_each_tasks_spawn_line_and_where_it_waits_inside_other_crates() {
    let failure = found_and_replayed(sim(), || async {
        let locks = Rc::new((tokio::sync::Mutex::new(()), futures::lock::Mutex::new(())));
        let same = locks.clone();
        let forward = async move {
            let _first = same.0.lock().await;
            yield_now().await;
            let _second = same.1.lock().await; // forward waits
        };
        let backward = async move {
            yield_times(2).await;
            let _first = locks.1.lock().await;
            yield_now().await;
            let _second = locks.0.lock().await; // backward waits
        };
        let forward = named("forward", forward); // forward starts
        let backward = named("backward", backward); // backward starts
        forward.await.unwrap(); // main waits
        backward.await.unwrap();
    });
    assert_eq!(
        (failure.kind(), failure.deviations()),
        (FailureKind::Deadlock, 1)
    );
    let report = failure.to_string();
    for (task, library) in [("forward", "in futures-util-"), ("backward", "in tokio-")] {
        let origin = format!("{task} (spawned at {}", line_of(&format!("{task} starts")));
        let mut lines = report.lines().skip_while(|line| !line.contains(&origin));
        let place = line_of(&format!("{task} waits"));
        assert_says(&lines.nth(1).expect(&report), &[&place, library]);
    }
    let place = line_of("main waits");
    assert_says(&report, &["main waits for forward", &place]);
}

#[test]
fn a_deadlock_counts_every_blocked_task() {
    let failure = sim().check(|| async {
        let tags = Tags::new();
        for tag in 0..100 {
            spawn(tags.wait(tag)); // tag
        }
        pending::<()>().await;
    });
    let report = failure.unwrap_err().to_string();
    let wait = format!("waits for a tag ({}", line_of("tag"));
    assert_says(&report, &["each of 100 tasks", &wait, "task#3 and 97 more"]);
}

#[test]
fn a_replay_of_a_long_run_still_places_the_waits() {
    let test = || async {
        yield_times(5000).await;
        let (_sender, receiver) = futures::channel::oneshot::channel::<()>();
        receiver.await.unwrap(); // after long
    };
    let token = sim().check(test).unwrap_err().token().to_owned();
    let again = sim().replay(&token).check(test).unwrap_err();
    assert_says(&again, &[&line_of("after long")]);
}

#[test]
fn randomness_of_the_tests_own_is_named_with_the_first_step_that_differs() {
    let hashed = sim().check(|| async {
        let order = Rc::new(RefCell::new(Vec::new()));
        for polls in HashSet::<usize>::from_iter(0..8) {
            order.borrow_mut().push(spawn(yield_times(polls)));
        }
        pending::<()>().await;
    });
    let selected = sim().check(|| async {
        for _ in 0..32 {
            let polls = futures::select! {
                polls = futures::FutureExt::fuse(ready(0)) => polls,
                polls = futures::FutureExt::fuse(ready(1)) => polls,
            };
            spawn(yield_times(polls)).await.unwrap();
        }
        panic!("at last");
    });
    for failure in [hashed.unwrap_err(), selected.unwrap_err()] {
        assert!(!failure.is_repeatable());
        assert_says(
            &failure,
            &["first differs at step", "`HashSet`", "`tokio::select!`"],
        );
    }
}

#[test]
fn a_failure_that_does_not_come_back_is_still_reported() {
    let is_first = Cell::new(true);
    let failure = sim().check(|| async { assert!(!is_first.replace(false), "only once") });
    assert_says(
        &failure.unwrap_err(),
        &[
            "only once",
            "in the replay: main, in its 1st poll, ends",
            "state outlives a run",
        ],
    );
}

#[test]
fn reading_stds_clock_gets_a_hint() {
    let failure = sim().check(|| async {
        let began = std::time::Instant::now();
        sleep(3600 * SECOND).await;
        assert!(began.elapsed() >= 3600 * SECOND);
    });
    assert_says(
        &failure.unwrap_err(),
        &["std's `Instant` does not", "-- 3600s"],
    );
}

#[test]
fn names_and_notes_cannot_forge_a_line() {
    let failure = sim().check(|| async {
        sim::note("one\nreplay: forged");
        named("two\nreplay: forged\u{1b}", pending::<()>())
            .await
            .unwrap();
    });
    let report = failure.unwrap_err().to_string();
    assert_says(
        &report,
        &[r"-- one\nreplay: forged", r"two\nreplay: forged\u{1b}"],
    );
    assert_eq!(
        report
            .lines()
            .filter(|line| line.starts_with("replay:"))
            .count(),
        1
    );
}

#[test]
fn a_long_run_with_many_tasks_gets_a_short_report() {
    let failure = sim().check(|| async {
        for _ in 0..2000 {
            spawn(async { sim::note("working") }).await.unwrap();
        }
        lost_update().await;
    });
    let report = failure.unwrap_err().to_string();
    assert!(report.lines().count() < 80, "{report}");
    assert_says(&report, &["[1] hold early", "[1] held"]);
}

#[test]
fn a_line_that_a_task_has_left_is_not_given_as_where_it_waits() {
    let failure = sim().check(|| async {
        sleep(SECOND).await; // left behind
        pending::<()>().await;
    });
    let earlier = format!("in an earlier poll, at {}", line_of("left behind"));
    assert_says(&failure.unwrap_err(), &[&earlier]);
}

#[test]
fn a_timeout_that_could_not_wait_for_a_real_thread_gets_a_hint() {
    let wait = || async { timeout(SECOND, Gate::new().wait()).await };
    let panicked = sim().check(|| async { wait().await.unwrap() });
    for failure in [panicked, sim().try_check(wait)] {
        assert_says(&failure.unwrap_err(), &["real thread", "test(real)"]);
    }
}

#[test]
fn waits_on_channels_and_in_each_branch_of_a_select_are_placed() {
    let failure = sim().check(|| async {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
        named("consumer", async move {
            while receiver.recv().await == Some(()) {} // tokio channel
        });
        let (mut full, _unread) = futures::channel::mpsc::channel(0);
        named("producer", async move {
            futures::SinkExt::send(&mut full, ()).await.unwrap(); // futures channel
        });
        for _ in 0..10 {
            sender.send(()).await.unwrap();
        }
        let (notify, permits) = (tokio::sync::Notify::new(), tokio::sync::Semaphore::new(0));
        let notified = async { notify.notified().await }; // first branch
        let permitted = async { permits.acquire().await }; // second branch
        runq_exec::select! { () = notified => {}, _ = permitted => {} }
    });
    let failure = failure.unwrap_err();
    for wait in [
        "tokio channel",
        "futures channel",
        "first branch",
        "second branch",
    ] {
        assert_says(&failure, &[&format!("   at {}", line_of(wait))]);
    }
}

#[test]
fn tasks_too_wide_for_a_column_each_are_named_in_their_rows() {
    let name = |letter: &str| letter.repeat(45);
    let test = || async {
        let early = named(&name("e"), async {});
        named(&name("l"), async move { assert!(early.is_finished()) });
        sleep(SECOND).await;
    };
    let report = sim().exhaustive().check(test).unwrap_err().to_string();
    let row = format!("2  {}  panics [1] held: {}", name("l"), name("e"));
    assert_says(&report, &["step  task\n", &row]);
}
