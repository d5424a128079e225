//! How equal priorities share the processor.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use runq_exec::time::sleep;
use runq_exec::{Budget, Executor, Group, Turn};
use runq_exec_tests::{Gate, Log};

use crate::support::{Rig, SECOND, each_poll, ranked, under};

#[test]
fn the_default_turn_is_sixteen_polls() {
    let rig = Rig::new();
    let group = Group::builder().build_in(&rig.root);
    rig.busy(&group, "a", 17);
    rig.busy(&rig.root, "r", 1);
    assert_eq!(group.turn(), Turn::Polls(16));
    assert!(rig.trace().ends_with("a15 a16 r1 a17"));
}

#[test]
fn groups_alternate_by_their_turns_and_a_parents_task_takes_one_poll() {
    let rig = Rig::new();
    let (two, three) = (
        under(&rig.root, Turn::Polls(2)),
        under(&rig.root, Turn::Polls(3)),
    );
    rig.busy(&two, "a", 5);
    rig.busy(&three, "b", 3);
    rig.busy(&three, "c", 3);
    rig.busy(&rig.root, "r", 3);
    assert_eq!(rig.trace(), "a1 a2 b1 c1 b2 r1 a3 a4 c2 b3 c3 r2 a5 r3");
}

#[test]
fn a_turn_counts_polls_at_any_depth_and_an_inner_turn_keeps_its_remainder() {
    let rig = Rig::new();
    let outer = under(&rig.root, Turn::Polls(2));
    rig.busy(&under(&outer, Turn::Polls(3)), "a", 5);
    rig.busy(&under(&outer, Turn::Polls(1)), "b", 2);
    rig.busy(&rig.root, "r", 3);
    assert_eq!(rig.trace(), "a1 a2 r1 a3 b1 r2 a4 a5 r3 b2");
}

#[test]
fn a_length_turn_takes_the_length_on_entry() {
    let rig = Rig::new();
    let group = under(&rig.root, Turn::Length);
    let late = rig.log.yielder("c", 1);
    rig.acting(&group, "a", 2, || drop(runq_exec::spawn(late)));
    rig.busy(&group, "b", 2);
    rig.busy(&rig.root, "r", 2);
    assert_eq!(rig.trace(), "a1 b1 r1 c1 a2 b2 r2");
}

#[test]
fn a_subgroups_whole_turn_is_one_step_of_a_length_turn() {
    let rig = Rig::new();
    let outer = under(&rig.root, Turn::Length);
    rig.busy(&under(&outer, Turn::Polls(3)), "a", 4);
    rig.busy(&outer, "o", 2);
    rig.busy(&rig.root, "r", 2);
    assert_eq!(rig.trace(), "a1 a2 a3 o1 r1 a4 o2 r2");
}

#[test]
fn the_order_is_the_same_however_the_run_is_cut_up() {
    for polls in 1..=8 {
        let rig = Rig::new();
        rig.busy(&under(&rig.root, Turn::Polls(3)), "a", 5);
        rig.busy(&under(&rig.root, Turn::Polls(2)), "b", 3);
        while rig.ex.tick(Budget::Polls(polls)).has_ready() {}
        assert_eq!(rig.log.take(), "a1 a2 a3 b1 b2 a4 a5 b3");
    }
}

#[test]
fn a_group_that_blocks_starts_a_whole_turn_at_the_back() {
    let (rig, gate) = (Rig::new(), Gate::new());
    let (wait, rest) = (gate.wait(), rig.log.yielder("a", 4));
    under(&rig.root, Turn::Polls(3)).spawn(async {
        wait.await;
        rest.await;
    });
    rig.busy(&rig.root, "r", 3);
    assert_eq!(rig.trace_polls(2), "r1");
    gate.open();
    assert_eq!(rig.trace(), "r2 a1 a2 a3 r3 a4");
}

#[test]
fn an_exclusive_group_keeps_to_one_task_but_its_turn_ends() {
    let rig = Rig::new();
    let group = Group::builder()
        .exclusive()
        .turn(Turn::Polls(2))
        .build_in(&rig.root);
    rig.busy(&group, "a", 3);
    rig.busy(&group, "b", 2);
    rig.busy(&rig.root, "r", 2);
    assert_eq!(rig.trace(), "a1 a2 r1 a3 b1 r2 b2");
}

#[test]
fn groups_share_an_exclusive_executor() {
    let (ex, log) = (Executor::exclusive(), Log::new());
    under(&ex.root(), Turn::Polls(2)).spawn(log.yielder("a", 3));
    under(&ex.root(), Turn::Polls(2)).spawn(log.yielder("b", 3));
    ex.spawn(log.yielder("r", 3));
    ex.run_until_stalled();
    assert_eq!(log.take(), "a1 a2 b1 b2 r1 r2 r3 a3 b3");
}

#[test]
fn changing_a_turn_from_inside_ends_it() {
    let rig = Rig::new();
    let group = under(&rig.root, Turn::Polls(9));
    rig.acting(&group, "a", 5, || Group::current().set_turn(Turn::Polls(2)));
    rig.busy(&rig.root, "r", 3);
    assert_eq!(rig.trace(), "a1 r1 a2 a3 r2 a4 a5 r3");
    assert_eq!(group.turn(), Turn::Polls(2));
}

