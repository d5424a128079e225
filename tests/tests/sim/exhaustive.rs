//! Exhaustive search, against arithmetic.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use runq_exec::{sim, yield_now};
use runq_exec_tests::{Log, assert_panics_here};

use crate::support::{assert_says, every_log, in_group, lost_update, sim};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

async fn yielders(log: Log, polls: &[usize]) {
    in_group(|group| {
        for (name, &polls) in NAMES.into_iter().zip(polls) {
            group.spawn(log.yielder(name, polls));
        }
    })
    .await;
}

fn multinomial(parts: &[usize]) -> usize {
    let factorial = |n: usize| (1..=n).product::<usize>();
    factorial(parts.iter().sum()) / parts.iter().map(|&n| factorial(n)).product::<usize>()
}

/// The polls in `log` that a later one overtook, on a fair queue.
fn holds(log: &str, polls: &[usize]) -> usize {
    let mut queue: VecDeque<_> = (0..polls.len()).map(|task| (task, 1)).collect();
    let mut held = BTreeSet::new();
    for event in log.split(' ') {
        let place = queue
            .iter()
            .position(|(task, _)| event.starts_with(NAMES[*task]));
        held.extend(queue.iter().take(place.unwrap()).copied());
        let (task, poll) = queue.remove(place.unwrap()).unwrap();
        queue.extend((poll < polls[task]).then_some((task, poll + 1)));
    }
    held.len()
}

#[test]
fn each_interleaving_runs_once_by_rising_deviations() {
    let pairs = (1..=5).flat_map(|a| (1..=5).map(move |b| vec![a, b]));
    for polls in pairs.chain([vec![2, 2, 2], vec![3, 1, 3], vec![1; 4], vec![2, 1, 2, 2]]) {
        let logs = every_log(sim(), async |log| yielders(log, &polls).await);
        assert_eq!(logs.len(), multinomial(&polls), "{polls:?}");
        assert_eq!(BTreeSet::from_iter(&logs).len(), logs.len(), "{polls:?}");
        let deviations: Vec<_> = logs.iter().map(|log| holds(log, &polls)).collect();
        assert!(
            deviations[0] == 0 && deviations.is_sorted(),
            "{deviations:?}"
        );
    }
}

#[test]
fn it_is_complete_only_if_the_limit_left_nothing_out() {
    for (limit, ran, is_complete) in [
        (1, 1, false),
        (19, 19, false),
        (20, 20, true),
        (21, 20, true),
    ] {
        let search = sim().exhaustive().schedules(limit);
        let summary = search.check(|| yielders(Log::new(), &[3, 3])).unwrap();
        assert_eq!(
            (summary.schedules(), summary.is_complete()),
            (ran, is_complete)
        );
    }
}

#[test]
fn it_is_not_complete_if_time_steps_or_randomness_hid_schedules() {
    let small = || yielders(Log::new(), &[3, 3]);
    let late = sim()
        .exhaustive()
        .max_time(Duration::ZERO)
        .check(small)
        .unwrap();
    assert_eq!((late.schedules(), late.is_complete()), (1, false));
    assert!(
        !sim()
            .exhaustive()
            .max_steps(8)
            .check(small)
            .unwrap()
            .is_complete()
    );
    assert!(!sim().schedules(200).check(small).unwrap().is_complete());
    let drew = sim()
        .exhaustive()
        .check(|| async { sim::note(sim::random()) });
    assert!(!drew.unwrap().is_complete());
}

#[test]
fn it_finds_a_bug_at_its_fewest_deviations() {
    let failure = sim().exhaustive().check(lost_update).unwrap_err();
    assert_eq!(failure.deviations(), 1);
    assert!(!failure.to_string().contains("shrunk from"), "{failure}");
}

#[test]
fn a_search_that_met_no_choice_says_so() {
    let summary = sim().schedules(5).check(|| async {
        futures::join!(yield_now(), yield_now());
    });
    let summary = summary.unwrap();
    assert_eq!(summary.choice_points(), 0);
    assert_says(&summary, &["met no choice", "other crates' combinators"]);
}

#[test]
fn limits_that_would_test_nothing_are_refused() {
    assert_says(
        &assert_panics_here(|| sim().schedules(0)),
        &["schedules(0)"],
    );
    assert_says(
        &assert_panics_here(|| sim().max_steps(0)),
        &["max_steps(0)"],
    );
}
