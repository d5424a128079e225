//! `kill` and `kill_on_drop`.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;

use futures::FutureExt;
use runq_exec::time::sleep;
use runq_exec::{Group, Runq, Strip, yield_now};
use runq_exec_tests::{DropCounter, Gate, OnDrop, catch_panic, with_deadline};

use crate::support::{Rig, SECOND, each_poll, ranked};

#[test]
fn kill_cancels_ready_blocked_and_sleeping_tasks_at_any_depth() {
    let (rig, drops, gate) = (Rig::new(), DropCounter::new(), Gate::new());
    let outer = ranked(&rig.root, 0);
    let inner = ranked(&outer, -1);
    let mut handles = vec![
        outer.spawn(drops.track(gate.wait())),
        inner.spawn(drops.track(async { sleep(SECOND).await })),
    ];
    rig.trace();
    handles.push(inner.spawn(drops.track(rig.log.yielder("never", 1))));
    rig.busy(&ranked(&rig.root, 0), "sibling", 1);
    outer.kill();
    gate.open();
    assert_eq!(drops.count(), 0);
    assert_eq!(rig.trace(), "sibling1");
    assert_eq!(
        (drops.count(), gate.polls(), rig.ex.next_deadline()),
        (3, 1, None)
    );
    for handle in handles {
        assert!(handle.now_or_never().unwrap().unwrap_err().is_cancelled());
    }
}

#[test]
fn a_task_spawned_after_a_kill_lives() {
    let rig = Rig::new();
    let group = ranked(&rig.root, 0);
    rig.busy(&group, "old", 1);
    group.kill();
    group.kill();
    rig.busy(&group, "new", 2);
    assert_eq!(rig.trace(), "new1 new2");
}

#[test]
fn destructors_run_after_the_callers_poll_and_before_the_next() {
    let rig = Rig::new();
    let (group, shared) = (ranked(&rig.root, 0), Rc::new(RefCell::new(rig.log.clone())));
    let theirs = shared.clone();
    group.spawn(OnDrop::new(move || theirs.borrow_mut().push("dropped")).hold_for_ever());
    rig.root.spawn(async move {
        let borrowed = shared.borrow_mut();
        group.kill();
        borrowed.push("killed");
    });
    rig.busy(&rig.root, "r", 1);
    assert_eq!(rig.trace(), "killed dropped r1");
}

#[test]
fn a_task_that_kills_its_own_group_is_dropped_when_its_poll_returns() {
    let (rig, drops) = (Rig::new(), DropCounter::new());
    let (group, rest) = (ranked(&rig.root, 0), rig.log.yielder("a", 2));
    let killer = group.spawn(drops.track(async {
        Group::current().kill();
        rest.await;
    }));
    group.spawn(drops.track(rig.log.yielder("b", 1)));
    assert_eq!((rig.trace().as_str(), drops.count()), ("a1", 2));
    assert!(killer.now_or_never().unwrap().unwrap_err().is_cancelled());
}

#[test]
fn a_task_that_ends_in_the_poll_of_its_kill_keeps_its_output() {
    let rig = Rig::new();
    let killer = ranked(&rig.root, 0).spawn(async {
        Group::current().kill();
        7
    });
    rig.trace();
    assert_eq!(killer.now_or_never().unwrap().unwrap(), 7);
}

#[test]
fn killing_the_root_spares_the_future_of_block_on() {
    let cancelled = with_deadline(|| {
        runq_exec::block_on(async {
            let task = Group::builder().build().spawn(each_poll(|| ()));
            Group::current().kill();
            yield_now().await;
            task.await.unwrap_err().is_cancelled()
        })
    });
    assert!(cancelled);
}

#[test]
fn a_panicking_destructor_does_not_save_the_other_victims() {
    let (rig, drops) = (Rig::new(), DropCounter::new());
    let group = ranked(&rig.root, 0);
    group.spawn(OnDrop::new(|| panic!("in a destructor")).hold_for_ever());
    group.spawn(drops.track(pending::<()>()));
    group.kill();
    assert_eq!(
        catch_panic(|| rig.trace()).unwrap_err().message,
        "in a destructor"
    );
    assert_eq!((drops.count(), group.join().now_or_never()), (1, Some(())));
}

