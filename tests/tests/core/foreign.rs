//! Wakes, spawns, joins and aborts from other threads.

use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::sync::{Barrier, mpsc};
use std::task::{Poll, Waker};
use std::thread;

use futures::{FutureExt, SinkExt, StreamExt};
use runq_exec::tag::Tags;
use runq_exec::{Executor, Handle, JoinError, JoinHandle, Runq, Strip, block_on, yield_now};
use runq_exec_tests::{
    DropCounter, Gate, Log, OnDrop, WakerSlot, on_another_thread, with_deadline,
};

use crate::support::{act, drain};

const _: () = {
    const fn shareable<T: Send + Sync + 'static>() {}
    const fn error<T: std::error::Error>() {}
    shareable::<Handle>();
    shareable::<JoinHandle<std::cell::Cell<u8>>>();
    shareable::<JoinError>();
    shareable::<Tags<String>>();
    error::<JoinError>();
};

/// A blocked task that is not `Send`.
fn local_task(ex: &Executor, gate: &Gate, drops: &DropCounter) -> JoinHandle<()> {
    let (local, wait) = (Rc::new(drops.token()), gate.wait());
    let handle = ex.spawn(async move {
        wait.await;
        drop(local);
    });
    ex.run_until_stalled();
    handle
}

#[test]
fn ten_thousand_round_trips_with_another_thread_lose_no_wake() {
    with_deadline(|| {
        let (mut to_echo, mut requests) = futures::channel::mpsc::channel(0);
        let (mut to_main, mut replies) = futures::channel::mpsc::channel(0);
        let echo = thread::spawn(move || {
            block_on(async {
                while let Some(n) = requests.next().await {
                    to_main.send(n).await.unwrap();
                }
            })
        });
        block_on(async move {
            for n in 0..10_000 {
                to_echo.send(n).await.unwrap();
                assert_eq!(replies.next().await, Some(n));
            }
        });
        echo.join().unwrap();
    });
}

#[cfg(target_os = "linux")]
#[test]
fn the_thread_sleeps_while_nothing_is_ready() {
    with_deadline(|| {
        let stat = std::fs::canonicalize("/proc/thread-self/stat").unwrap();
        let is_asleep = || {
            std::fs::read_to_string(&stat)
                .unwrap()
                .rsplit(')')
                .next()
                .unwrap()
                .starts_with(" S")
        };
        // A second sleep shows that the first wake was used up.
        let gates = [Gate::new(), Gate::new()];
        thread::scope(|scope| {
            scope.spawn(|| {
                for gate in &gates {
                    while gate.polls() == 0 || !is_asleep() {
                        thread::yield_now();
                    }
                    gate.open();
                }
            });
            block_on(async {
                for gate in &gates {
                    gate.wait().await;
                }
            });
        });
        assert_eq!(gates.map(|gate| gate.polls()), [2, 2]);
    });
}

#[test]
fn a_foreign_wake_is_not_lost_to_a_task_that_parks_the_thread() {
    with_deadline(|| {
        let gate = Gate::new();
        block_on(futures::future::join(gate.wait(), async {
            on_another_thread(|| gate.open());
            thread::park_timeout(std::time::Duration::ZERO);
        }));
        assert_eq!(gate.polls(), 2);
    });
}

#[test]
fn foreign_wakes_queue_each_task_once_in_wake_order() {
    let (ex, log, gates) = (Executor::fair(), Log::new(), [(); 3].map(|()| Gate::new()));
    for (gate, name) in gates.iter().zip(["a", "b", "c"]) {
        ex.spawn(log.after(gate.wait(), name));
    }
    ex.run_until_stalled();
    on_another_thread(|| {
        [2, 0, 2, 1, 0]
            .into_iter()
            .for_each(|n| gates[n].waker().wake());
        gates.iter().for_each(Gate::open);
    });
    assert_eq!(ex.runq().len(), 3);
    ex.run_until_stalled();
    assert_eq!(log.take(), "c a b");
}

#[test]
fn a_busy_executor_sees_a_foreign_wake_within_64_polls_at_any_depth() {
    with_deadline(|| {
        for nested in [false, true] {
            let (ex, gate) = (Executor::fair(), Gate::new());
            let q = if nested {
                Runq::subordinate(&ex.runq(), Runq::fair())
            } else {
                ex.runq()
            };
            let (log, opener) = (Log::new(), gate.clone());
            let inner = log.clone();
            q.add(Strip::from_future(gate.wait()));
            q.add(Strip::from_future(async move {
                on_another_thread(|| opener.open());
                // One more poll, since the woken task joins the back of the queue.
                runq_exec_tests::yield_times(64 + 1).await;
                inner.push(opener.polls());
            }));
            ex.run();
            assert_eq!(log.take(), "2");
        }
    });
}

