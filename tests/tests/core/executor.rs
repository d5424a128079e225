//! When each run method returns, and the order in which tasks run.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use futures::task::{LocalSpawnExt, SpawnExt};
use runq_exec::{Executor, Runq, Strip, block_on, spawn, yield_now};
use runq_exec_tests::{DropCounter, Gate, Log, WakerSlot, catch_panic, with_deadline, yield_times};

use crate::support::{act, chain, say};

#[test]
fn a_fair_executor_is_round_robin_and_an_exclusive_one_runs_a_task_through_its_yields() {
    with_deadline(|| {
        let (fair, exclusive) = ("a1 x b1 a2 y b2 a3", "a1 a2 a3 x y b1 b2");
        for (ex, expected) in [
            (Executor::fair(), fair),
            (Executor::builder().build(), fair),
            (Executor::exclusive(), exclusive),
            (Executor::builder().exclusive().build(), exclusive),
        ] {
            let log = Log::new();
            ex.spawn(log.yielder("a", 3));
            ex.runq().add(chain(&log, "x y"));
            ex.spawn(log.yielder("b", 2));
            assert_eq!((ex.runq().len(), log.take().as_str()), (3, ""));
            ex.run();
            assert_eq!(log.take(), expected);
        }
    });
}

#[test]
fn an_exclusive_task_keeps_the_processor_through_a_thousand_yields_and_loses_it_on_blocking() {
    with_deadline(|| {
        let (ex, log, gate) = (Executor::exclusive(), Log::new(), Gate::new());
        let (spin, wait) = (
            log.after(yield_times(1000), "spun"),
            log.after(gate.wait(), "woken"),
        );
        ex.spawn(async {
            spin.await;
            wait.await;
        });
        ex.spawn(log.after(async move { gate.open() }, "opened"));
        ex.spawn(log.yielder("c", 2));
        ex.run();
        assert_eq!(log.take(), "spun opened c1 c2 woken");
    });
}

#[test]
fn block_on_runs_its_future_first_and_then_queues_it_like_any_task() {
    with_deadline(|| {
        for (ex, expected) in [
            (Executor::fair(), "m1 a1 m2 a2 m3"),
            (Executor::exclusive(), "m1 m2 m3"),
        ] {
            let log = Log::new();
            ex.spawn(log.yielder("a", 4));
            ex.block_on(log.yielder("m", 3));
            assert_eq!(log.take(), expected);
            ex.run();
            assert!(log.take().ends_with("a3 a4"));
        }
    });
}

#[test]
fn block_on_may_borrow_and_polls_its_future_only_when_woken() {
    with_deadline(|| {
        let (ex, gate, mut words) = (Executor::fair(), Gate::new(), vec!["a"]);
        let opener = gate.clone();
        ex.spawn(async move {
            yield_times(200).await;
            opener.open();
        });
        let first = ex.block_on(async {
            gate.wait().await;
            words.push("b");
            &words[0]
        });
        assert_eq!((*first, gate.polls()), ("a", 2));
        assert_eq!(words, ["a", "b"]);
    });
}

#[test]
fn a_panic_in_block_ons_future_unwinds_and_leaves_the_executor_usable() {
    with_deadline(|| {
        let (ex, log) = (Executor::fair(), Log::new());
        ex.spawn(log.yielder("a", 2));
        let main = async {
            yield_now().await;
            panic!("main")
        };
        assert_eq!(
            catch_panic(|| ex.block_on(main)).unwrap_err().message,
            "main"
        );
        ex.run();
        assert_eq!(log.take(), "a1 a2");
    });
}

#[test]
fn block_ons_future_is_gone_for_good_once_a_thunks_panic_has_unwound_the_call() {
    with_deadline(|| {
        for ready in [false, true] {
            let (ex, gate, drops) = (Executor::fair(), Gate::new(), DropCounter::new());
            let waker = gate.clone();
            ex.runq().add(act(move || {
                if ready {
                    waker.waker().wake();
                }
                panic!("thunk");
            }));
            assert_eq!(
                catch_panic(|| ex.block_on(drops.track(gate.wait())))
                    .unwrap_err()
                    .message,
                "thunk"
            );
            gate.open();
            ex.run();
            assert_eq!((drops.count(), gate.polls()), (1, 1));
        }
    });
}

#[test]
fn the_free_block_on_can_spawn_futures_and_outputs_that_are_not_send() {
    with_deadline(|| {
        let shared = Rc::new(7);
        let moved = shared.clone();
        let output = block_on(async { spawn(async { spawn(async { moved }).await }).await });
        assert!(Rc::ptr_eq(&output.unwrap().unwrap(), &shared));
    });
}

