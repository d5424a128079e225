//! Memory and stack that must not outgrow the job, and order in tables that have grown large.

use std::future::pending;
use std::hint::black_box;
use std::sync::{Arc, RwLock};

use futures::FutureExt;
use runq_exec::sim::{self, Sim, Stepper};
use runq_exec::tag::Tags;
use runq_exec::task::{Builder, JoinSet};
use runq_exec::{Executor, Group, block_on, scope, spawn, spawn_blocking, yield_now};
use runq_exec_tests::{CountingAllocator, HeapUse, Log, in_child_process};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_group_forgets_its_past_joiners() {
    let ex = Executor::fair();
    let group = Group::builder().build_in(&ex.root());
    group.spawn(pending::<()>());
    let heap = HeapUse::of(|| {
        let mut joins = Vec::from_iter((0..50_000).map(|_| group.join()));
        assert!(joins.iter_mut().all(|join| join.now_or_never().is_none()));
    });
    assert!(heap.live_bytes < 4096, "{heap:?}");
}

#[test]
fn signal_where_sees_only_the_tags_that_are_left() {
    let tags = Tags::new();
    let mut waits = Vec::from_iter((0..50_000).map(|tag| (tag, tags.wait(tag))));
    waits.retain(|(tag, _)| tag % 20_000 == 0);
    let mut seen = Vec::new();
    let woken = tags.signal_where(|&tag| {
        seen.push(tag);
        tag > 0
    });
    assert_eq!((woken, seen), (2, vec![0, 20_000, 40_000]));
    assert!(tags.signal_one(&0));
}

#[test]
fn many_priorities_run_highest_first() {
    let (ex, log) = (Executor::fair(), Log::new());
    let mut priorities = Vec::new();
    for n in 0..1000 {
        let group = Group::builder().priority(n * 7 % 300).build_in(&ex.root());
        let (own, log) = (group.clone(), log.clone());
        group.spawn(async move {
            yield_now().await;
            log.push(own.priority().to_string());
        });
        if n % 3 == 0 {
            group.set_priority(n * 11 % 400 - 200);
        }
        priorities.push(group.priority());
    }
    ex.run();
    priorities.sort_by(|a, b| b.cmp(a));
    let ran = log.take();
    let expected = Log::new();
    priorities
        .iter()
        .for_each(|it| expected.push(it.to_string()));
    assert_eq!(ran, expected.take());
}

#[test]
fn cancelled_jobs_leave_a_full_pool() {
    in_child_process(|| {
        let (ex, gate) = (Executor::fair(), Arc::new(RwLock::new(())));
        let _entered = ex.enter();
        let closed = gate.write().unwrap();
        for _ in 0..512 {
            let gate = gate.clone();
            spawn_blocking(move || drop(gate.read()));
        }
        let kept = spawn_blocking(|| 7);
        ex.run_until_stalled();
        let heap = HeapUse::of(|| {
            for _ in 0..50_000 {
                spawn_blocking(|| ()).abort();
                ex.run_until_stalled();
            }
        });
        assert!(heap.peak_bytes < 200_000, "{heap:?}");
        drop(closed);
        assert_eq!(ex.block_on(kept).unwrap(), 7);
    });
}

const LARGE: usize = 1 << 20;

/// Overflows the stack if `route` needs room for four futures of its size.
fn fits(route: fn()) {
    let thread = std::thread::Builder::new().stack_size(3 * LARGE + LARGE / 2);
    thread.spawn(route).unwrap().join().unwrap();
}

async fn large() {
    let buffer = std::mem::MaybeUninit::<[u8; LARGE]>::uninit();
    pending::<()>().await;
    black_box(&buffer);
}

#[test]
fn spawning_a_large_future_takes_little_stack() {
    fn entered(route: fn()) {
        let ex = Executor::fair();
        let _entered = ex.enter();
        route();
    }
    fits(|| entered(|| drop(spawn(large()))));
    fits(|| entered(|| drop(Builder::new().name("large").spawn(large()))));
    fits(|| entered(|| drop(Group::current().spawn(large()))));
    fits(|| entered(|| drop(JoinSet::new().spawn(large()))));
    fits(|| entered(|| drop(JoinSet::new().spawn_local(large()))));
    fits(|| drop(JoinSet::new().spawn_on(large(), &Executor::fair().handle())));
    fits(|| drop(Executor::fair().spawn(large())));
    fits(|| drop(Executor::fair().spawner().spawn(large())));
    fits(|| drop(Executor::fair().handle().spawn(large())));
    fits(|| drop(Builder::new().spawn_in(&Executor::fair().root(), large())));
    fits(|| drop(Stepper::fair().spawn("large", large())));
    fits(|| {
        let on_host = || drop(sim::host("node", || async {}).spawn(large()));
        let search = Sim::new().schedules(1);
        search.check(|| async { on_host() }).unwrap();
    });
    fits(|| block_on(scope(async |s| s.spawn(large()).abort())));
}

#[test]
fn large_closures_and_outputs_take_little_stack() {
    const SIZE: usize = 256 << 10;
    fn closure() -> impl FnOnce() -> usize {
        let buffer = [7_u8; SIZE];
        move || black_box(&buffer).len()
    }
    let routes: [fn(&Executor) -> bool; 6] = [
        |ex| ex.block_on(spawn_blocking(closure())).unwrap() == SIZE,
        |ex| {
            ex.block_on(Builder::new().spawn_blocking(closure()))
                .unwrap()
                == SIZE
        },
        |ex| {
            let mut set = JoinSet::new();
            set.spawn_blocking(closure());
            ex.block_on(set.join_all()) == [SIZE]
        },
        |ex| ex.block_on(async { [7_u8; SIZE] })[0] == 7,
        |ex| ex.block_on(async { matches!(spawn(async { [7_u8; SIZE] }).await, Ok([7, ..])) }),
        |ex| ex.block_on(async { matches!(spawn_blocking(|| [7_u8; SIZE]).await, Ok([7, ..])) }),
    ];
    for route in routes {
        // What std gives a thread, and so a test.
        let thread = std::thread::Builder::new().stack_size(2 << 20);
        let run = move || {
            let ex = Executor::fair();
            let _entered = ex.enter();
            route(&ex)
        };
        assert!(thread.spawn(run).unwrap().join().unwrap());
    }
}
