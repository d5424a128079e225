//! Tokens of `#[runq_exec::test]` functions. They hold a hash of the package's name and the
//! function's path, so the functions must keep their names and their module.

use std::env;
use std::process::Command;

use runq_exec::sim;
use runq_exec_tests::Log;

use crate::programs;
use crate::replay::digest;

#[runq_exec::test]
#[ignore = "run as a child"]
async fn racy() {
    let log = Log::new();
    programs::tasks(log.clone()).await;
    let log = log.take();
    assert!(log.find("a3") < log.find("b3"), "the order {log}.");
}

#[runq_exec::test(seed = 7)]
#[ignore = "run as a child"]
async fn unlucky() {
    let log = Log::new();
    programs::draws(log.clone()).await;
    let picks: usize = (0..100).map(|_| sim::choose(2)).sum();
    assert!(picks < 58, "the order {:#x}.", digest(&log));
}

#[test]
fn a_token_in_runq_replay_fails_the_test_that_it_came_from() {
    for (test, token, order) in [
        (
            "attribute::racy",
            "runq1-2fhh2f3baiaw2kjheqambn2kyuamkkc",
            "parent1 a1 b1 child1 parent2 b2 a2 child2 b3 a3",
        ),
        (
            "attribute::unlucky",
            "runq1-jow7y4lbhy7lqbyt",
            "0x2a7c28b1c7f7ae2",
        ),
    ] {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", test, "--ignored"])
            .env("RUNQ_REPLAY", token)
            .env_remove("RUST_TEST_NOCAPTURE")
            .output()
            .unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(report.contains(&format!("the order {order}.")), "{report}");
        assert!(
            report.contains(&format!("RUNQ_REPLAY={token} ")),
            "{report}"
        );
    }
}
