//! Refusals, depth and memory.

use std::future::pending;
use std::time::Duration;

use runq_exec::{Group, Runq, Turn, yield_now};
use runq_exec_tests::{
    CountingAllocator, DropCounter, HeapUse, assert_panics_here, with_small_stack,
};

use crate::support::{Rig, ranked};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_turn_of_zero_is_refused() {
    let rig = Rig::new();
    let group = ranked(&rig.root, 0);
    for zero in [Turn::Polls(0), Turn::Time(Duration::ZERO)] {
        let built = assert_panics_here(|| Group::builder().turn(zero));
        let set = assert_panics_here(|| group.set_turn(zero));
        assert!(built.contains("a turn of zero") && set == built, "{built}");
    }
    assert_eq!(group.turn(), Turn::default());
}

#[test]
fn the_root_has_no_pause_turn_or_priority() {
    let rig = Rig::new();
    let root = &rig.root;
    let pause = assert_panics_here(|| root.pause());
    let turn = assert_panics_here(|| root.set_turn(Turn::Length));
    let priority = assert_panics_here(|| root.set_priority(1));
    for message in [pause, turn, priority] {
        assert!(message.contains("the root group"), "{message}");
    }
    rig.busy(root, "r", 1);
    assert_eq!(rig.trace(), "r1");
}

#[test]
fn without_an_executor_there_is_no_current_group() {
    let current = assert_panics_here(|| Group::current().name());
    let build = assert_panics_here(|| Group::builder().build());
    assert!(current.contains("needs an executor") && build.contains("needs an executor"));
}

#[test]
fn groups_nest_to_the_limit_and_no_further() {
    const { assert!(Runq::MAX_DEPTH >= 64) };
    with_small_stack(|| {
        let rig = Rig::new();
        let deepest = (0..Runq::MAX_DEPTH).fold(rig.ex.root(), |above, _| ranked(&above, 0));
        let message = assert_panics_here(|| Group::builder().build_in(&deepest));
        assert!(
            message.contains(&format!("limit of {}", Runq::MAX_DEPTH)),
            "{message}"
        );
        rig.busy(&deepest, "a", 2);
        drop(deepest);
        assert_eq!(rig.trace(), "a1 a2");
    });
}

#[test]
fn a_long_chain_of_guards_is_killed_on_a_small_stack() {
    with_small_stack(|| {
        let (rig, drops) = (Rig::new(), DropCounter::new());
        let mut guard = ranked(&rig.root, 0).kill_on_drop();
        for _ in 0..20_000 {
            let next = ranked(&rig.root, 0).kill_on_drop();
            next.spawn(drops.track(async move {
                let _guard = guard;
                pending::<()>().await;
            }));
            guard = next;
        }
        drop(guard);
        rig.trace();
        assert_eq!(drops.count(), 20_000);
    });
}

#[test]
fn a_hundred_thousand_priorities_run_in_order() {
    with_small_stack(|| {
        let rig = Rig::new();
        for priority in -50_000..50_000 {
            let log = rig.log.clone();
            ranked(&rig.root, priority).spawn(async move { log.push(priority) });
        }
        let trace = rig.trace();
        let order = trace.split(' ').map(|event| event.parse::<i32>().unwrap());
        assert!(order.eq((-50_000..50_000).rev()));
    });
}

#[test]
fn groups_that_come_and_go_leave_nothing_behind() {
    let rig = Rig::new();
    let churn = |rounds| {
        for _ in 0..rounds {
            let nested = || ranked(&Group::builder().name("outer").build_in(&rig.root), 1);
            drop(nested());
            nested().spawn(yield_now());
            nested().kill_on_drop().spawn(pending::<()>());
            let paused = nested().kill_on_drop();
            paused.spawn(yield_now());
            paused.pause();
            drop(paused);
            rig.ex.run_until_stalled();
        }
    };
    churn(10);
    assert_eq!(HeapUse::of(|| churn(1000)).live_bytes, 0);
}

#[test]
fn a_crowd_of_dropped_groups_gives_its_memory_back() {
    let rig = Rig::new();
    let heap = HeapUse::of(|| drop(Vec::from_iter((0..100_000).map(|_| ranked(&rig.root, 0)))));
    assert!(heap.live_bytes < heap.peak_bytes / 100, "{heap:?}");
}
