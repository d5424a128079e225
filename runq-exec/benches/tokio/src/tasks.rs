//! Workloads with no I/O. Each does about `ops` operations, and returns the exact number.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinHandle;

const TASKS: u64 = 100;

/// Warms up, and then prints the nanoseconds for one operation.
pub async fn time<F: Future<Output = u64>>(workload: fn(u64) -> F, ops: u64) {
    workload(ops.div_ceil(10)).await;
    let start = Instant::now();
    let done = workload(ops).await;
    println!("{}", start.elapsed().as_nanos() as f64 / done as f64);
}

async fn sum(handles: Vec<JoinHandle<u64>>) -> u64 {
    let mut sum = 0;
    for handle in handles {
        sum += handle.await.expect("a task failed");
    }
    sum
}

/// Spawns 1,000 tasks that return at once, joins them in order, and repeats.
pub async fn spawn(ops: u64) -> u64 {
    let mut done = 0;
    while done < ops {
        let spawn = |_| tokio::spawn(async { black_box(1) });
        done += sum((0..1_000).map(spawn).collect()).await;
    }
    done
}

pub async fn yield_now(ops: u64) -> u64 {
    let each = ops.div_ceil(TASKS);
    let task = || async move {
        for _ in 0..each {
            tokio::task::yield_now().await;
        }
        each
    };
    sum((0..TASKS).map(|_| tokio::spawn(task())).collect()).await
}

/// Pairs of tasks, each a sender and a receiver on a channel with room for one message.
pub async fn mpsc(ops: u64) -> u64 {
    let each = ops.div_ceil(TASKS / 2);
    let pair = |_| {
        let (sender, mut receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            for _ in 0..each {
                sender.send(1).await.expect("the receiver is gone");
            }
        });
        tokio::spawn(async move {
            let mut received = 0;
            while let Some(count) = receiver.recv().await {
                received += count;
            }
            received
        })
    };
    sum((0..TASKS / 2).map(pair).collect()).await
}

/// Tasks queue for one lock. It is fair, so each release hands it to another task.
pub async fn mutex(ops: u64) -> u64 {
    let each = ops.div_ceil(TASKS);
    let counter = Arc::new(Mutex::new(0));
    let held = counter.lock().await;
    let spawn = |_| {
        let counter = counter.clone();
        tokio::spawn(async move {
            for _ in 0..each {
                *counter.lock().await += 1;
            }
            each
        })
    };
    let handles = (0..TASKS).map(spawn).collect();
    // A task spawned last runs last, so the others are in the queue by then.
    sum(vec![tokio::spawn(async { 0 })]).await;
    drop(held);
    let done = sum(handles).await;
    assert_eq!(done, *counter.lock().await);
    done
}
