//! How often the executor allocates, and what it gives back.

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use futures::channel::oneshot;
use runq_exec::tag::Tags;
use runq_exec::{Executor, JoinHandle, Runq, Strip, spawn, yield_now};
use runq_exec_tests::{CountingAllocator, DropCounter, Gate, HeapUse, with_deadline};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Measures the second run of `work`: the first grows the thread's tables and queues.
fn once_warm(mut work: impl FnMut()) -> HeapUse {
    work();
    HeapUse::of(work)
}

/// Blocks `count` tasks that count their later polls in `polls`, and returns their wakers.
fn spawn_blocked(ex: &Executor, count: usize, polls: &Rc<Cell<usize>>) -> Vec<Waker> {
    let wakers = Rc::new(RefCell::new(Vec::new()));
    for _ in 0..count {
        let (mut wakers, polls) = (Some(wakers.clone()), polls.clone());
        ex.spawn(poll_fn(move |cx| {
            match wakers.take() {
                Some(wakers) => wakers.borrow_mut().push(cx.waker().clone()),
                None => polls.set(polls.get() + 1),
            }
            Poll::<()>::Pending
        }));
    }
    ex.run_until_stalled();
    wakers.take()
}

#[test]
fn spawning_and_joining_allocates_at_most_once_a_task() {
    with_deadline(|| {
        const TASKS: usize = 1000;
        let ex = Executor::fair();
        let mut handles = Vec::with_capacity(TASKS);
        let heap = once_warm(|| {
            handles.extend((0..TASKS).map(|n| ex.spawn(async move { n })));
            ex.run();
            for (n, handle) in handles.drain(..).enumerate() {
                assert_eq!(
                    futures::FutureExt::now_or_never(handle).unwrap().unwrap(),
                    n
                );
            }
        });
        assert!(heap.allocations <= TASKS, "{heap:?}");
    });
}

#[test]
fn a_task_that_spawns_and_awaits_children_allocates_at_most_once_a_child() {
    with_deadline(|| {
        const CHILDREN: usize = 1000;
        let ex = Executor::fair();
        let heap = once_warm(|| {
            ex.spawn(async {
                for n in 0..CHILDREN {
                    assert_eq!(runq_exec::spawn(async move { n }).await.unwrap(), n);
                }
            });
            ex.run();
        });
        assert!(heap.allocations <= CHILDREN + 1, "{heap:?}");
    });
}

#[test]
fn a_yield_does_not_allocate() {
    with_deadline(|| {
        for ex in [Executor::fair(), Executor::exclusive()] {
            let yields = Rc::new(Cell::new(0));
            for _ in 0..100 {
                let yields = yields.clone();
                ex.spawn(async move {
                    loop {
                        yields.set(yields.get() + 1);
                        yield_now().await;
                    }
                });
            }
            let heap = once_warm(|| (0..10_000).for_each(|_| assert!(ex.step())));
            assert_eq!((yields.get(), heap.allocations), (20_000, 0));
        }
    });
}

#[test]
fn cloning_and_waking_a_waker_does_not_allocate() {
    with_deadline(|| {
        let (ex, polls) = (Executor::fair(), Rc::default());
        let wakers = spawn_blocked(&ex, 1000, &polls);
        let heap = once_warm(|| {
            for _ in 0..10 {
                wakers.iter().cloned().for_each(Waker::wake);
                ex.run_until_stalled();
            }
        });
        assert_eq!((polls.get(), heap.allocations), (20_000, 0));
    });
}

#[test]
fn repeated_wakes_from_another_thread_do_not_pile_up() {
    with_deadline(|| {
        let (ex, polls) = (Executor::fair(), Rc::default());
        let wakers = spawn_blocked(&ex, 1, &polls);
        let heap = runq_exec_tests::on_another_thread(|| {
            HeapUse::of(|| (0..100_000).for_each(|_| wakers[0].wake_by_ref()))
        });
        ex.run_until_stalled();
        assert_eq!(polls.get(), 1);
        assert!(heap.peak_bytes < 64 * 1024, "{heap:?}");
    });
}