#[test]
fn a_guard_kills_its_group_when_the_task_that_holds_it_is_killed() {
    let (rig, drops) = (Rig::new(), DropCounter::new());
    let (owner, guard) = (ranked(&rig.root, 0), ranked(&rig.root, 0).kill_on_drop());
    guard.spawn(drops.track(pending::<()>()));
    owner.spawn(OnDrop::new(move || drop(guard)).hold_for_ever());
    rig.trace();
    assert_eq!(drops.count(), 0);
    owner.kill();
    rig.trace();
    assert_eq!(drops.count(), 1);
}

#[test]
fn dropping_the_executor_drops_paused_and_killed_tasks_once() {
    let (rig, drops) = (Rig::new(), DropCounter::new());
    let groups = [(); 2].map(|()| ranked(&rig.root, 0));
    for group in &groups {
        let guard = group.kill_on_drop();
        group.spawn(drops.track(OnDrop::new(move || drop(guard)).hold_for_ever()));
    }
    groups[0].pause();
    groups[1].kill();
    drop(rig);
    assert_eq!(drops.count(), 2);
}

#[test]
fn what_a_killed_tasks_destructor_spawns_stays_in_its_group() {
    let kills: [fn(&Rig, Group); 4] = [
        |_, group| group.kill(),
        |_, group| group.runq().kill(),
        |rig, group| drop(rig.root.spawn(async move { group.kill() })),
        |rig, group| drop(rig.root.spawn(async move { group.runq().kill() })),
    ];
    for kill in kills {
        let rig = Rig::new();
        let outer = ranked(&rig.root, 0);
        let (inner, cleanup) = (ranked(&outer, 0), rig.log.yielder("cleanup", 1));
        inner.spawn(OnDrop::new(|| drop(runq_exec::spawn(cleanup))).hold_for_ever());
        inner.pause();
        drop(inner);
        rig.root.spawn(rig.log.after(outer.join(), "joined"));
        kill(&rig, outer.clone());
        assert_eq!((rig.trace().as_str(), outer.stats().tasks), ("", 1));

        outer.kill();
        assert_eq!(rig.trace(), "joined");
    }
}

#[test]
fn a_task_is_back_in_its_own_group_after_dropping_anothers_tasks() {
    let rig = Rig::new();
    let (own, other) = (ranked(&rig.root, 0), ranked(&rig.root, 0));
    other.spawn(pending::<()>());
    let seen = own.spawn(async move {
        other.runq().kill();
        Group::current()
    });
    assert_eq!(rig.ex.block_on(seen).unwrap(), own);
    let _entered = rig.ex.enter();
    assert_eq!(Group::current(), rig.root);
}

#[test]
fn a_destructor_spawns_on_another_executor_that_it_enters() {
    let (rig, other) = (Rig::new(), Rc::new(runq_exec::Executor::fair()));
    let (group, theirs) = (ranked(&rig.root, 0), other.clone());
    let on_drop = OnDrop::new(move || {
        let _entered = theirs.enter();
        runq_exec::spawn(pending::<()>());
    });
    group.spawn(on_drop.hold_for_ever());
    group.kill();
    rig.trace();
    assert_eq!((rig.ex.stats().tasks, other.stats().tasks), (0, 1));
}

#[test]
fn with_the_executor_gone_kill_drops_the_strips_of_a_later_subordinate() {
    let group = Group::builder().build_in(&runq_exec::Executor::fair().root());
    let queue = Runq::subordinate(&group.runq(), Runq::fair());
    let owned = Rc::new(());
    let theirs = owned.clone();
    queue.add(Strip::from_future(async move { drop(theirs) }));
    assert_eq!(Rc::strong_count(&owned), 2);

    group.kill();
    assert_eq!(Rc::strong_count(&owned), 1);
    assert!(group.join().now_or_never().is_some());
}
