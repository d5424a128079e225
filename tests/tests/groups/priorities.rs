//! Which of several ready siblings runs.

use runq_exec::{Group, Turn};
use runq_exec_tests::Gate;

use crate::support::{Rig, ranked, under};

#[test]
fn higher_priorities_run_first_and_a_groups_own_tasks_have_zero() {
    let rig = Rig::new();
    rig.busy(&ranked(&rig.root, i32::MIN), "min", 1);
    rig.busy(&ranked(&rig.root, -1), "low", 2);
    rig.busy(&rig.root, "r", 2);
    rig.busy(&ranked(&rig.root, 1), "high", 2);
    rig.busy(&ranked(&rig.root, i32::MAX), "max", 1);
    assert_eq!(rig.trace(), "max1 high1 high2 r1 r2 low1 low2 min1");
}

#[test]
fn a_priority_counts_only_among_siblings() {
    let rig = Rig::new();
    rig.busy(&ranked(&under(&rig.root, Turn::Polls(1)), 9), "a", 2);
    rig.busy(&ranked(&under(&rig.root, Turn::Polls(1)), -9), "b", 2);
    assert_eq!(rig.trace(), "a1 b1 a2 b2");
}

#[test]
fn a_turn_is_cut_short_at_the_next_poll_and_keeps_its_place_and_remainder() {
    for priority in [-2, 0, 2] {
        let (rig, gate) = (Rig::new(), Gate::new());
        ranked(&rig.root, priority + 1).spawn(rig.log.after(gate.wait(), "high"));
        let [first, second] = [(); 2].map(|()| {
            Group::builder()
                .priority(priority)
                .turn(Turn::Polls(3))
                .build_in(&rig.root)
        });
        rig.acting(&under(&first, Turn::Polls(9)), "a", 4, move || gate.open());
        rig.busy(&second, "b", 1);
        assert_eq!(rig.trace(), "a1 high a2 a3 b1 a4");
    }
}

#[test]
fn a_parents_own_task_cuts_a_negative_priority_short() {
    let (rig, gate) = (Rig::new(), Gate::new());
    let parent = ranked(&rig.root, 0);
    parent.spawn(rig.log.after(gate.wait(), "own"));
    rig.acting(&ranked(&parent, -1), "a", 2, move || gate.open());
    assert_eq!(rig.trace(), "a1 own a2");
}

#[test]
fn a_higher_priority_cuts_into_an_exclusive_task_which_then_goes_on() {
    let (rig, gate) = (Rig::new(), Gate::new());
    let parent = Group::builder().exclusive().build_in(&rig.root);
    ranked(&parent, 1).spawn(rig.log.after(gate.wait(), "high"));
    rig.acting(&parent, "a", 2, move || gate.open());
    rig.busy(&parent, "b", 1);
    assert_eq!(rig.trace(), "a1 high a2 b1");
}

#[test]
fn raising_a_waiting_group_takes_effect_at_the_next_poll() {
    let rig = Rig::new();
    let low = ranked(&rig.root, -1);
    rig.busy(&low, "a", 2);
    let raised = low.clone();
    rig.acting(&rig.root, "r", 2, move || raised.set_priority(1));
    assert_eq!(rig.trace(), "r1 a1 a2 r2");
    assert_eq!(low.priority(), 1);
}

#[test]
fn a_group_that_lowers_itself_gives_way_at_the_next_poll() {
    let rig = Rig::new();
    rig.acting(&ranked(&rig.root, 1), "a", 2, || {
        Group::current().set_priority(-1)
    });
    rig.busy(&rig.root, "r", 2);
    assert_eq!(rig.trace(), "a1 r1 r2 a2");
}
