//! The tree of groups and tasks, as data and as text.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::diagnostics::{Dump, TaskKind, TaskState};
use runq_exec::{Executor, Group, Runq, Strip, Turn, task};
use runq_exec_tests::{OnDrop, assert_panics_here, with_deadline, with_small_stack};

fn named(name: &str, parent: &Group) -> Group {
    Group::builder().name(name).build_in(parent)
}

fn states(dump: &Dump) -> Vec<TaskState> {
    dump.tasks().map(|task| task.state).collect()
}

#[test]
fn the_text_has_an_indented_line_for_each_group_and_task() {
    let executor = Executor::fair();
    let options = Group::builder().name("bulk").priority(-1).exclusive();
    let bulk = options.turn(Turn::Polls(1)).build_in(&executor.root());
    let timed = Group::builder().turn(Turn::Time(Duration::from_millis(2)));
    let _inner = timed.build_in(&bulk);
    let _web = named("web", &executor.root());
    let indexer = task::Builder::new().name("indexer");
    let (indexer, line) = (indexer.spawn_in(&bulk, pending::<()>()), line!());
    executor.run_until_stalled();
    bulk.pause();

    let dump = executor.dump();
    let place = dump.task(indexer.id()).unwrap().location.unwrap();
    assert_eq!((place.file(), place.line()), (file!(), line));
    let expected = [
        "root (fair): 1 task, 1 poll",
        r#"  group "bulk" (exclusive, priority -1, turn of 1 poll, paused): 1 task, 1 poll"#,
        &format!(r#"    task {} "indexer" ({place}): blocked"#, indexer.id()),
        "    group (fair, turn of 2ms): 0 tasks, 0 polls",
        r#"  group "web" (fair, turn of 16 polls): 0 tasks, 0 polls"#,
    ];
    assert_eq!(dump.to_string(), expected.join("\n"));
}

#[test]
fn each_subgroup_stands_under_its_own_parent() {
    let executor = Executor::fair();
    let [a, b, c] = ["a", "b", "c"].map(|name| named(name, &executor.root()));
    let c1 = named("c1", &c);
    let _kept = [
        named("a1", &a),
        named("c2", &c),
        named("a2", &a),
        named("c11", &c1),
        b,
    ];
    let dump = executor.dump();
    let shape: Vec<_> = dump
        .groups()
        .map(|group| {
            format!(
                "{}:{}",
                group.name.as_deref().unwrap_or(""),
                group.groups.len()
            )
        })
        .collect();
    assert_eq!(shape.join(" "), ":3 a:2 a1:0 a2:0 b:0 c:2 c1:1 c11:0 c2:0");
}

#[test]
fn a_task_sees_every_kind_and_state() {
    let executor = Executor::fair();
    let victims = named("victims", &executor.root());
    victims.spawn(pending::<()>());
    let asker = executor.spawn(async move {
        Group::current().runq().add(Strip::new(|| None));
        victims.kill();
        runq_exec::dump()
    });
    let dump = executor.block_on(asker).unwrap();
    let seen: Vec<_> = dump.tasks().map(|task| (task.kind, task.state)).collect();
    let expected = [
        (TaskKind::BlockOn, TaskState::Blocked),
        (TaskKind::Spawned, TaskState::Running),
        (TaskKind::Strip, TaskState::Ready),
        (TaskKind::Spawned, TaskState::Killed),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn ended_tasks_and_other_executors_are_left_out() {
    let (executor, other) = (Executor::fair(), Executor::fair());
    other.spawn(pending::<()>());
    let _ended = executor.spawn(async {});
    executor.run();
    assert_eq!(states(&executor.dump()), []);
    assert_eq!(states(&other.dump()), [TaskState::Ready]);
}

#[test]
fn destructors_can_take_dumps() {
    let executor = Executor::fair();
    let dumps = Rc::new(RefCell::new(Vec::new()));
    let dump_on_drop = || {
        let dumps = dumps.clone();
        OnDrop::new(move || dumps.borrow_mut().push(runq_exec::dump()))
    };
    let (output, held) = (dump_on_drop(), dump_on_drop());
    executor.spawn(async move { output });
    let group = named("victims", &executor.root());
    let victim = group.spawn(async move {
        let _held = held;
        pending::<()>().await
    });
    executor.spawn(async move { group.runq().kill() });
    executor.run();

    let dumps = dumps.borrow();
    assert_eq!(dumps.len(), 2);
    let as_victim = dumps[1].tasks().filter(|task| task.id == victim.id());
    let as_victim: Vec<_> = as_victim.map(|task| task.state).collect();
    assert_eq!(as_victim, [TaskState::Killed]);
}

#[test]
fn names_cannot_forge_lines() {
    let name = "x\": ready\n  task 9\r\u{1b}[2J\u{85}\u{2028}\u{202e}";
    let executor = Executor::fair();
    let group = named(name, &executor.root());
    let task = task::Builder::new().name(name).spawn_in(&group, async {});
    let dump = executor.dump();
    assert_eq!(dump.task(task.id()).unwrap().name.as_deref(), Some(name));
    let text = dump.to_string();
    assert_eq!(text.lines().count(), 3);
    assert!(
        text.chars().all(|c| matches!(c, '\n' | ' '..='~')),
        "{text:?}"
    );
    assert_eq!(text.matches(r#""x\": ready\n"#).count(), 2);
}

#[test]
fn the_deepest_tree_fits_a_small_stack() {
    with_small_stack(|| {
        let executor = Executor::fair();
        let deepest = (0..Runq::MAX_DEPTH).fold(executor.root(), |above, _| named("g", &above));
        deepest.spawn(async {});
        let dump = executor.dump();
        assert_eq!(dump.to_string().lines().count(), Runq::MAX_DEPTH + 2);
        assert_eq!(dump.root.stats.tasks, 1);
        assert!(dump.clone() == dump);
        assert_eq!(
            format!("{dump:?}").matches("GroupInfo").count(),
            Runq::MAX_DEPTH + 1
        );
    });
}

#[test]
fn a_hundred_thousand_tasks_in_as_many_groups_are_all_listed() {
    with_deadline(|| {
        let executor = Executor::fair();
        for _ in 0..100_000 {
            named("g", &executor.root()).spawn(pending::<()>());
        }
        let dump = executor.dump();
        assert_eq!(dump.root.stats.tasks, 100_000);
        assert_eq!(dump.to_string().lines().count(), 200_001);
    });
}

#[test]
fn a_dump_with_no_executor_panics_at_the_caller() {
    let message = assert_panics_here(|| drop(runq_exec::dump()));
    assert!(message.contains("`dump` needs an executor"), "{message}");
}
