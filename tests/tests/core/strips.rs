//! Lists, sequences and subtasks of thunks.

use runq_exec::{Runq, Strip};
use runq_exec_tests::Log;

use crate::support::{chain, drain, say, trace};

#[test]
fn the_rest_of_a_list_follows_the_returned_strip_if_fair_and_precedes_it_if_exclusive() {
    let log = Log::new();
    let strips = || {
        [
            Strip::list([chain(&log, "a1 a2"), chain(&log, "b1 b2")]),
            say(&log, "x"),
        ]
    };
    assert_eq!(trace(&Runq::fair(), &log, strips()), "a1 x a2 b1 b2");
    assert_eq!(trace(&Runq::exclusive(), &log, strips()), "a1 b1 b2 a2 x");
}

#[test]
fn a_sequence_runs_each_member_to_its_end_and_shares_the_queue() {
    let log = Log::new();
    let sequence = Strip::sequence([chain(&log, "a1 a2"), chain(&log, "b1 b2")]);
    assert_eq!(
        trace(&Runq::fair(), &log, [sequence, chain(&log, "x y z")]),
        "a1 x a2 y b1 z b2"
    );
}

#[test]
fn a_list_in_a_sequence_runs_as_on_an_exclusive_queue_even_as_its_last_member() {
    let log = Log::new();
    let list = |a, b| Strip::list([chain(&log, a), chain(&log, b)]);
    let sequence = Strip::sequence([list("a1 a2", "b1 b2"), list("c1 c2", "d1 d2")]);
    assert_eq!(
        trace(&Runq::fair(), &log, [sequence]),
        "a1 b1 b2 a2 c1 d1 d2 c2"
    );
}

#[test]
fn a_subtask_runs_one_member_for_each_step_round_robin() {
    let log = Log::new();
    let strips = || {
        [
            Strip::fair_subtask([chain(&log, "a1 a2 a3"), chain(&log, "b1")]),
            chain(&log, "x y"),
        ]
    };
    assert_eq!(trace(&Runq::fair(), &log, strips()), "a1 x b1 y a2 a3");
    assert_eq!(trace(&Runq::exclusive(), &log, strips()), "a1 b1 a2 a3 x y");
}

#[test]
fn a_combination_ends_with_its_last_members_last_step_and_an_empty_one_takes_one_step() {
    for combine in [Strip::list, Strip::sequence, Strip::fair_subtask] {
        let (q, log) = (Runq::fair(), Log::new());
        q.add(combine(vec![chain(&log, "a1 a2"), chain(&log, "b1 b2")]));
        assert_eq!(drain(&q), 4);
        q.add(combine(vec![]));
        assert_eq!(drain(&q), 1);
    }
}
