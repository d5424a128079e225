//! Long inputs run and drop on a small stack; deep ones stop at the stated limits.

use std::cell::Cell;
use std::future::IntoFuture;
use std::rc::Rc;

use runq_exec::{Executor, Runq, Strip};
use runq_exec_tests::{catch_panic, with_deadline, with_small_stack};

use crate::support::{act, drain};

const MILLION: usize = 1_000_000;

type Count = Rc<Cell<usize>>;
type Combine = fn(Vec<Strip>) -> Strip;

const COMBINATIONS: [Combine; 3] = [Strip::list, Strip::sequence, Strip::fair_subtask];

fn increment(count: &Count) -> Strip {
    let count = count.clone();
    act(move || count.set(count.get() + 1))
}

fn increments(count: &Count) -> Vec<Strip> {
    (0..MILLION).map(|_| increment(count)).collect()
}

/// Counts to a million, passing each next round through `wrap`.
fn count_up(count: Count, wrap: fn(Strip) -> Strip) -> Strip {
    Strip::new(move || {
        count.set(count.get() + 1);
        (count.get() < MILLION).then(|| wrap(count_up(count, wrap)))
    })
}

/// A million thunks, each of which owns the next.
fn owning_chain(count: &Count) -> Strip {
    (1..MILLION).fold(increment(count), |next, _| Strip::new(move || Some(next)))
}

fn run(strip: Strip) -> usize {
    let q = Runq::fair();
    q.add(strip);
    drain(&q)
}

fn assert_loops_a_million_times(wrap: fn(Strip) -> Strip) {
    with_small_stack(move || {
        let count = Count::default();
        run(count_up(count.clone(), wrap));
        assert_eq!(count.get(), MILLION);
    });
}

#[test]
fn a_million_continuations_run() {
    assert_loops_a_million_times(|next| next);
}

#[test]
fn a_loop_through_a_sequences_last_member_runs_a_million_times() {
    assert_loops_a_million_times(|next| Strip::sequence([act(|| ()), next]));
}

#[test]
fn a_loop_through_a_list_runs_a_million_times() {
    assert_loops_a_million_times(|next| Strip::list([act(|| ()), next]));
}

#[test]
fn a_loop_through_after_runs_a_million_times() {
    assert_loops_a_million_times(|next| Strip::after(async {}, |()| Some(next)));
}

#[test]
fn an_awaited_loop_of_sequences_runs_a_million_times() {
    with_small_stack(|| {
        let count = Count::default();
        runq_exec::block_on(count_up(count.clone(), |next| Strip::sequence([next])).into_future());
        assert_eq!(count.get(), MILLION);
    });
}

#[test]
fn a_million_members_run() {
    for combine in COMBINATIONS {
        with_small_stack(move || {
            let count = Count::default();
            assert_eq!(
                (run(combine(increments(&count))), count.get()),
                (MILLION, MILLION)
            );
        });
    }
}

#[test]
fn a_million_members_drop_part_way_through() {
    for combine in COMBINATIONS {
        with_small_stack(move || {
            let (q, count) = (Runq::fair(), Count::default());
            q.add(combine(increments(&count)));
            q.step();
            drop(q);
            assert_eq!((count.get(), Rc::strong_count(&count)), (1, 1));
        });
    }
}

#[test]
fn a_million_queued_strips_run_in_one_turn_or_are_killed() {
    with_small_stack(|| {
        let (top, count) = (Runq::fair(), Count::default());
        let sub = Runq::subordinate(&top, Runq::fair());
        sub.control("add!", increments(&count)).unwrap();
        assert_eq!((drain(&top), count.get()), (1, MILLION));
        sub.control("add!", increments(&count)).unwrap();
        top.kill();
        assert_eq!((count.get(), Rc::strong_count(&count)), (MILLION, 1));
    });
}

#[test]
fn a_million_continuations_that_own_each_other_run_or_drop() {
    with_small_stack(|| {
        let count = Count::default();
        assert_eq!(run(owning_chain(&count)), MILLION);
        drop(owning_chain(&count));
        assert_eq!((count.get(), Rc::strong_count(&count)), (1, 1));
    });
}

#[test]
fn a_million_sequences_each_the_last_member_of_the_next_run_or_drop() {
    with_small_stack(|| {
        let count = Count::default();
        let build = || {
            (1..MILLION).fold(increment(&count), |rest, _| {
                Strip::sequence([increment(&count), rest])
            })
        };
        assert_eq!(run(build()), MILLION);
        drop(build());
        assert_eq!((count.get(), Rc::strong_count(&count)), (MILLION, 1));
    });
}

