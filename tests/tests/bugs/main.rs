//! The simulation finds, shrinks and replays twelve known kinds of bug, and passes their fixes.

mod programs;

use std::env;
use std::process::Command;
use std::sync::LazyLock;

use programs::{Bug, RunqExec, Version};
use runq_exec::sim::{Failure, FailureKind, Sim};

const SEEDS: u64 = 20;
/// Holds a line for each token that a child process is to replay: the bug's name, then the token.
const TOKENS: &str = "RUNQ_TEST_BUG_TOKENS";

fn bugs() -> [Bug; 12] {
    programs::all::<RunqExec>()
}

fn failure(bug: Bug, sim: Sim) -> Failure {
    match sim.check(|| (bug.program)(Version::Buggy)) {
        Ok(summary) => panic!("{} was missed by {sim:?}: {summary}", bug.name),
        Err(failure) => failure,
    }
}

/// What the search from one seed made of one bug.
struct Finding {
    bug: Bug,
    seed: u64,
    kind: FailureKind,
    deviations: usize,
    token: String,
}

static FINDINGS: LazyLock<Vec<Finding>> = LazyLock::new(|| {
    let search = |bug: Bug, seed| {
        let failure = failure(bug, bug.sim().seed(seed).schedules(1000));
        assert!(failure.is_repeatable(), "{failure}");
        Finding {
            bug,
            seed,
            kind: failure.kind(),
            deviations: failure.deviations(),
            token: failure.token().to_owned(),
        }
    };
    let from_each_seed = |bug| (0..SEEDS).map(move |seed| search(bug, seed));
    bugs().into_iter().flat_map(from_each_seed).collect()
});

#[test]
fn every_bug_hides_in_productions_order() {
    for bug in bugs() {
        let once = bug.sim().schedules(1);
        if let Err(failure) = once.check(|| (bug.program)(Version::Buggy)) {
            panic!("{}: {failure}", bug.name);
        }
    }
}

/// An exhaustive search goes by rising number of deviations, so its first failure has the fewest.
#[test]
fn at_least_three_bugs_need_two_deviations() {
    let needed = |bug: Bug| (bug.name, failure(bug, bug.sim().exhaustive()).deviations());
    let needed = bugs().map(needed);
    assert_eq!(needed, bugs().map(|bug| (bug.name, bug.deviations)));
    assert!(needed.iter().filter(|(_, count)| *count == 2).count() >= 3);
}

#[test]
fn every_seed_finds_every_bug_within_a_thousand_schedules() {
    for found in &*FINDINGS {
        let (name, seed) = (found.bug.name, found.seed);
        assert_eq!(found.kind, found.bug.fails_by, "{name}, seed {seed}");
    }
}

#[test]
fn every_failure_shrinks_to_at_most_three_deviations() {
    let long = FINDINGS.iter().filter(|found| found.deviations > 3);
    let long: Vec<_> = long
        .map(|it| (it.bug.name, it.seed, it.deviations))
        .collect();
    assert_eq!(long, []);
}

#[test]
fn every_token_fails_again_in_a_new_process() {
    if let Ok(lines) = env::var(TOKENS) {
        for (name, token) in lines.lines().map(|line| line.split_once(' ').unwrap()) {
            let bug = bugs().into_iter().find(|bug| bug.name == name).unwrap();
            let failure = failure(bug, bug.sim().replay(token));
            assert_eq!((failure.kind(), failure.schedules()), (bug.fails_by, 1));
        }
        return println!("replayed {} tokens", lines.lines().count());
    }
    let line = |found: &Finding| format!("{} {}\n", found.bug.name, found.token);
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "every_token_fails_again_in_a_new_process"])
        .arg("--show-output")
        .env(TOKENS, FINDINGS.iter().map(line).collect::<String>())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&child.stdout);
    let all_replayed = format!("replayed {} tokens", 12 * SEEDS);
    assert!(
        child.status.success() && printed.contains(&all_replayed),
        "{printed}"
    );
}

#[test]
fn every_fixed_twin_passes_ten_thousand_schedules() {
    for bug in bugs() {
        let sim = bug.sim().schedules(10_000);
        match sim.check(|| (bug.program)(Version::Fixed)) {
            Ok(summary) => assert_eq!(summary.schedules(), 10_000),
            Err(failure) => panic!("{}: {failure}", bug.name),
        }
    }
}
