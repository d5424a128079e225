//! Scopes and sets in crowds, and beside kills, dumps and simulations.

use std::cell::Cell;
use std::future::pending;

use runq_exec::sim::{FailureKind, Sim};
use runq_exec::task::JoinSet;
use runq_exec::{Group, dump, scope, spawn, task, yield_now};
use runq_exec_tests::{DropCounter, Log, OnDrop};

use crate::run;

const CROWD: usize = 100_000;

#[test]
fn a_scope_joins_or_aborts_a_hundred_thousand_children() {
    run(async || {
        let ended = Cell::new(0);
        scope(async |s| {
            let child = || async {
                yield_now().await;
                ended.set(ended.get() + 1);
            };
            let stuck: Vec<_> = (0..CROWD).map(|_| s.spawn(pending::<()>())).collect();
            let busy: Vec<_> = (0..CROWD).map(|_| s.spawn(child())).collect();
            for handle in busy {
                handle.await;
            }
            stuck.into_iter().for_each(|handle| handle.abort());
        })
        .await;
        assert_eq!(ended.get(), CROWD);
    });
}

#[test]
fn aborting_the_top_of_a_long_chain_of_sets_drops_it_all_without_recursion() {
    fn link(left: usize, drops: DropCounter) -> JoinSet<()> {
        let mut set = JoinSet::new();
        if left > 0 {
            set.spawn(drops.clone().track(async move {
                let _below = link(left - 1, drops);
                pending().await
            }));
        }
        set
    }
    run(async || {
        let drops = DropCounter::new();
        let top = link(CROWD, drops.clone());
        while Group::current().stats().tasks < CROWD {
            for _ in 0..1_000 {
                yield_now().await;
            }
        }
        drop(top);
        Group::current().join().await;
        assert_eq!(drops.count(), CROWD);
    });
}

#[test]
fn the_child_of_a_killed_scope_is_dropped_as_its_task_in_its_group() {
    run(async || {
        let (group, log) = (Group::builder().name("tenant").build(), Log::new());
        let theirs = log.clone();
        let on_drop = OnDrop::new(move || {
            theirs.push(task::name().unwrap());
            theirs.push(Group::current().name().unwrap());
            theirs.push(dump().task(task::id()).unwrap().state);
            spawn(theirs.yielder("cleanup", 2));
        });
        let parent = scope(async |s| s.spawn(on_drop.hold_for_ever()).await);
        task::Builder::new().name("parent").spawn_in(&group, parent);
        yield_now().await;
        group.kill();
        group.join().await;
        assert_eq!(log.take(), "parent tenant killed cleanup1 cleanup2");
    });
}

#[test]
fn a_deadlock_report_names_the_set_and_the_group_that_are_waited_on() {
    let stuck = || async {
        let group = Group::builder().build();
        group.spawn(async { JoinSet::from_iter([pending::<()>()]).join_all().await });
        group.join().await;
    };
    let failure = Sim::new().schedules(1).check(stuck).unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Deadlock);
    let report = failure.to_string();
    assert!(report.contains("a JoinSet"), "{report}");
    assert!(
        report.contains(&format!("a group ({}", file!())),
        "{report}"
    );
}
