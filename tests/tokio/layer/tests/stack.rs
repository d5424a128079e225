//! Large futures, closures and outputs take no more stack than under tokio, in a debug build too.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::thread;

use tokio::runtime::{Builder, Runtime};
use tokio::task::{self, JoinSet, LocalSet};

const LARGE: usize = 256 << 10;

/// Overflows a stack if the caller or a thread of the runtime needs room for more copies.
fn fits(in_caller: usize, in_runtime: usize, route: fn(&Runtime)) {
    let stack = |copies| copies * LARGE + LARGE * 3 / 4;
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(1)
        .thread_stack_size(stack(in_runtime));
    let run = move || {
        let runtime = builder.build().unwrap();
        let _entered = runtime.enter();
        route(&runtime);
    };
    let caller = thread::Builder::new().stack_size(stack(in_caller));
    caller.spawn(run).unwrap().join().unwrap();
}

async fn future() -> usize {
    let buffer = MaybeUninit::<[u8; LARGE]>::uninit();
    task::yield_now().await;
    size_of_val(black_box(&buffer))
}

fn closure() -> impl FnOnce() -> usize {
    let buffer = output();
    move || black_box(&buffer).len()
}

fn output() -> [u8; LARGE] {
    [7; LARGE]
}

#[test]
fn a_large_closure_runs() {
    fits(6, 0, |it| {
        assert_eq!(it.block_on(task::spawn_blocking(closure())).unwrap(), LARGE)
    });
    fits(6, 0, |it| {
        assert_eq!(it.block_on(it.spawn_blocking(closure())).unwrap(), LARGE)
    });
    fits(6, 0, |it| {
        let mut set = JoinSet::new();
        set.spawn_blocking(closure());
        assert_eq!(it.block_on(set.join_all()), [LARGE]);
    });
    fits(0, 6, |it| {
        let task = it.spawn(async { task::block_in_place(closure()) });
        assert_eq!(it.block_on(task).unwrap(), LARGE);
    });
}

#[test]
fn a_large_future_runs() {
    fits(3, 0, |it| assert_eq!(it.block_on(future()), LARGE));
    fits(3, 0, |it| {
        assert_eq!(it.block_on(task::spawn(future())).unwrap(), LARGE)
    });
    fits(3, 0, |it| {
        let local = LocalSet::new();
        let task = local.spawn_local(future());
        assert_eq!(local.block_on(it, task).unwrap(), LARGE);
    });
    fits(4, 0, |it| {
        let (local, mut set) = (LocalSet::new(), JoinSet::new());
        let _entered = local.enter();
        set.spawn_local(future());
        assert_eq!(local.block_on(it, set.join_all()), [LARGE]);
    });
}

#[test]
fn a_large_output_arrives() {
    fits(5, 0, |it| assert_eq!(it.block_on(async { output() })[0], 7));
    fits(10, 16, |it| {
        let task = it.spawn_blocking(output);
        it.block_on(async { assert!(matches!(task.await, Ok([7, ..]))) });
    });
    fits(15, 16, |it| {
        let mut set = JoinSet::new();
        set.spawn(async { output() });
        it.block_on(async { assert!(matches!(set.join_next().await, Some(Ok([7, ..])))) });
    });
}
