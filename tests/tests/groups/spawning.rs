//! Which group a task or a new group lands in.

use futures::FutureExt;
use futures::task::{LocalSpawnExt, SpawnExt};
use runq_exec::{Group, Strip, spawn};

use crate::support::{Rig, ranked};

#[test]
fn spawn_and_build_inside_a_task_stay_in_its_group() {
    let rig = Rig::new();
    let group = Group::builder().name("tenant").build_in(&rig.root);
    let (child, grandchild) = (rig.log.yielder("c", 1), rig.log.yielder("g", 1));
    let seen = group.spawn(async {
        spawn(child);
        Group::builder().build().spawn(grandchild);
        Group::current().pause();
        Group::current()
    });
    assert_eq!(rig.trace(), "");
    assert_eq!(seen.now_or_never().unwrap().unwrap(), group);
    assert_eq!(group.name().as_deref(), Some("tenant"));
    group.resume();
    assert_eq!(rig.trace(), "c1 g1");
}

#[test]
fn outside_a_task_the_current_group_is_the_entered_root() {
    let rig = Rig::new();
    assert_eq!(Group::try_current(), None);
    let _entered = rig.ex.enter();
    assert_eq!(Group::current(), rig.root);
}

#[test]
fn the_futures_traits_and_strips_reach_the_group() {
    let rig = Rig::new();
    let group = ranked(&rig.root, -1);
    SpawnExt::spawn(&group, rig.log.yielder("send", 1)).unwrap();
    group.spawn_local(rig.log.yielder("local", 1)).unwrap();
    group
        .runq()
        .add(Strip::from_future(rig.log.yielder("strip", 1)));
    rig.busy(&rig.root, "r", 1);
    assert_eq!(rig.trace(), "r1 send1 local1 strip1");
}

#[test]
fn groups_of_a_dead_executor_refuse_tasks() {
    let rig = Rig::new();
    let old = ranked(&rig.root, 0);
    drop(rig);
    for group in [ranked(&old, 0), old] {
        assert!(group.spawn_local(async {}).unwrap_err().is_shutdown());
        assert!(SpawnExt::spawn(&group, async {}).unwrap_err().is_shutdown());
        let handle = group.spawn(async {});
        assert!(handle.now_or_never().unwrap().unwrap_err().is_cancelled());
    }
}