#[test]
fn tasks_that_await_each_other_leave_no_bytes_once_the_executor_is_dropped() {
    with_deadline(|| {
        let heap = once_warm(|| {
            let (ex, drops) = (Executor::fair(), DropCounter::new());
            let await_handle = || {
                let (give, take) = oneshot::channel::<JoinHandle<()>>();
                (
                    give,
                    ex.spawn(drops.track(async { drop(take.await.unwrap().await) })),
                )
            };
            let ((give_a, a), (give_b, b)) = (await_handle(), await_handle());
            assert!(give_a.send(b).is_ok() && give_b.send(a).is_ok());
            ex.run_until_stalled();
            assert_eq!(drops.count(), 0);
            drop(ex);
            assert_eq!(drops.count(), 2);
        });
        assert_eq!(heap.live_bytes, 0);
    });
}

#[test]
fn a_million_finished_tasks_give_back_over_99_percent_of_their_memory() {
    with_deadline(|| {
        const TASKS: usize = 1_000_000;
        let (ex, finished) = (Executor::fair(), Rc::new(Cell::new(0)));
        let heap = HeapUse::of(|| {
            for _ in 0..TASKS {
                let finished = finished.clone();
                ex.spawn(async move {
                    yield_now().await;
                    finished.set(finished.get() + 1);
                });
            }
            ex.run();
        });
        assert_eq!(finished.get(), TASKS);
        assert!(heap.live_bytes < heap.peak_bytes / 100, "{heap:?}");
    });
}

/// Spawns `tasks` tasks at once, and waits for them.
async fn burst(tasks: usize) {
    let handles: Vec<_> = (0..tasks).map(|n| spawn(async move { n })).collect();
    for (n, handle) in handles.into_iter().enumerate() {
        assert_eq!(handle.await.unwrap(), n);
    }
}

fn is_given_back() -> bool {
    let heap = HeapUse::so_far();
    heap.live_bytes < heap.peak_bytes / 20
}

#[test]
#[cfg_attr(runq_asan, ignore = "small cells are really freed")]
fn a_running_executor_reuses_cells_and_frees_them_when_it_returns() {
    with_deadline(|| {
        let ex = Executor::fair();
        let heap = once_warm(|| {
            ex.block_on(async {
                for _ in 0..10 {
                    burst(20_000).await;
                }
            });
        });
        assert!(heap.allocations < 21_000, "{heap:?}");
        assert_eq!(heap.live_bytes, 0);
    });
}

/// Like `burst`, with outputs of `BYTES`, which decide the size of the cells.
async fn burst_of<const BYTES: usize>(tasks: usize) {
    let fill = |n: usize| [n as u8; BYTES];
    let handles: Vec<_> = (0..tasks).map(|n| spawn(async move { fill(n) })).collect();
    for (n, handle) in handles.into_iter().enumerate() {
        assert_eq!(handle.await.unwrap(), fill(n));
    }
}

/// The sanitizer lets cells of these sizes be reused too.
#[test]
fn cells_of_one_size_do_not_stop_the_reuse_of_another() {
    with_deadline(|| {
        let ex = Executor::fair();
        let heap = once_warm(|| {
            ex.block_on(async {
                burst_of::<440>(1000).await;
                for _ in 0..10 {
                    futures::join!(burst_of::<448>(1000), burst_of::<456>(1000));
                }
            });
        });
        assert!(heap.allocations < 3100, "{heap:?}");
        assert_eq!(heap.live_bytes, 0);
    });
}

#[test]
fn cells_around_the_largest_size_that_is_reused_keep_their_outputs_and_are_freed() {
    with_deadline(|| {
        let ex = Executor::fair();
        let heap = once_warm(|| {
            ex.block_on(async {
                for _ in 0..3 {
                    futures::join!(
                        burst_of::<0>(10),
                        burst_of::<463>(10),
                        burst_of::<464>(10),
                        burst_of::<472>(10),
                    );
                }
            });
        });
        assert_eq!(heap.live_bytes, 0);
    });
}

