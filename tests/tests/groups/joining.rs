//! `join`.

use futures::FutureExt;
use runq_exec::{Group, spawn, yield_now};
use runq_exec_tests::{DropCounter, Gate, OnDrop, with_deadline};

use crate::support::{Rig, ranked};

#[test]
fn a_group_with_only_idle_subgroups_is_joined_at_once() {
    let rig = Rig::new();
    let _idle = ranked(&rig.root, 0);
    assert_eq!(rig.root.join().now_or_never(), Some(()));
}

#[test]
fn every_joiner_waits_for_blocked_tasks_of_subgroups_even_if_another_gives_up() {
    let (rig, gate) = (Rig::new(), Gate::new());
    let group = ranked(&rig.root, 0);
    ranked(&group, 0).spawn(rig.log.after(gate.wait(), "inner"));
    rig.busy(&group, "own", 1);
    let [_, quitter, _] =
        ["j", "k", "l"].map(|name| rig.root.spawn(rig.log.after(group.join(), name)));
    assert_eq!(rig.trace(), "own1");
    quitter.abort();
    assert_eq!(rig.trace(), "");
    gate.open();
    assert_eq!(rig.trace(), "inner j l");
}

#[test]
fn join_after_kill_ends_once_the_destructors_have_run() {
    let rig = Rig::new();
    let (group, log) = (ranked(&rig.root, 0), rig.log.clone());
    group.spawn(OnDrop::new(move || log.push("dropped")).hold_for_ever());
    let joined = rig.log.after(group.join(), "joined");
    rig.root.spawn(async move {
        group.kill();
        joined.await;
    });
    assert_eq!(rig.trace(), "dropped joined");
}

#[test]
fn block_on_can_join_the_root_and_waits_for_tasks_spawned_meanwhile() {
    let ended = with_deadline(|| {
        let drops = DropCounter::new();
        let late = drops.track(yield_now());
        runq_exec::block_on(async {
            Group::builder().build().spawn(async { drop(spawn(late)) });
            Group::current().join().await;
            drops.count()
        })
    });
    assert_eq!(ended, 1);
}

#[test]
fn dropping_the_executor_wakes_a_joiner_on_another() {
    let (doomed, rig) = (Rig::new(), Rig::new());
    let group = ranked(&doomed.root, 0);
    doomed.busy(&group, "never", 1);
    rig.root.spawn(rig.log.after(group.join(), "joined"));
    assert_eq!(rig.trace(), "");
    drop(doomed);
    assert_eq!(rig.trace(), "joined");
}