#[test]
fn a_wake_while_the_executor_is_being_dropped_is_harmless() {
    with_deadline(|| {
        let (drops, start) = (DropCounter::new(), Barrier::new(2));
        let (send, wakers) = mpsc::channel::<Waker>();
        thread::scope(|scope| {
            scope.spawn(|| {
                for waker in wakers {
                    start.wait();
                    (0..50).for_each(|_| waker.wake_by_ref());
                }
            });
            for _ in 0..300 {
                let (ex, gate) = (Executor::fair(), Gate::new());
                local_task(&ex, &gate, &drops);
                send.send(gate.waker()).unwrap();
                start.wait();
                drop(ex);
                assert_eq!(gate.polls(), 1);
            }
            drop(send);
        });
        assert_eq!(drops.threads(), [thread::current().id(); 300]);
    });
}

#[test]
fn a_finished_tasks_waker_does_nothing_on_any_thread() {
    with_deadline(|| {
        let (ex, slot, gate) = (Executor::fair(), WakerSlot::new(), Gate::new());
        let keep = slot.clone();
        ex.spawn(poll_fn(move |cx| {
            keep.set(cx.waker());
            Poll::Ready(())
        }));
        ex.run();
        ex.spawn(gate.wait());
        ex.run_until_stalled();
        slot.get().wake();
        on_another_thread(|| slot.get().wake());
        assert_eq!((ex.step(), gate.polls()), (false, 1));
    });
}

#[test]
fn a_waker_from_a_thread_that_has_ended_does_nothing_to_a_later_thread() {
    with_deadline(|| {
        let block_one = |q: &Runq, gate: &Gate| {
            q.add(Strip::from_future(gate.wait()));
            drain(q);
            gate.waker()
        };
        let stale = on_another_thread(|| block_one(&Runq::fair(), &Gate::new()));
        on_another_thread(|| {
            let (q, gate) = (Runq::fair(), Gate::new());
            block_one(&q, &gate);
            stale.wake_by_ref();
            on_another_thread(|| stale.wake());
            assert_eq!((drain(&q), gate.polls()), (0, 1));
        });
    });
}

#[test]
fn wakers_work_in_thread_local_destructors() {
    type Destructor = OnDrop<Box<dyn FnOnce()>>;
    thread_local! {
        static EARLY: RefCell<Option<Destructor>> = const { RefCell::new(None) };
        static LATE: RefCell<Option<Destructor>> = const { RefCell::new(None) };
    }

    with_deadline(|| {
        let (ex, gates) = (Executor::fair(), [Gate::new(), Gate::new()]);
        let tasks = gates.each_ref().map(|gate| ex.spawn(gate.wait()));
        ex.run_until_stalled();
        on_another_thread(|| {
            let own = Gate::new();
            let wake_both = |gate: &Gate| {
                let (own, gate) = (own.clone(), gate.clone());
                Some(Destructor::new(Box::new(move || {
                    own.waker().wake();
                    gate.open();
                })))
            };
            // One on each side of the library's own thread-locals, whatever the order of destruction.
            EARLY.set(wake_both(&gates[0]));
            local_task(&Executor::fair(), &own, &DropCounter::new());
            LATE.set(wake_both(&gates[1]));
        });
        ex.run_until_stalled();
        assert!(tasks.iter().all(JoinHandle::is_finished));
    });
}

#[test]
fn a_local_task_aborted_on_another_thread_is_dropped_on_its_own() {
    with_deadline(|| {
        let (ex, gate, drops) = (Executor::fair(), Gate::new(), DropCounter::new());
        let task = local_task(&ex, &gate, &drops);
        on_another_thread(|| task.abort());
        assert_eq!(drops.count(), 0);
        assert!(ex.block_on(task).unwrap_err().is_cancelled());
        assert_eq!(
            (drops.threads(), gate.polls()),
            (vec![thread::current().id()], 1)
        );
    });
}

#[test]
fn a_queued_task_aborted_on_another_thread_is_never_polled() {
    with_deadline(|| {
        let (ex, gate) = (Executor::fair(), Gate::new());
        let (give, take) = mpsc::channel::<JoinHandle<()>>();
        ex.runq().add(act(move || {
            on_another_thread(move || take.recv().unwrap().abort())
        }));
        give.send(ex.spawn(gate.wait())).unwrap();
        ex.run();
        assert_eq!(gate.polls(), 0);
    });
}

#[test]
fn a_local_task_whose_handle_and_last_waker_are_dropped_elsewhere_is_dropped_on_its_own_thread() {
    with_deadline(|| {
        for executor_goes_first in [false, true] {
            let (ex, slot, drops) = (Executor::fair(), WakerSlot::new(), DropCounter::new());
            let (local, keep) = (Rc::new(drops.token()), slot.clone());
            let task = ex.spawn(poll_fn(move |cx| {
                let _owned = &local;
                keep.set(cx.waker());
                Poll::<()>::Pending
            }));
            ex.run_until_stalled();
            let ex = (!executor_goes_first).then_some(ex);
            on_another_thread(|| drop((task, slot.take())));
            drop(ex);
            assert_eq!(drops.threads(), [thread::current().id()]);
        }
    });
}

