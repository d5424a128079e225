//! Handles that belong to a group.

use runq_exec::{Group, Handle, JoinHandle};
use runq_exec_tests::HeapUse;

use crate::support::*;

fn named(rig: &Rig) -> Group {
    Group::builder().name("tenant").build_in(&rig.root)
}

/// The task gives the name of its group. The handle is dropped on the other thread.
fn spawn_from_a_thread(handle: Handle) -> JoinHandle<Option<String>> {
    let task = async { Group::current().name().map(|name| name.to_string()) };
    let thread = std::thread::spawn(move || handle.spawn(task));
    thread.join().unwrap()
}

#[test]
fn tasks_from_any_thread_are_paused_with_the_group() {
    let rig = Rig::new();
    let group = named(&rig);
    group.pause();
    let near = group.handle().spawn(async {});
    let far = spawn_from_a_thread(group.handle());
    rig.ex.run_until_stalled();
    assert!(!near.is_finished() && !far.is_finished());
    group.resume();
    rig.ex.run_until_stalled();
    assert!(near.is_finished() && far.is_finished());
}

#[test]
fn a_kill_covers_a_spawn_in_transit_but_not_a_later_one() {
    let rig = Rig::new();
    let group = named(&rig);
    let handle = group.handle();
    let before = spawn_from_a_thread(handle.clone());
    group.kill();
    let after = spawn_from_a_thread(handle);
    assert!(rig.ex.block_on(before).unwrap_err().is_cancelled());
    assert_eq!(rig.ex.block_on(after).unwrap().unwrap(), "tenant");
}

#[test]
fn a_group_lives_until_its_last_handle_and_task_are_gone() {
    let rig = Rig::new();
    let handle = named(&rig).handle();
    assert!(rig.ex.dump().to_string().contains("tenant"));
    let task = spawn_from_a_thread(handle);
    assert_eq!(rig.ex.block_on(task).unwrap().unwrap(), "tenant");
    assert!(!rig.ex.dump().to_string().contains("tenant"));
}

#[test]
fn spawns_are_cancelled_once_the_executor_is_gone() {
    let rig = Rig::new();
    let group = named(&rig);
    let early = group.handle();
    let in_transit = spawn_from_a_thread(early.clone());
    drop(rig);
    for task in [
        in_transit,
        spawn_from_a_thread(early),
        group.handle().spawn(async { None }),
    ] {
        assert!(runq_exec::block_on(task).unwrap_err().is_cancelled());
    }
}

#[test]
fn the_current_handle_spawns_at_the_root_from_inside_a_group() {
    let rig = Rig::new();
    let handle = rig
        .ex
        .block_on(named(&rig).spawn(async { Handle::current() }));
    let task = spawn_from_a_thread(handle.unwrap());
    assert_eq!(rig.ex.block_on(task).unwrap(), None);
}

#[test]
fn dropped_handles_do_not_pile_up_while_the_executor_is_not_running() {
    let rig = Rig::new();
    let group = named(&rig);
    let heap = HeapUse::of(|| (0..10_000).for_each(|_| drop(group.handle())));
    assert!(heap.peak_bytes < 4096, "{}", heap.peak_bytes);
}
