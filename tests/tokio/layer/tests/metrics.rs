//! The metrics of a multi-thread runtime.

mod support;

use std::future::pending;
use std::time::{Duration, Instant};

use futures::stream::FuturesUnordered;
use futures::{StreamExt, poll};
use tokio::task::{coop::consume_budget, yield_now};
use tokio::time::sleep;

use support::{multi_thread, spawn_and_poll, wait_until, with_deadline, with_workers};

#[test]
fn a_worker_that_never_rests_reports_its_busy_time() {
    with_deadline(|| {
        let (start, runtime) = (Instant::now(), with_workers(1));
        runtime.spawn(async {
            loop {
                yield_now().await;
            }
        });
        runtime.spawn(async {
            loop {
                consume_budget().await;
            }
        });
        let busy = || runtime.metrics().worker_total_busy_duration(0);
        wait_until(|| busy() > Duration::from_millis(100));
        assert!(busy() <= start.elapsed());
    });
}

#[test]
fn sleeps_are_not_alive_tasks() {
    let runtime = multi_thread();
    runtime.block_on(async {
        let sleeps = (0..100).map(|_| sleep(Duration::from_secs(3600)));
        let mut sleeps: FuturesUnordered<_> = sleeps.collect();
        assert!(poll!(sleeps.next()).is_pending());
        assert_eq!(runtime.metrics().num_alive_tasks(), 0);
    });
}

#[test]
fn a_task_is_alive_until_it_ends() {
    with_deadline(|| {
        let runtime = multi_thread();
        let tasks = [(); 10].map(|()| spawn_and_poll(&runtime, pending::<()>()));
        assert_eq!(runtime.metrics().num_alive_tasks(), 10);
        tasks.iter().for_each(|it| it.abort());
        // The handles are still held.
        wait_until(|| runtime.metrics().num_alive_tasks() == 0);
    });
}
