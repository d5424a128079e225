//! A pass says what was searched, and what was not.

use std::time::Duration;

use runq_exec::sim::{self, Sim};
use runq_exec::{join, spawn, yield_now};

use crate::support::{assert_says, sim};

async fn small() {
    let task = spawn(yield_now());
    join!(yield_now(), task).1.unwrap();
}

#[test]
fn a_complete_search_names_the_choices_that_it_did_not_cover() {
    let summary = sim().exhaustive().check(small).unwrap();
    assert_eq!(
        summary.searched(),
        ["the order of tasks", "the order of branches"]
    );
    let left_out = [
        "between threads",
        "`jitter`",
        "`spurious_polls`",
        "`new_wakers`",
    ];
    assert_says(
        &summary,
        &["no others among the choices searched", "not searched: "],
    );
    assert_says(&summary.not_searched().join("; "), &left_out);
}

#[test]
fn an_option_takes_its_choice_off_that_list() {
    let sim = sim()
        .schedules(20)
        .time_passes()
        .spurious_polls()
        .new_wakers();
    let summary = sim.check(small).unwrap();
    assert_eq!(summary.not_searched().len(), 1, "{summary}");
    assert!(summary.searched().contains(&"spurious polls"), "{summary}");
}

#[test]
fn random_numbers_and_a_lack_of_time_are_owned_up_to() {
    let summary = sim().max_time(Duration::ZERO).check(|| async {
        sim::random();
        small().await;
    });
    assert_says(
        &summary.unwrap(),
        &[
            "1 schedule passed, and then the time was up",
            "`sim::random`",
        ],
    );
}

#[test]
fn an_old_token_that_passes_says_what_that_may_mean() {
    let summary = Sim::new()
        .replay("runq1-aaacqc6hlzucqvwk2bbeazz4")
        .check(small);
    assert_says(
        &summary.unwrap(),
        &["the replayed schedule passed", "false alarm"],
    );
}
