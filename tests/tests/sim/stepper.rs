//! Stepping by hand.

use std::future::pending;
use std::iter::from_fn;
use std::time::Duration;

use runq_exec::sim::{Ending, Sim, Stepper};
use runq_exec::time::{Instant, sleep};
use runq_exec::{Group, Turn, spawn, task};
use runq_exec_tests::{DropCounter, Gate, assert_panics_here, catch_panic, yield_times};

fn rest(stepper: &Stepper) -> String {
    let steps = from_fn(|| stepper.step()).map(|step| step.to_string());
    steps.collect::<Vec<_>>().join(", ")
}

#[test]
fn steps_follow_the_policy() {
    for (make, order) in [
        (Stepper::fair as fn() -> _, "a yields, b ends, a ends"),
        (Stepper::exclusive, "a yields, a ends, b ends"),
    ] {
        let stepper = make();
        stepper.spawn("a", yield_times(1));
        stepper.spawn("b", async {});
        assert_eq!(rest(&stepper), order);
    }
}

#[test]
fn steps_follow_the_turns_of_groups() {
    let stepper = Stepper::fair();
    let pair = Group::builder().turn(Turn::Polls(2)).build();
    task::Builder::new()
        .name("a")
        .spawn_in(&pair, yield_times(2));
    stepper.spawn("b", async {});
    assert_eq!(rest(&stepper), "a yields, a yields, b ends, a ends");
}

#[test]
fn a_chosen_task_runs_out_of_turn_and_the_others_keep_their_order() {
    let (stepper, gate) = (Stepper::fair(), Gate::new());
    stepper.spawn("a", async {});
    stepper.spawn("b", gate.wait());
    stepper.spawn("c", async {});
    let step = stepper.step_task("b");
    assert_eq!((step.name(), step.ending()), ("b", Ending::Blocked));
    assert_eq!(stepper.ready(), ["a", "c"]);
    std::thread::spawn(move || gate.open()).join().unwrap();
    assert_eq!(stepper.ready(), ["a", "c", "b"]);
}

#[test]
fn an_exclusive_queue_starts_its_tasks_in_order_but_a_woken_one_may_overtake() {
    let (stepper, gate) = (Stepper::exclusive(), Gate::new());
    stepper.spawn("woken", gate.wait());
    stepper.spawn("first", async {});
    stepper.spawn("second", async {});
    assert_eq!(stepper.ready(), ["woken"]);
    stepper.step_task("woken");
    gate.open();
    assert_eq!(stepper.ready(), ["first", "woken"]);
    let refusal = assert_panics_here(|| stepper.step_task("second"));
    assert!(refusal.contains("an exclusive queue holds it back"));
    stepper.step_task("woken");
    assert_eq!(rest(&stepper), "first ends, second ends");
}

#[test]
fn a_task_with_no_name_goes_by_its_id() {
    let stepper = Stepper::fair();
    let id = spawn(async {}).id().to_string();
    assert_eq!(stepper.step_task(&id).ending(), Ending::Ended);
}

#[test]
fn the_clock_moves_only_when_advanced_and_wakes_by_deadline() {
    let (stepper, began) = (Stepper::fair(), Instant::now());
    stepper.spawn("late", sleep(Duration::from_secs(2)));
    stepper.spawn("early", sleep(Duration::from_secs(1)));
    assert_eq!(rest(&stepper), "late waits, early waits");
    stepper.advance(Duration::from_millis(999));
    assert!(stepper.ready().is_empty());
    stepper.advance(Duration::from_millis(1001));
    assert_eq!(stepper.ready(), ["early", "late"]);
    assert_eq!(began.elapsed(), Duration::from_secs(2));
}

#[test]
fn stepping_a_task_that_is_not_ready_says_why_and_loses_nothing() {
    let stepper = Stepper::fair();
    let (paused, low) = (
        Group::builder().build(),
        Group::builder().priority(-1).build(),
    );
    task::Builder::new()
        .name("paused")
        .spawn_in(&paused, async {});
    task::Builder::new().name("low").spawn_in(&low, async {});
    paused.pause();
    stepper.spawn("blocked", pending::<()>());
    stepper.spawn("ready", async {});
    stepper.step();
    for (name, why) in [
        ("blocked", "it is blocked"),
        ("paused", "its group is paused"),
        (
            "low",
            "a higher priority or an exclusive queue holds it back",
        ),
        ("nobody", "no live task has that name"),
    ] {
        let message = assert_panics_here(|| stepper.step_task(name));
        let ready = r#"the ready tasks are ["ready"]"#;
        assert_eq!(message, format!("cannot step {name:?}: {why}; {ready}"));
    }
    assert_eq!(rest(&stepper), "ready ends, low ends");
}

#[test]
fn a_panic_goes_to_the_handle_or_else_to_the_test() {
    let stepper = Stepper::fair();
    let _kept = stepper.spawn("kept", async { panic!("one") });
    stepper.spawn("detached", async { panic!("two") });
    assert_eq!(
        catch_panic(|| stepper.step()).unwrap().unwrap().ending(),
        Ending::Panicked
    );
    assert_eq!(catch_panic(|| stepper.step()).unwrap_err().message, "two");
}

#[test]
fn killed_tasks_are_not_listed_and_the_rest_go_with_the_stepper() {
    let (stepper, drops) = (Stepper::fair(), DropCounter::new());
    let group = Group::builder().build();
    group.spawn(drops.track(async {}));
    stepper.spawn("left", drops.track(async {}));
    group.kill();
    assert_eq!((stepper.ready(), drops.count()), (vec!["left".into()], 1));
    drop(stepper);
    assert_eq!(drops.count(), 2);
    assert!(Group::try_current().is_none());
}

#[test]
fn a_search_does_not_reorder_steps_taken_by_hand() {
    let test = || {
        let stepper = Stepper::fair();
        stepper.spawn("a", yield_times(1));
        stepper.spawn("b", async {});
        assert_eq!(rest(&stepper), "a yields, b ends, a ends");
    };
    Sim::new().schedules(20).check_sync(test).unwrap();
}
