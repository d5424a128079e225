//! Turns for which no sibling waits run back to back. No order may show it.

use proptest::prelude::*;
use runq_exec::{Group, Turn, yield_now};
use runq_exec_tests::{Gate, check_property};

use crate::support::{Rig, under};

#[test]
fn an_arrival_waits_for_the_remainder_of_a_turn_that_had_no_rival() {
    for arrival in 1..=70_usize {
        let (rig, gate) = (Rig::new(), Gate::new());
        rig.root.spawn(rig.log.after(gate.wait(), "rival"));
        let inner = under(&under(&rig.root, Turn::Polls(5)), Turn::Polls(3));
        let log = rig.log.clone();
        inner.spawn(async move {
            for poll in 1..=80 {
                log.push(poll);
                if poll == arrival {
                    gate.open();
                }
                yield_now().await;
            }
        });
        let place = rig.trace().split(' ').position(|event| event == "rival");
        assert_eq!(place, Some(arrival.next_multiple_of(5)), "poll {arrival}");
    }
}

/// What a busy task does, in one of its polls, to one of the groups.
#[derive(Clone, Copy, Debug)]
enum Action {
    Spawn(usize),
    SetTurn(Turn),
    SetPriority(i32),
    PauseAndResume,
}

/// A parent among the groups before it, a turn, a priority, and whether it is exclusive.
type Shape = (usize, Turn, i32, bool);

fn turn() -> impl Strategy<Value = Turn> {
    prop_oneof![9 => (1..20_usize).prop_map(Turn::Polls), 1 => Just(Turn::Length)]
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        6 => (1..40_usize).prop_map(Action::Spawn),
        1 => turn().prop_map(Action::SetTurn),
        1 => (-1..=1).prop_map(Action::SetPriority),
        1 => Just(Action::PauseAndResume),
    ]
}

fn start(shapes: &[Shape], script: Vec<(usize, usize, Action)>) -> Rig {
    let rig = Rig::new();
    let mut groups = vec![rig.root.clone()];
    for &(parent, turn, priority, exclusive) in shapes {
        let mut builder = Group::builder().turn(turn).priority(priority);
        if exclusive {
            builder = builder.exclusive();
        }
        groups.push(builder.build_in(&groups[parent % groups.len()]));
    }
    let (home, log) = (groups[shapes.len()].clone(), rig.log.clone());
    home.spawn(async move {
        for (delay, index, action) in script {
            log.yielder("busy", delay).await;
            let index = index % groups.len();
            let group = &groups[index];
            match action {
                Action::Spawn(polls) => drop(group.spawn(log.yielder("rival", polls))),
                _ if index == 0 => {}
                Action::SetTurn(turn) => group.set_turn(turn),
                Action::SetPriority(priority) => group.set_priority(priority),
                Action::PauseAndResume => {
                    group.pause();
                    group.resume();
                }
            }
        }
        log.yielder("last", 40).await;
    });
    rig
}

#[test]
fn running_freely_gives_the_order_of_single_steps() {
    let priority = prop_oneof![4 => Just(0), 1 => -1..=1];
    let shape = (0..60_usize, turn(), priority, prop::bool::weighted(0.2));
    let shapes = prop::collection::vec(shape, 1..6);
    let script = prop::collection::vec((1..90_usize, 0..60_usize, action()), 1..10);
    check_property(500, (shapes, script), |(shapes, script)| {
        let (free, stepped) = (start(&shapes, script.clone()), start(&shapes, script));
        while stepped.ex.step() {}
        prop_assert_eq!(free.trace(), stepped.log.take());
        prop_assert_eq!(free.ex.stats(), stepped.ex.stats());
        Ok(())
    });
}
