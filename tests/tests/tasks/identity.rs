use std::collections::HashSet;
use std::future::pending;

use runq_exec::task::{self, Builder};
use runq_exec::{Executor, Group, Strip, spawn, yield_now};
use runq_exec_tests::{Log, OnDrop, assert_panics_here, on_another_thread};

use crate::run;

fn own_name() -> String {
    task::name().as_deref().unwrap_or("-").to_owned()
}

#[test]
fn a_task_and_its_handles_agree_on_its_id() {
    run(async || {
        let main = task::id();
        let local = spawn(async { task::id() });
        let remote = runq_exec::Handle::current().spawn(async { task::id() });
        for handle in [local, remote] {
            let id = handle.id();
            assert_eq!(handle.abort_handle().id(), id);
            assert_eq!(handle.await.unwrap(), id);
            assert_ne!(id, main);
        }
        assert_eq!(task::id(), main);
    });
}

#[test]
fn ids_are_not_reused_by_later_tasks_executors_or_threads() {
    let ids = || {
        runq_exec::block_on(async {
            let mut ids = vec![task::id()];
            for _ in 0..100 {
                ids.push(spawn(async { task::id() }).await.unwrap());
            }
            ids
        })
    };
    let runs = [ids(), ids(), on_another_thread(ids), on_another_thread(ids)];
    assert_eq!(runs.iter().flatten().collect::<HashSet<_>>().len(), 404);
}

#[test]
fn outside_a_task_there_is_no_id_or_name() {
    let (ex, log) = (Executor::fair(), Log::new());
    Builder::new().name("before").spawn_in(&ex.root(), async {});
    let seen = log.clone();
    ex.runq().add(Strip::new(move || {
        seen.push(format_args!("{:?} {}", task::try_id(), own_name()));
        None
    }));
    ex.run();
    assert_eq!(log.take(), "None -");
    assert_eq!((task::try_id(), task::name()), (None, None));
    assert!(assert_panics_here(|| task::id().to_string()).contains("try_id"));
}

#[test]
fn a_name_is_neither_inherited_nor_left_to_the_next_task() {
    run(async || {
        let parent = Builder::new().name("parent").spawn(async {
            let child = spawn(async { own_name() }).await.unwrap();
            [own_name(), child]
        });
        assert_eq!(parent.await.unwrap(), ["parent", "-"]);
        for next in [(); 2].map(|()| spawn(async { own_name() })) {
            assert_eq!(next.await.unwrap(), "-");
        }
        assert_eq!(own_name(), "-");
    });
}

#[test]
fn a_named_task_goes_to_the_group_given() {
    run(async || {
        let group = Group::builder().name("bulk").build();
        let task = Builder::new().name("copy").spawn_in(&group, async {
            format!("{}/{}", Group::current().name().unwrap(), own_name())
        });
        assert_eq!(task.await.unwrap(), "bulk/copy");
        assert_eq!(Builder::new().spawn_blocking(|| 3).await.unwrap(), 3);
    });
}

#[test]
fn a_destructor_sees_its_task_however_that_ends() {
    for ending in ["abort", "kill", "runq kill", "shutdown"] {
        let (ex, log) = (Executor::fair(), Log::new());
        let group = Group::builder().build_in(&ex.root());
        let seen = log.clone();
        let guard = OnDrop::new(move || seen.push(format!("{} {}", task::id(), own_name())));
        let task = Builder::new()
            .name("victim")
            .spawn_in(&group, guard.hold_for_ever());
        ex.run_until_stalled();
        match ending {
            "abort" => task.abort(),
            "kill" => group.kill(),
            "runq kill" => group.runq().kill(),
            _ => {}
        }
        ex.run_until_stalled();
        drop(ex);
        assert_eq!(log.take(), format!("{} victim", task.id()), "{ending}");
    }
}

#[test]
fn a_task_keeps_its_identity_after_dropping_another() {
    run(async || {
        let killer = Builder::new().name("killer").spawn(async {
            let group = Group::builder().build();
            let victim = group.spawn(pending::<()>());
            yield_now().await;
            group.runq().kill();
            assert!(victim.is_finished());
            (task::id(), own_name())
        });
        assert_eq!((killer.id(), "killer".to_owned()), killer.await.unwrap());
    });
}

#[test]
fn a_builder_with_no_executor_blames_its_caller() {
    let message = assert_panics_here(|| Builder::new().spawn(async {}));
    assert!(message.contains("needs an executor"), "{message}");
}
