//! What no schedule may break.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::{Group, Strip, Turn, spawn, yield_now};
use runq_exec_tests::{Gate, Log, yield_times};

use crate::support::{SECOND, every_log, in_group, outcomes, sim};

#[test]
fn an_exclusive_executor_starts_tasks_in_order_and_runs_each_through_its_yields() {
    let logs = outcomes(sim().exclusive(), async |log| {
        for task in ["a", "b", "c"].map(|name| spawn(log.yielder(name, 2))) {
            task.await.unwrap();
        }
    });
    assert_eq!(logs, ["a1 a2 b1 b2 c1 c2"]);
}

#[test]
fn wake_order_is_unpromised_on_an_exclusive_queue_too() {
    let logs = outcomes(sim().exclusive(), async |log| {
        let sleeper = |name| {
            let rest = log.yielder(name, 2);
            spawn(async {
                runq_exec::time::sleep(SECOND).await;
                rest.await;
            })
        };
        for task in ["a", "b"].map(sleeper) {
            task.await.unwrap();
        }
    });
    assert_eq!(logs, ["a1 a2 b1 b2", "b1 b2 a1 a2"]);
}

#[test]
fn an_exclusive_group_is_exclusive_among_its_own_tasks_alone() {
    let logs = outcomes(sim(), async |log| {
        in_group(|parent| {
            let group = Group::builder().exclusive().build_in(parent);
            group.spawn(log.yielder("a", 2));
            group.spawn(log.yielder("b", 2));
            parent.spawn(log.yielder("x", 1));
        })
        .await;
    });
    assert_eq!(logs.len(), 5);
    for log in logs {
        assert_eq!(log.replace("x1 ", "").replace(" x1", ""), "a1 a2 b1 b2");
    }
}

#[test]
fn a_sequence_keeps_its_order_while_others_interleave() {
    let logs = outcomes(sim(), async |log| {
        in_group(|group| {
            let members = ["a", "b"].map(|name| Strip::from_future(log.yielder(name, 2)));
            group.runq().add(Strip::sequence(members));
            group.spawn(log.yielder("x", 1));
        })
        .await;
    });
    assert_eq!(logs.len(), 5);
    for log in logs {
        assert_eq!(log.replace("x1 ", "").replace(" x1", ""), "a1 a2 b1 b2");
    }
}

#[test]
fn a_ready_higher_priority_always_runs_first() {
    let logs = outcomes(sim(), async |log| {
        in_group(|parent| {
            let [low, high] = [-1, 1].map(|it| Group::builder().priority(it).build_in(parent));
            let gate = Gate::new();
            high.spawn(log.after(gate.wait(), "woken"));
            let rest = log.yielder("low", 1);
            low.spawn(async move {
                gate.open();
                yield_now().await;
                rest.await;
            });
            parent.spawn(log.yielder("own", 2));
            high.spawn(log.yielder("a", 1));
            high.spawn(log.yielder("b", 1));
        })
        .await;
    });
    assert_eq!(
        logs,
        ["a1 b1 own1 own2 woken low1", "b1 a1 own1 own2 woken low1"]
    );
}

#[test]
fn nothing_runs_in_a_paused_or_killed_group() {
    let logs = outcomes(sim(), async |log| {
        let (paused, killed) = (Group::builder().build(), Group::builder().build());
        let inner = Group::builder().build_in(&paused);
        let task = inner.spawn(log.yielder("paused", 1));
        killed.spawn(log.yielder("killed", 1));
        paused.pause();
        killed.kill();
        yield_times(2).await;
        log.push("resume");
        paused.resume();
        task.await.unwrap();
    });
    assert_eq!(logs, ["resume paused1"]);
}

#[test]
fn a_turn_of_time_charges_each_poll_the_same() {
    let order = |real_delay| {
        let log = Log::new();
        let test = || {
            in_group(|parent| {
                for (name, micros) in [("a", 30), ("b", 10)] {
                    let turn = Turn::Time(Duration::from_micros(micros));
                    let rest = log.yielder(name, 6);
                    Group::builder()
                        .turn(turn)
                        .build_in(parent)
                        .spawn(async move {
                            std::thread::sleep(real_delay);
                            rest.await;
                        });
                }
            })
        };
        sim().schedules(1).check(test).unwrap();
        log.take()
    };
    assert_eq!(order(SECOND / 1000), "a1 a2 a3 b1 a4 a5 a6 b2 b3 b4 b5 b6");
    assert_eq!(order(Duration::ZERO), order(SECOND / 1000));
}

#[test]
fn turns_too_short_for_a_poll_hide_no_schedule() {
    let logs = every_log(sim(), async |log| {
        in_group(|parent| {
            for name in ["a", "b"] {
                let turn = Turn::Time(Duration::from_micros(1));
                let outer = Group::builder().turn(turn).build_in(parent);
                let inner = Group::builder().turn(turn).build_in(&outer);
                inner.spawn(log.yielder(name, 3));
            }
        })
        .await;
    });
    assert_eq!(logs.len(), 20);
}

#[test]
fn a_spin_wait_passes_under_every_strategy_without_nearing_the_step_limit() {
    let longest = Cell::new(0);
    let summary = sim().schedules(300).check(|| async {
        let flag = Rc::new(Cell::new(false));
        let setter = flag.clone();
        spawn(async move {
            yield_times(3).await;
            setter.set(true);
        });
        let mut spins = 0;
        while !flag.get() {
            spins += 1;
            yield_now().await;
        }
        longest.set(longest.get().max(spins));
    });
    summary.unwrap();
    assert!((5..50_000).contains(&longest.get()), "{longest:?}");
}
