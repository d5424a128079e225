//! Replay tokens.

use std::cell::Cell;
use std::future::ready;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::sim::{self, FailureKind};
use runq_exec::{select, spawn};
use runq_exec_tests::yield_times;

use crate::support::{assert_says, found_and_replayed, lost_update, sim};

async fn unlucky() {
    let number = spawn(async { sim::random_range(0..100) }).await.unwrap();
    assert_ne!(number, 13);
}

async fn picky() {
    let branch = select! { n = ready(0) => n, n = ready(1) => n };
    assert_ne!((branch, sim::choose(5)), (0, 3));
}

/// These must never be changed: users keep tokens in their tests and bug reports.
#[test]
fn tokens_of_format_one_replay_in_every_release() {
    let race = sim()
        .replay("runq1-aaacqc6hlzucqvwk2bbeazz4")
        .check(lost_update);
    assert_says(
        &race.unwrap_err(),
        &[
            "[1] hold early's 1st poll until after late's 2nd poll",
            "an update was lost",
        ],
    );
    let draw = sim().replay("runq1-aisp5sd3jiiyc").check(unlucky);
    assert_says(&draw.unwrap_err(), &["left: 13"]);
    let picks = sim()
        .replay("runq1-aaaeq3xr5s5aqambxpd3f3badqapk")
        .check(picky);
    assert_says(&picks.unwrap_err(), &["left: (0, 3)"]);
}

/// Such a token stands for a run of the search, so each strategy must keep making the same choices.
#[test]
fn a_token_that_numbers_its_schedule_replays_in_every_release() {
    let test = || async {
        let order = Rc::new(Cell::new(0_u32));
        let tasks = [1, 2, 3].map(|task| {
            let order = order.clone();
            spawn(async move {
                for _ in 0..40 {
                    let pick = sim::choose(2) as u32;
                    order.set(order.get().wrapping_mul(31).wrapping_add(task + 4 * pick));
                    yield_times(1).await;
                }
            })
        });
        futures::future::join_all(tasks).await;
        assert_ne!(order.get() % 61, 0, "order {}", order.get());
    };
    let failure = sim().replay("runq1-aaa67lkazlfa").check(test).unwrap_err();
    assert_says(&failure, &["order 2451459216"]);
}

#[test]
fn a_failure_after_100_000_steps_has_a_short_token() {
    let failure = found_and_replayed(sim().shrink_time(Duration::from_secs(60)), || async {
        yield_times(100_000).await;
        lost_update().await;
    });
    assert_eq!(failure.deviations(), 1);
    assert!(failure.token().len() <= 50, "{}", failure.token());
}

#[test]
fn so_has_one_that_there_was_no_time_to_shrink() {
    let failure = found_and_replayed(sim().shrink_time(Duration::ZERO), || async {
        let mut picks = 0;
        for _ in 0..100_000 {
            picks += sim::choose(2);
            yield_times(1).await;
        }
        assert!(picks < 1000);
    });
    assert!(failure.deviations() >= 1000 && failure.token().len() <= 50);
    assert_says(&failure, &["(not shrunk)"]);
}

#[test]
fn so_has_one_that_needs_all_of_many_deviations() {
    let failure = found_and_replayed(sim(), || async {
        assert!((0..100).map(|_| sim::choose(2)).sum::<usize>() < 30);
    });
    assert_eq!(failure.deviations(), 30);
    assert!(failure.token().len() <= 50, "{}", failure.token());
}

#[test]
fn a_token_is_read_however_it_was_pasted() {
    let token = sim().check(lost_update).unwrap_err().token().to_owned();
    let (head, tail) = token.split_at(15);
    for pasted in [
        format!("  {token}\r\n"),
        format!("\"{token}\""),
        format!("'{token}'"),
        format!("`{token}`"),
        format!("{head}\n    {tail}"),
        token.to_uppercase(),
        format!("RUNQ_REPLAY={token}"),
        format!("replay: RUNQ_REPLAY={token} cargo test -p bank -- --exact adds_up"),
    ] {
        let failure = sim().replay(&pasted).check(lost_update).unwrap_err();
        assert_eq!(
            (failure.kind(), failure.token()),
            (FailureKind::Panic, &*token)
        );
    }
}

#[test]
fn a_malformed_token_is_named_and_nothing_runs() {
    let refusal = |token: &str| {
        let failure = sim()
            .replay(token)
            .check_sync(|| unreachable!())
            .unwrap_err();
        assert_eq!(failure.kind(), FailureKind::InvalidToken, "{token}");
        failure.to_string()
    };
    assert_says(&refusal(""), &["\"\" is not a replay token", "runq1-"]);
    assert_says(&refusal("42"), &["\"42\" is not a replay token"]);
    assert_says(&refusal("runq3-aaaa"), &["its format is \"3\""]);
    assert_says(&refusal("runq1-é\u{1b}"), &["é\\u{1b}", "altered"]);
    assert!(refusal(&format!("runq1-{}", "a".repeat(1 << 20))).len() < 400);

    let token = sim().check(lost_update).unwrap_err().token().to_owned();
    for place in "runq1-".len()..token.len() {
        let other = if &token[place..=place] == "q" {
            "r"
        } else {
            "q"
        };
        let altered = [&token[..place], other, &token[place + 1..]].concat();
        for bad in [&token[..place], &altered] {
            assert_says(&refusal(bad), &[bad, "cut short or altered"]);
        }
    }
}

#[test]
fn a_token_passes_once_the_bug_is_gone() {
    let token = sim().check(lost_update).unwrap_err().token().to_owned();
    let summary = sim().replay(&token).check(|| yield_times(3)).unwrap();
    assert_eq!(summary.schedules(), 1);
}

#[test]
fn a_token_whose_file_is_missing_or_altered_says_so() {
    let test = || async { assert!((0..101).map(|_| sim::choose(2)).sum::<usize>() < 41) };
    let failure = sim().check(test).unwrap_err();
    let report = failure.to_string();
    let (_, file) = report.split_once("names the file ").unwrap();
    let (file, _) = file.split_once(". To").unwrap();
    let target = std::path::Path::new(file).ancestors().nth(2).unwrap();
    assert!(
        std::env::current_exe().unwrap().starts_with(target),
        "{file}"
    );
    let replay = |token: &str| sim().replay(token).check(test).unwrap_err();

    let whole = std::fs::read_to_string(file).unwrap();
    assert_eq!(replay(&whole).deviations(), 41);
    std::fs::write(file, format!("\u{feff}{whole}\r\n")).unwrap();
    assert_eq!(replay(failure.token()).deviations(), 41);
    std::fs::write(file, &whole[..100]).unwrap();
    assert_says(&replay(failure.token()), &["cut short or altered"]);
    std::fs::remove_file(file).unwrap();
    assert_eq!(replay(failure.token()).kind(), FailureKind::InvalidToken);
    assert_says(&replay(failure.token()), &["there is none at", file]);
}
