//! `pause` and `resume`.

use runq_exec::time::sleep;
use runq_exec::{Budget, Group, Turn};
use runq_exec_tests::{DropCounter, Gate, on_another_thread};

use crate::support::{Rig, SECOND, ranked, under};

#[test]
fn a_paused_group_and_its_subgroups_wait_and_hold_nobody_up() {
    let rig = Rig::new();
    let group = ranked(&rig.root, 1);
    rig.busy(&group, "a", 1);
    group.pause();
    group.pause();
    rig.busy(&ranked(&group, 0), "b", 1);
    rig.busy(&rig.root, "r", 2);
    assert_eq!(rig.trace(), "r1 r2");
    assert!(group.is_paused() && rig.ex.runq().is_empty());
    assert!(!rig.ex.tick(Budget::Round).is_done());
    group.resume();
    assert_eq!(rig.trace(), "a1 b1");
}

#[test]
fn wakes_during_a_pause_are_kept_in_order() {
    let (rig, gates) = (Rig::new(), [Gate::new(), Gate::new(), Gate::new()]);
    let group = ranked(&rig.root, 0);
    for (gate, name) in gates.iter().zip(["a", "b", "c"]) {
        group.spawn(rig.log.after(gate.wait(), name));
    }
    rig.trace();
    group.pause();
    gates[2].open();
    on_another_thread(|| gates[0].open());
    assert_eq!(rig.trace(), "");
    group.resume();
    assert_eq!(rig.trace(), "c a");
}

#[test]
fn a_pause_does_not_stop_the_clock() {
    let rig = Rig::new();
    let group = ranked(&rig.root, 0);
    group.spawn(rig.log.after(async { sleep(SECOND).await }, "slept"));
    rig.trace();
    group.pause();
    rig.clock.advance(SECOND);
    assert_eq!(rig.trace(), "");
    assert_eq!(rig.ex.next_deadline(), None);
    group.resume();
    assert_eq!(rig.trace(), "slept");
}

#[test]
fn a_task_that_pauses_its_own_group_finishes_its_poll() {
    let rig = Rig::new();
    let group = ranked(&rig.root, 0);
    rig.acting(&group, "a", 2, || Group::current().pause());
    rig.busy(&group, "b", 1);
    assert_eq!(rig.trace(), "a1");
    group.resume();
    assert_eq!(rig.trace(), "b1 a2");
}

#[test]
fn resuming_a_parent_leaves_a_paused_subgroup_paused() {
    let rig = Rig::new();
    let outer = ranked(&rig.root, 0);
    let inner = ranked(&outer, 0);
    rig.busy(&inner, "i", 1);
    rig.busy(&outer, "o", 1);
    inner.pause();
    outer.pause();
    outer.resume();
    assert_eq!(rig.trace(), "o1");
    inner.resume();
    assert_eq!(rig.trace(), "i1");
}

#[test]
fn a_task_may_pause_a_length_group_above_it_during_a_round() {
    let rig = Rig::new();
    let outer = under(&rig.root, Turn::Length);
    let paused = outer.clone();
    rig.busy(&rig.root, "r", 3);
    rig.acting(&ranked(&outer, 0), "a", 2, move || paused.pause());
    rig.busy(&rig.root, "s", 3);
    rig.ex.tick(Budget::Round);
    assert_eq!(rig.trace(), "r1 a1 s1 r2 s2 r3 s3");
    outer.resume();
    assert_eq!(rig.trace(), "a2");
}

#[test]
fn in_a_paused_group_an_abort_waits_and_a_kill_does_not() {
    let (rig, drops) = (Rig::new(), DropCounter::new());
    let group = ranked(&rig.root, 0);
    group.pause();
    group.spawn(drops.track(rig.log.yielder("a", 1))).abort();
    rig.trace();
    assert_eq!(drops.count(), 0);
    group.kill();
    assert_eq!((rig.trace().as_str(), drops.count()), ("", 1));
    assert!(group.is_paused());
}