#[test]
fn a_handle_dropped_on_another_thread_as_the_task_ends_drops_the_output_once() {
    with_deadline(|| {
        let (ex, drops, start) = (Executor::fair(), DropCounter::new(), Barrier::new(2));
        let (send, handles) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| {
                for handle in handles {
                    start.wait();
                    drop(handle);
                }
            });
            for _ in 0..300 {
                send.send(ex.spawn(std::future::ready(drops.token())))
                    .unwrap();
                start.wait();
                ex.run();
            }
            drop(send);
        });
        assert_eq!(drops.count(), 300);
    });
}

#[test]
fn a_handle_spawns_from_other_threads_which_await_the_outputs() {
    with_deadline(|| {
        let (ex, done) = (Executor::fair(), Gate::new());
        let (handle, home) = (ex.handle(), thread::current().id());
        let client = || {
            for n in 0..500 {
                let task = handle.spawn(yield_now().map(move |()| (n, thread::current().id())));
                assert_eq!(futures::executor::block_on(task).unwrap(), (n, home));
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                let _finish = OnDrop::new(|| done.open());
                thread::scope(|clients| (0..3).for_each(|_| drop(clients.spawn(client))));
            });
            ex.block_on(done.wait());
        });
    });
}

#[test]
fn the_current_handle_spawns_on_the_running_executor() {
    with_deadline(|| {
        let output = block_on(async {
            let handle = Handle::current();
            on_another_thread(|| handle.spawn(async { thread::current().id() })).await
        });
        assert_eq!(output.unwrap(), thread::current().id());
    });
}

#[test]
fn a_foreign_spawn_can_panic_or_be_aborted_before_it_arrives() {
    with_deadline(|| {
        let (ex, gate) = (Executor::fair(), Gate::new());
        let handle = ex.handle();
        let (aborted, panicked) = on_another_thread(|| {
            let aborted = handle.spawn(gate.wait());
            aborted.abort();
            (aborted, handle.spawn(async { panic!("boom") }))
        });
        ex.run();
        assert!(aborted.now_or_never().unwrap().unwrap_err().is_cancelled());
        assert!(panicked.now_or_never().unwrap().unwrap_err().is_panic());
        assert_eq!(gate.polls(), 0);
    });
}

#[test]
fn a_foreign_spawn_that_arrived_blocked_can_be_aborted() {
    with_deadline(|| {
        let ex = Executor::fair();
        let handle = ex.handle();
        let task = on_another_thread(|| handle.spawn(pending::<()>()));
        ex.run_until_stalled();
        on_another_thread(|| task.abort());
        assert!(ex.block_on(task).unwrap_err().is_cancelled());
    });
}

#[test]
fn spawns_that_race_with_shutdown_are_all_cancelled_and_dropped_once() {
    with_deadline(|| {
        for _ in 0..100 {
            let (ex, drops, start) = (Executor::fair(), DropCounter::new(), Barrier::new(2));
            let handle = ex.handle();
            let tasks = thread::scope(|scope| {
                let client = scope.spawn(|| {
                    start.wait();
                    [(); 20].map(|()| handle.spawn(drops.track(pending::<()>())))
                });
                start.wait();
                ex.step();
                drop(ex);
                client.join().unwrap()
            });
            assert_eq!(drops.count(), 20);
            for task in tasks {
                assert!(task.now_or_never().unwrap().unwrap_err().is_cancelled());
            }
        }
    });
}

#[test]
fn the_root_queue_counts_and_kills_a_task_spawned_from_another_thread() {
    let executor = runq_exec::Executor::fair();
    let spawn_elsewhere = || {
        let handle = executor.handle();
        runq_exec_tests::on_another_thread(move || handle.spawn(async {}))
    };
    spawn_elsewhere();
    assert_eq!(executor.runq().len(), 1);
    let task = spawn_elsewhere();
    executor.runq().kill();
    assert!(executor.block_on(task).unwrap_err().is_cancelled());
}

#[test]
fn foreign_wakes_keep_their_order_inside_and_outside_a_sequence() {
    use runq_exec::{Runq, Strip};

    let (queue, order) = (Runq::fair(), std::sync::mpsc::channel());
    let blocked = |name: &'static str| {
        let (sender, receiver) = futures::channel::oneshot::channel::<()>();
        let order = order.0.clone();
        let strip = Strip::after(receiver, move |_| order.send(name).map(|()| None).unwrap());
        (sender, strip)
    };
    let ((wake_member, member), (wake_plain, plain)) = (blocked("member"), blocked("plain"));
    queue.add(Strip::sequence([member]));
    queue.add(plain);
    while queue.step() {}
    runq_exec_tests::on_another_thread(move || drop((wake_member, wake_plain)));
    while queue.step() {}
    assert_eq!(Vec::from_iter(order.1.try_iter()), ["member", "plain"]);
}