#[test]
fn run_waits_for_blocked_strips_at_any_depth() {
    with_deadline(|| {
        let (ex, log, gate) = (Executor::fair(), Log::new(), Gate::new());
        ex.run();
        let sub = Runq::subordinate(&ex.runq(), Runq::fair());
        sub.add(Strip::sequence([
            Strip::from_future(gate.wait()),
            say(&log, "end"),
        ]));
        std::thread::spawn(move || gate.open_once_polled());
        ex.run();
        assert_eq!(log.take(), "end");
    });
}

#[test]
fn run_does_not_wait_for_strips_of_other_queues_on_its_thread() {
    with_deadline(|| {
        let (ex, other, bare, log) = (Executor::fair(), Executor::fair(), Runq::fair(), Log::new());
        other.spawn(pending::<()>());
        other.run_until_stalled();
        other.spawn(log.yielder("other", 1));
        bare.add(Strip::from_future(pending()));
        bare.step();
        ex.spawn(log.yielder("own", 1));
        ex.run();
        assert_eq!(log.take(), "own1");
    });
}

#[test]
fn run_until_stalled_returns_with_tasks_blocked_and_resumes_them_later() {
    with_deadline(|| {
        let (ex, gate) = (Executor::fair(), Gate::new());
        let task = ex.spawn(gate.wait());
        ex.run_until_stalled();
        ex.run_until_stalled();
        assert_eq!((task.is_finished(), gate.polls()), (false, 1));
        gate.open();
        ex.run_until_stalled();
        assert_eq!((task.is_finished(), gate.polls()), (true, 2));
    });
}

#[test]
fn step_runs_one_poll_or_thunk_at_any_depth_and_keeps_the_turns_order() {
    let (ex, log) = (Executor::fair(), Log::new());
    let sub = Runq::subordinate(&ex.runq(), Runq::fair());
    sub.add(Strip::from_future(log.yielder("a", 2)));
    sub.add(Strip::sequence([say(&log, "b1"), say(&log, "b2")]));
    ex.spawn(log.yielder("x", 2));
    for expected in ["a1", "b1", "x1", "a2", "b2", "x2"] {
        assert!(ex.step());
        assert_eq!(log.take(), expected);
    }
    assert!(!ex.step());
}

#[test]
fn the_executors_runq_can_be_stepped_by_hand() {
    let (ex, log) = (Executor::fair(), Log::new());
    let task = ex.spawn(log.yielder("a", 2));
    assert_eq!(crate::support::drain(&ex.runq()), 2);
    assert_eq!((log.take().as_str(), task.is_finished()), ("a1 a2", true));
}

#[test]
fn kill_on_the_root_cancels_tasks_and_spares_block_ons_future() {
    with_deadline(|| {
        for from_a_task in [false, true] {
            let (ex, drops) = (Executor::fair(), DropCounter::new());
            let (root, victim) = (ex.runq(), ex.spawn(drops.track(pending::<()>())));
            let outcome = ex.block_on(async {
                if from_a_task {
                    spawn(async move { root.kill() });
                } else {
                    root.kill();
                    yield_now().await;
                }
                victim.await
            });
            assert!(outcome.unwrap_err().is_cancelled());
            assert_eq!(drops.count(), 1);
        }
    });
}

#[test]
fn kill_on_the_root_spares_block_ons_future_while_it_is_queued() {
    with_deadline(|| {
        let (ex, log) = (Executor::fair(), Log::new());
        let root = ex.runq();
        ex.runq().add(act(move || root.kill()));
        ex.spawn(log.yielder("a", 1));
        ex.block_on(log.yielder("m", 3));
        assert_eq!(log.take(), "m1 m2 m3");
    });
}

#[test]
fn spawn_goes_to_the_executor_entered_last() {
    let (outer, inner) = (Executor::fair(), Executor::fair());
    let _outer = outer.enter();
    {
        let _inner = inner.enter();
        spawn(async {});
    }
    spawn(async {});
    spawn(async {});
    assert_eq!((outer.runq().len(), inner.runq().len()), (2, 1));
}

#[test]
fn spawn_in_a_task_goes_to_the_running_executor_even_if_another_is_entered() {
    with_deadline(|| {
        let (entered, running) = (Executor::fair(), Executor::fair());
        let _guard = entered.enter();
        assert_eq!(
            running
                .block_on(async { spawn(async { 7 }).await })
                .unwrap(),
            7
        );
        spawn(async {});
        assert_eq!((entered.runq().len(), running.runq().len()), (1, 0));
    });
}