#[test]
fn an_executor_gives_back_the_memory_of_a_burst_when_it_sleeps() {
    with_deadline(|| {
        HeapUse::of(|| {
            runq_exec::block_on(async {
                burst(200_000).await;
                // A timer that is due at once, on a busy machine, lets no sleep happen.
                let mut tries = 0..100;
                while !is_given_back() {
                    tries.next().expect("the memory was kept");
                    runq_exec::time::sleep(Duration::from_millis(1)).await;
                }
            });
        });
    });
}

#[test]
fn an_executor_that_never_sleeps_gives_back_the_memory_of_a_burst() {
    with_deadline(|| {
        HeapUse::of(|| {
            runq_exec::block_on(async {
                burst(200_000).await;
                let mut polls = 0..5_000_000;
                while !is_given_back() {
                    polls.next().expect("the memory was kept");
                    yield_now().await;
                }
            });
        });
    });
}

#[test]
fn a_thread_that_only_frees_cells_keeps_none() {
    with_deadline(|| {
        let ex = Executor::fair();
        let handles: Vec<_> = (0..1000).map(|_| ex.spawn(async { [0_u8; 440] })).collect();
        ex.run();
        runq_exec_tests::on_another_thread(|| {
            runq_exec::block_on(async {
                let heap = HeapUse::of(|| drop(handles));
                assert!(heap.live_bytes <= -1000 * 440, "{heap:?}");
            });
        });
    });
}

#[test]
fn a_cell_can_be_reused_by_the_thread_that_frees_it() {
    with_deadline(|| {
        let ex = Executor::fair();
        let handles: Vec<_> = (0..100_usize).map(|n| ex.spawn(async move { n })).collect();
        ex.run();
        runq_exec_tests::on_another_thread(|| {
            runq_exec::block_on(async {
                // A thread keeps as much as it has allocated.
                let _own: Vec<_> = (0..100).map(|_| spawn(pending::<usize>())).collect();
                for (n, handle) in handles.into_iter().enumerate() {
                    assert_eq!(handle.await.unwrap(), n);
                }
                burst(200).await;
            });
        });
    });
}

#[test]
fn a_kept_waker_does_not_pin_a_finished_tasks_memory() {
    with_deadline(|| {
        let (ex, gate) = (Executor::fair(), Gate::new());
        let mut kept = Vec::with_capacity(2);
        let heap = once_warm(|| {
            let (ballast, wait) = ([1_u8; 16 * 1024], gate.wait());
            let task = ex.spawn(async move {
                wait.await;
                std::hint::black_box(&ballast);
            });
            ex.run_until_stalled();
            kept.push(gate.waker());
            task.abort();
            ex.run();
        });
        assert!(
            heap.peak_bytes >= 16 * 1024 && heap.live_bytes < 1024,
            "{heap:?}"
        );
    });
}

#[test]
fn a_dropped_queue_leaves_no_bytes() {
    with_deadline(|| {
        let heap = once_warm(|| {
            let top = Runq::fair();
            let sub = Runq::subordinate(&top, Runq::exclusive());
            let blocked = || Strip::from_future(pending());
            for q in [&top, &sub] {
                q.add(blocked());
                q.add(Strip::sequence([blocked(), blocked()]));
                q.add(Strip::fair_subtask([blocked(), blocked()]));
            }
            while top.step() {}
            sub.add(Strip::list([blocked(), Strip::new(|| None)]));
        });
        assert_eq!(heap.live_bytes, 0);
    });
}

#[test]
fn dropped_and_signalled_waits_leave_nothing_in_their_table() {
    with_deadline(|| {
        let tags = Tags::<u32>::new();
        let mut fresh = 0..;
        let heap = once_warm(|| {
            for tag in fresh.by_ref().step_by(2).take(20_000) {
                drop(tags.wait(tag));
                drop(tags.wait_where(move |other| *other == tag));
                let wait = tags.wait_any([tag, tag + 1]);
                assert_eq!(tags.signal(&tag), 1);
                drop(wait);
            }
        });
        assert!(heap.live_bytes < 1024, "{heap:?}");
    });
}
