//! Subordinate queues and their turns.

use runq_exec::{Runq, Strip};
use runq_exec_tests::{DropCounter, Gate, Log, assert_panics_here, catch_panic, on_another_thread};

use crate::support::{act, chain, doomed, drain, say, stuck, trace};

fn pair() -> (Runq, Runq, Log) {
    let top = Runq::fair();
    let sub = Runq::subordinate(&top, Runq::fair());
    (top, sub, Log::new())
}

#[test]
fn a_subordinate_has_one_turn_on_its_superior_while_it_is_not_empty() {
    let (top, sub, log) = pair();
    assert_eq!(top.len(), 0);
    top.add(say(&log, "x"));
    sub.add(say(&log, "a"));
    sub.push(say(&log, "b"));
    assert_eq!((top.len(), sub.len()), (2, 2));
    assert_eq!((drain(&top), log.take().as_str()), (2, "x b a"));
}

#[test]
fn a_queue_that_already_holds_strips_gets_its_turn_on_becoming_subordinate() {
    let (top, sub, log) = (Runq::fair(), Runq::fair(), Log::new());
    sub.add(say(&log, "a"));
    let _sub = Runq::subordinate(&top, sub);
    assert_eq!(trace(&top, &log, []), "a");
}

#[test]
fn a_turn_takes_as_many_steps_as_the_length_on_entry() {
    for (inferior, expected) in [
        (Runq::fair(), "a1 b1 x a2 b2 y a3"),
        (Runq::exclusive(), "a1 a2 x a3 b1 y b2"),
    ] {
        let (top, log) = (Runq::fair(), Log::new());
        let sub = Runq::subordinate(&top, inferior);
        sub.add(chain(&log, "a1 a2 a3"));
        sub.add(chain(&log, "b1 b2"));
        assert_eq!(trace(&top, &log, [chain(&log, "x y")]), expected);
    }
}

#[test]
fn a_subordinate_emptied_by_hand_takes_its_turn_off_every_queue_above() {
    let empties: [fn(&Runq); 2] = [Runq::kill, |q| _ = drain(q)];
    for empty in empties {
        let (top, middle, log) = pair();
        let bottom = Runq::subordinate(&middle, Runq::fair());
        bottom.add(act(|| ()));
        assert_eq!((top.len(), middle.len()), (1, 1));
        empty(&bottom);
        assert_eq!((top.len(), middle.len(), top.step()), (0, 0, false));
        top.add(say(&log, "x"));
        bottom.add(say(&log, "a"));
        assert_eq!(trace(&top, &log, []), "x a");
    }
}

#[test]
fn a_wake_from_any_thread_brings_back_the_turn() {
    let opens: [fn(&Gate); 2] = [Gate::open, |gate| on_another_thread(|| gate.open())];
    for open in opens {
        let ((top, sub, log), gate) = (pair(), Gate::new());
        sub.add(Strip::from_future(log.after(gate.wait(), "a")));
        assert_eq!((drain(&top), top.len()), (1, 0));
        open(&gate);
        assert_eq!((top.len(), trace(&top, &log, []).as_str()), (1, "a"));
    }
}

#[test]
fn kill_reaches_every_queue_below_and_all_stay_usable() {
    let ((top, middle, log), drops) = (pair(), DropCounter::new());
    let bottom = Runq::subordinate(&middle, Runq::fair());
    bottom.add(stuck(&drops));
    drain(&top);
    middle.add(doomed(&drops));
    top.kill();
    assert_eq!((drops.count(), top.len(), middle.len()), (2, 0, 0));
    bottom.add(say(&log, "a"));
    assert_eq!(trace(&top, &log, []), "a");
}

#[test]
fn killing_a_subordinate_spares_its_superior_and_siblings() {
    let ((top, sub, log), drops) = (pair(), DropCounter::new());
    let sibling = Runq::subordinate(&top, Runq::fair());
    sibling.add(say(&log, "a"));
    sub.add(doomed(&drops));
    top.add(say(&log, "x"));
    sub.kill();
    assert_eq!((top.len(), trace(&top, &log, []).as_str()), (2, "a x"));
}

#[test]
fn what_a_thunk_returns_after_killing_the_superior_mid_turn_still_runs() {
    let ((top, sub, log), drops) = (pair(), DropCounter::new());
    let (same, next) = (top.clone(), chain(&log, "a b c"));
    sub.add(Strip::new(move || {
        same.kill();
        Some(next)
    }));
    sub.add(doomed(&drops));
    assert_eq!(trace(&top, &log, [doomed(&drops)]), "a b c");
    assert_eq!(drops.count(), 2);
}

#[test]
fn a_subordinates_ready_and_blocked_strips_outlive_its_last_clone() {
    let ((top, sub, log), gate) = (pair(), Gate::new());
    sub.add(Strip::from_future(log.after(gate.wait(), "woken")));
    sub.add(say(&log, "a"));
    drop(sub);
    assert_eq!(trace(&top, &log, []), "a");
    gate.open();
    assert_eq!(trace(&top, &log, []), "woken");
}

#[test]
fn a_panic_in_a_turn_loses_neither_the_turn_nor_a_strip() {
    let (top, sub, log) = pair();
    sub.add(act(|| panic!("boom")));
    sub.add(chain(&log, "a1 a2"));
    assert_eq!(catch_panic(|| top.step()).unwrap_err().message, "boom");
    assert_eq!((top.len(), trace(&top, &log, []).as_str()), (1, "a1 a2"));
}

#[test]
fn a_cycle_or_a_second_superior_panics_and_changes_nothing() {
    let ((top, sub, log), other) = (pair(), Runq::fair());
    let bottom = Runq::subordinate(&sub, Runq::fair());
    let own = assert_panics_here(|| Runq::subordinate(&top, top.clone()));
    let cycle = assert_panics_here(|| Runq::subordinate(&bottom, top.clone()));
    let second = assert_panics_here(|| Runq::subordinate(&other, sub.clone()));
    assert!(
        own.contains("cycle") && cycle.contains("cycle"),
        "{own}; {cycle}"
    );
    assert!(second.contains("superior"), "{second}");
    bottom.add(say(&log, "a"));
    assert_eq!((other.len(), trace(&top, &log, []).as_str()), (0, "a"));
}