#[test]
fn changing_a_turn_that_was_cut_short_ends_it() {
    let rig = Rig::new();
    let group = under(&rig.root, Turn::Polls(3));
    rig.busy(&group, "a", 5);
    rig.busy(&rig.root, "r", 2);
    assert_eq!(rig.trace_polls(2), "a1 a2");
    group.set_turn(Turn::Polls(2));
    assert_eq!(rig.trace(), "r1 a3 a4 r2 a5");
}

#[test]
fn setting_the_same_turn_or_one_that_has_not_begun_moves_nothing() {
    let rig = Rig::new();
    let group = under(&rig.root, Turn::Polls(9));
    rig.busy(&group, "a", 3);
    rig.busy(&rig.root, "r", 1);
    group.set_turn(Turn::Polls(2));
    assert_eq!(rig.trace_polls(1), "a1");
    group.set_turn(Turn::Polls(2));
    assert_eq!(rig.trace(), "a2 r1 a3");
}

#[test]
fn shares_follow_turns_and_not_task_counts_while_a_higher_priority_cuts_in() {
    let (rig, interrupter) = (Rig::new(), runq_exec::tag::Tags::<()>::new());
    let tags = interrupter.clone();
    ranked(&rig.root, 1).spawn(async move {
        loop {
            tags.wait(()).await;
        }
    });
    let counts = [(1, 1000), (2, 10), (7, 1)].map(|(turn, tasks)| {
        let (group, count) = (under(&rig.root, Turn::Polls(turn)), Rc::new(Cell::new(0)));
        for _ in 0..tasks {
            let (count, tags) = (count.clone(), interrupter.clone());
            group.spawn(each_poll(move || {
                count.set(count.get() + 1);
                assert_eq!(tags.signal(&()), 1, "the higher priority has not run");
            }));
        }
        count
    });
    rig.trace_polls(20_000);
    assert_eq!(counts.map(|count| count.get()), [1000, 2000, 7000]);
}

#[test]
fn a_group_that_only_yields_holds_up_neither_a_sibling_nor_a_timer() {
    let rig = Rig::new();
    let spinner = Group::builder().exclusive().build_in(&rig.root);
    let worker = Group::builder().build_in(&rig.root);
    spinner.spawn(each_poll(|| ()));
    rig.busy(&worker, "w", 2);
    worker.spawn(rig.log.after(async { sleep(SECOND).await }, "timer"));
    assert_eq!(rig.trace_polls(100), "w1 w2");
    rig.clock.advance(SECOND);
    assert_eq!(rig.trace_polls(64 + 16), "timer");
}

// Time turns measure real time, and a busy machine can only lengthen a poll. So each of these
// tests asserts only what stays true when it does.

const SLICE: Duration = Duration::from_micros(100);

fn work_for(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

/// How many polls a root task gets between the first two of a group whose first takes `slices`.
fn polls_while_paying_back(slices: u32, meanwhile: impl FnOnce(&Group)) -> usize {
    let rig = Rig::new();
    let hog = under(&rig.root, Turn::Time(SLICE));
    rig.acting(&hog, "hog", 2, move || work_for(slices * SLICE));
    rig.busy(&rig.root, "r", 2000);
    assert_eq!(rig.trace_polls(1), "hog1");
    meanwhile(&hog);
    rig.trace()
        .split(' ')
        .position(|event| event == "hog2")
        .unwrap()
}

#[test]
fn a_time_turn_lasts_through_polls_that_fit_in_it() {
    let rig = Rig::new();
    rig.busy(&under(&rig.root, Turn::Time(Duration::MAX)), "a", 3);
    rig.busy(&under(&rig.root, Turn::Polls(usize::MAX)), "b", 3);
    rig.busy(&rig.root, "r", 1);
    assert_eq!(rig.trace(), "a1 a2 a3 b1 b2 b3 r1");
}

#[test]
fn an_overrun_is_paid_back_out_of_later_turns() {
    assert!(polls_while_paying_back(50, |_| ()) >= 50);
}

#[test]
fn a_debt_is_at_most_1024_turns() {
    assert_eq!(polls_while_paying_back(1100, |_| ()), 1 + 1024);
}

#[test]
fn a_debt_outlasts_a_pause_and_a_change_of_slice() {
    let pause = |hog: &Group| {
        hog.pause();
        hog.resume();
    };
    assert!(polls_while_paying_back(50, pause) >= 50);
    assert!(polls_while_paying_back(50, |hog| hog.set_turn(Turn::Time(2 * SLICE))) >= 25);
    assert_eq!(
        polls_while_paying_back(50, |hog| hog.set_turn(Turn::Polls(1))),
        1
    );
}

#[test]
fn a_time_turn_is_charged_for_its_subgroups() {
    let rig = Rig::new();
    let inner = under(&under(&rig.root, Turn::Time(SLICE)), Turn::Polls(9));
    rig.acting(&inner, "a", 2, || work_for(3 * SLICE));
    rig.busy(&rig.root, "r", 3);
    assert_eq!(rig.trace(), "a1 r1 r2 r3 a2");
}
