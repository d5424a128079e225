//! Workloads with no I/O. Each does about `ops` operations, and returns the exact number.

use std::hint::black_box;
use std::sync::Arc;

use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinHandle;

const TASKS: u64 = 100;

pub async fn sum(handles: Vec<JoinHandle<u64>>) -> u64 {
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

pub async fn spawn_and_await(ops: u64) -> u64 {
    let mut done = 0;
    while done < ops {
        let task = tokio::spawn(async { black_box(1) });
        done += task.await.expect("a task failed");
    }
    done
}

/// As `spawn`, but every second task computes. Dealing tasks in turn gives one worker all of those.
pub async fn every_second_heavy(ops: u64) -> u64 {
    let spawn = |index: u64| {
        tokio::spawn(async move {
            let steps = black_box(index % 2 * 30_000);
            // Each step needs the last one's result, so the compiler cannot shorten the loop.
            black_box((0..steps).fold(index, |x, _| (x ^ (x >> 7)).wrapping_mul(0x9e37_79b9)));
            1
        })
    };
    let mut done = 0;
    while done < ops {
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

/// Pairs of tasks. One sends a request over `mpsc`, and waits for the other's reply on a `oneshot`.
pub async fn requests<const PAIRS: u64>(ops: u64) -> u64 {
    let each = ops.div_ceil(PAIRS);
    let pair = |_| {
        let (requests, mut inbox) = mpsc::channel::<oneshot::Sender<u64>>(16);
        tokio::spawn(async move {
            while let Some(reply) = inbox.recv().await {
                reply.send(1).expect("the client is gone");
            }
        });
        tokio::spawn(async move {
            let mut replies = 0;
            for _ in 0..each {
                let (reply, replied) = oneshot::channel();
                requests.send(reply).await.expect("the server is gone");
                replies += replied.await.expect("the server gave no reply");
            }
            replies
        })
    };
    sum((0..PAIRS).map(pair).collect()).await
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
