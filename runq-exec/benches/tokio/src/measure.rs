//! Runs each kind of workload, and prints its figures.

use std::thread;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::Runtime;

use crate::as_task;

/// User plus system time, in ns.
fn cpu(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Wall time, and the processor time of every thread.
struct Stopwatch {
    wall: Instant,
    cpu: f64,
}

impl Stopwatch {
    fn start() -> Self {
        let cpu = cpu(ClockId::ProcessCPUTime);
        let wall = Instant::now();
        Stopwatch { wall, cpu }
    }

    fn cpu(&self) -> f64 {
        cpu(ClockId::ProcessCPUTime) - self.cpu
    }

    fn print(self, ops: u64) {
        let wall = self.wall.elapsed().as_nanos() as f64;
        println!("{} {}", wall / ops as f64, self.cpu() / ops as f64);
    }
}

/// Warms up, and then times a workload in a task.
pub fn task<F>(runtime: &Runtime, workload: fn(u64) -> F, ops: u64)
where
    F: Future<Output = u64> + Send + 'static,
{
    as_task(runtime, async move {
        workload(ops.div_ceil(10)).await;
        let stopwatch = Stopwatch::start();
        stopwatch.print(workload(ops).await);
    });
}

/// Warms up, and then times a workload on this thread, which is outside the runtime.
pub fn thread(runtime: &Runtime, workload: fn(&Runtime, u64) -> u64, ops: u64) {
    workload(runtime, ops.div_ceil(10));
    let stopwatch = Stopwatch::start();
    stopwatch.print(workload(runtime, ops));
}

pub fn server(runtime: &Runtime, server: impl Future<Output = ()> + Send + 'static) {
    let stopwatch = Stopwatch::start();
    as_task(runtime, server);
    println!("{}", stopwatch.cpu());
}

/// The 99th percentile of the delays that all the blocks cause.
pub fn delays(runtime: &Runtime, block: fn(&Runtime, u64) -> Vec<Duration>, blocks: u64) {
    let stopwatch = Stopwatch::start();
    let mut delays: Vec<_> = (0..blocks).flat_map(|n| block(runtime, n)).collect();
    let cpu = stopwatch.cpu() / blocks as f64;
    delays.sort();
    let p99 = delays[(delays.len() * 99).div_ceil(100) - 1];
    println!("{} {cpu}", p99.as_secs_f64() * 1e6);
}

/// The processor time of every thread but this one, once `waiter` has had time to settle.
pub fn idle(runtime: &Runtime, waiter: impl Future<Output = ()> + Send + 'static, seconds: u64) {
    let others = || cpu(ClockId::ProcessCPUTime) - cpu(ClockId::ThreadCPUTime);
    let waiter = runtime.spawn(waiter);
    thread::sleep(Duration::from_millis(200));
    let before = others();
    thread::sleep(Duration::from_secs(seconds));
    let micros = (others() - before) / 1e3;
    assert!(!waiter.is_finished(), "the runtime had nothing to wait for");
    // The two clocks are read a moment apart, so the last digit is noise.
    println!("{}", micros as u64 / 10 * 10 / seconds);
}