#[test]
fn a_million_tasks_each_awaiting_the_last_finish_or_drop() {
    for finish in [true, false] {
        with_small_stack(move || {
            let (ex, (start, started)) = (Executor::fair(), futures::channel::oneshot::channel());
            let first = ex.spawn(async { started.await.unwrap() });
            let last = (1..MILLION).fold(first, |previous, _| {
                ex.spawn(async { previous.await.unwrap() + 1 })
            });
            ex.run_until_stalled();
            if finish {
                start.send(1_usize).unwrap();
                assert_eq!(ex.block_on(last).unwrap(), MILLION);
            } else {
                drop(ex);
                assert!(runq_exec::block_on(last).unwrap_err().is_cancelled());
            }
        });
    }
}

/// `depth` combinations, each the first member of the next.
fn nest(combine: Combine, depth: usize, count: &Count) -> Strip {
    (0..depth).fold(increment(count), |inner, _| {
        combine(vec![inner, increment(count)])
    })
}

#[test]
fn nesting_up_to_the_limit_runs() {
    for combine in COMBINATIONS {
        with_deadline(move || {
            let count = Count::default();
            run(nest(combine, Strip::MAX_NESTING, &count));
            assert_eq!(count.get(), Strip::MAX_NESTING + 1);
        });
    }
}

#[test]
fn nesting_far_past_the_limit_runs_or_panics_naming_the_limit_and_leaks_nothing() {
    for combine in COMBINATIONS {
        with_deadline(move || {
            let count = Count::default();
            match catch_panic(|| run(nest(combine, 100_000, &count))) {
                Ok(_) => assert_eq!(count.get(), 100_001),
                Err(panic) => assert!(
                    names_limit(&panic.message, "MAX_NESTING", Strip::MAX_NESTING),
                    "{panic:?}"
                ),
            }
            assert_eq!(Rc::strong_count(&count), 1);
        });
    }
}

#[test]
fn nesting_that_grows_as_it_runs_panics_naming_the_limit() {
    with_deadline(|| {
        let wrap = |next| Strip::fair_subtask([next, Strip::from_future(std::future::pending())]);
        let count = Count::default();
        let panic = catch_panic(|| run(count_up(count.clone(), wrap))).unwrap_err();
        assert!(
            names_limit(&panic.message, "MAX_NESTING", Strip::MAX_NESTING),
            "{panic:?}"
        );
        // One thunk ran outside any subtask, and one at each level allowed.
        assert_eq!(count.get(), 1 + Strip::MAX_NESTING);
    });
}

#[test]
fn subordinates_work_to_the_limit_and_then_panic_naming_it() {
    with_deadline(|| {
        let (mut queues, count) = (vec![Runq::fair()], Count::default());
        let panic = catch_panic(|| {
            for above in 0..=Runq::MAX_DEPTH {
                queues.push(Runq::subordinate(&queues[above], Runq::fair()));
            }
        })
        .unwrap_err();
        assert!(
            names_limit(&panic.message, "MAX_DEPTH", Runq::MAX_DEPTH),
            "{panic:?}"
        );
        assert!(queues.len() >= Runq::MAX_DEPTH);
        queues.last().unwrap().add(increment(&count));
        assert_eq!((drain(&queues[0]), count.get()), (1, 1));
    });
}

#[test]
fn a_tree_built_from_the_bottom_up_meets_the_same_limit() {
    with_deadline(|| {
        let mut queues = vec![Runq::fair()];
        let panic = catch_panic(|| {
            for below in 0..=Runq::MAX_DEPTH {
                queues.push(Runq::fair());
                let _ = Runq::subordinate(&queues[below + 1], queues[below].clone());
            }
        })
        .unwrap_err();
        assert!(
            names_limit(&panic.message, "MAX_DEPTH", Runq::MAX_DEPTH),
            "{panic:?}"
        );
    });
}

fn names_limit(message: &str, name: &str, value: usize) -> bool {
    message.contains(name) || message.contains(&value.to_string())
}

#[test]
fn a_sequence_loop_through_a_list_runs_in_constant_depth() {
    fn round(count: Count) -> Strip {
        let again = Strip::new({
            let count = count.clone();
            move || (count.get() < 10_000).then(|| Strip::list([increment(&count), round(count)]))
        });
        Strip::sequence([increment(&count), again])
    }
    let (count, queue) = (Count::default(), Runq::fair());
    queue.add(round(count.clone()));
    drain(&queue);
    assert_eq!(count.get(), 10_001);
}