#[test]
fn every_way_to_spawn_adds_to_the_one_queue_in_order() {
    with_deadline(|| {
        let (ex, log) = (Executor::fair(), Log::new());
        let spawner = ex.spawner();
        SpawnExt::spawn(&ex, log.yielder("a", 1)).unwrap();
        LocalSpawnExt::spawn_local(&ex, log.yielder("b", 1)).unwrap();
        SpawnExt::spawn(&spawner, log.yielder("c", 1)).unwrap();
        LocalSpawnExt::spawn_local(&spawner.clone(), log.yielder("d", 1)).unwrap();
        spawner.spawn(log.yielder("e", 1));
        ex.spawn(log.yielder("f", 1));
        SpawnExt::spawn(&ex.handle(), log.yielder("g", 1)).unwrap();
        ex.run();
        assert_eq!(log.take(), "a1 b1 c1 d1 e1 f1 g1");
    });
}

#[test]
fn large_and_highly_aligned_futures_keep_their_place_in_memory() {
    #[repr(align(256))]
    struct Aligned([u8; 10_000]);

    with_deadline(|| {
        let ex = Executor::fair();
        let task = ex.spawn(async {
            let value = Aligned([7; 10_000]);
            let address = std::ptr::from_ref(&value).addr();
            (0..1000).for_each(|_| drop(spawn(yield_now())));
            yield_now().await;
            assert_eq!(
                (std::ptr::from_ref(&value).addr(), address % 256),
                (address, 0)
            );
            value
        });
        assert_eq!(ex.block_on(task).unwrap().0, [7; 10_000]);
    });
}

#[test]
fn one_run_until_stalled_finishes_a_parent_its_child_and_a_yielding_task() {
    with_deadline(|| {
        let ex = Executor::fair();
        let parent = ex.spawn(async { spawn(async { 7 }).await.unwrap() });
        let yielder = ex.spawn(yield_times(5));
        ex.run_until_stalled();
        assert!(parent.is_finished() && yielder.is_finished());
        assert_eq!(ex.block_on(parent).unwrap(), 7);
    });
}

#[test]
fn a_task_that_wakes_itself_and_parks_the_thread_is_polled_again() {
    with_deadline(|| {
        let parker = || {
            let mut polls = 0;
            poll_fn(move |cx| {
                polls += 1;
                if polls == 2 {
                    return Poll::Ready(polls);
                }
                cx.waker().wake_by_ref();
                std::thread::park_timeout(Duration::ZERO);
                Poll::Pending
            })
        };
        assert_eq!(block_on(parker()), 2);
        assert_eq!(block_on(async { spawn(parker()).await }).unwrap(), 2);
    });
}

#[test]
fn every_ready_task_runs_before_the_executor_sleeps() {
    with_deadline(|| {
        for count in [65, 640] {
            let (ex, ran, all_ran) = (Executor::fair(), Rc::new(Cell::new(0)), Gate::new());
            for _ in 0..count {
                let (ran, all_ran) = (ran.clone(), all_ran.clone());
                ex.spawn(async move {
                    ran.set(ran.get() + 1);
                    if ran.get() == count {
                        all_ran.open();
                    }
                });
            }
            // Nothing would end a sleep.
            ex.block_on(all_ran.wait());
            assert_eq!(ran.get(), count);
        }
    });
}

#[test]
fn yield_now_completes_under_another_crates_block_on_inside_a_task() {
    with_deadline(|| {
        let (ex, log) = (Executor::fair(), Log::new());
        let nested = async { futures::executor::block_on(yield_now()) };
        ex.spawn(log.after(nested, "a"));
        ex.spawn(log.yielder("b", 1));
        ex.run();
        assert_eq!(log.take(), "a b1");
    });
}

#[test]
fn a_task_that_yields_for_a_flag_lets_the_setter_run_before_its_next_poll() {
    with_deadline(|| {
        let (ex, flag) = (Executor::fair(), Rc::new(Cell::new(false)));
        let seen = flag.clone();
        let spinner = ex.spawn(async move {
            let mut yields = 0;
            while !seen.get() {
                yield_now().await;
                yields += 1;
            }
            yields
        });
        ex.spawn(async move { flag.set(true) });
        assert_eq!(ex.block_on(spinner).unwrap(), 1);
    });
}

#[test]
fn a_third_task_runs_every_round_beside_two_that_wake_each_other_for_ever() {
    let (ex, log, [a, b]) = (
        Executor::fair(),
        Log::new(),
        [WakerSlot::new(), WakerSlot::new()],
    );
    for (own, other) in [(a.clone(), b.clone()), (b, a)] {
        let log = log.clone();
        ex.spawn(poll_fn(move |cx| {
            log.push("pair");
            own.set(cx.waker());
            other.take().into_iter().for_each(std::task::Waker::wake);
            Poll::<()>::Pending
        }));
    }
    ex.spawn(log.yielder("third", 1000));
    assert!(ex.step());
    log.take();
    for round in 1..=500 {
        assert!(ex.step() && ex.step());
        assert_eq!(log.take(), format!("pair third{round}"));
    }
}
