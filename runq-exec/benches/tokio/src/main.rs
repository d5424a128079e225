//! A plain tokio program. Nothing in it knows whether cargo or `cargo runq` built it.

mod blocked;
mod measure;
mod outside;
mod servers;
mod sockets;
mod tasks;

use std::num::NonZero;
use std::process::ExitCode;

use tokio::runtime::{Builder, Runtime};

const WORKERS: usize = 2;

const USAGE: &str = "\
Usage: tokio-program current|multi WORKLOAD OPS
         Prints the ns of wall time and of processor time for one operation. WORKLOAD is spawn,
         yield, request, requests, mpsc, mutex, await, heavy or split; with multi, also outside or
         block-on.
       tokio-program multi blocked/tasks|blocked/timers|blocked/connections BLOCKS
         Prints the p99 delay in µs, and the ns of processor time for one block.
       tokio-program multi idle SECONDS
         Prints the µs of processor time for one second.
       tokio-program current|multi axum|redis
         Prints an address, and serves there until standard input ends. Then prints the ns of
         processor time.";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    if run(&args).is_none() {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    }
    ExitCode::SUCCESS
}

/// `None` if the arguments are wrong.
fn run(args: &[&str]) -> Option<()> {
    let (&flavor, args) = args.split_first()?;
    let mut builder = match flavor {
        "current" => Builder::new_current_thread(),
        "multi" => Builder::new_multi_thread(),
        _ => return None,
    };
    let runtime = builder.worker_threads(WORKERS).enable_all().build();
    let runtime = &runtime.expect("cannot start");
    match *args {
        ["axum"] => measure::server(runtime, servers::axum()),
        ["redis"] => measure::server(runtime, servers::redis()),
        [workload, ops] => run_counted(runtime, flavor, workload, ops.parse().ok()?)?,
        _ => return None,
    }
    Some(())
}

/// Runs a workload that takes a number of operations.
fn run_counted(runtime: &Runtime, flavor: &str, workload: &str, ops: NonZero<u64>) -> Option<()> {
    let ops = ops.get();
    match workload {
        "spawn" => measure::task(runtime, tasks::spawn, ops),
        "yield" => measure::task(runtime, tasks::yield_now, ops),
        "request" => measure::task(runtime, tasks::requests::<1>, ops),
        "requests" => measure::task(runtime, tasks::requests::<40>, ops),
        "mpsc" => measure::task(runtime, tasks::mpsc, ops),
        "mutex" => measure::task(runtime, tasks::mutex, ops),
        "await" => measure::task(runtime, tasks::spawn_and_await, ops),
        "heavy" => measure::task(runtime, tasks::every_second_heavy, ops),
        "split" => measure::task(runtime, sockets::split, ops),
        // The rest need workers that run while this thread does something else.
        _ if flavor != "multi" => return None,
        "outside" => measure::thread(runtime, outside::spawn, ops),
        "block-on" => measure::thread(runtime, outside::block_on, ops),
        "blocked/tasks" => measure::delays(runtime, blocked::tasks, ops),
        "blocked/timers" => measure::delays(runtime, blocked::timers, ops),
        "blocked/connections" => measure::delays(runtime, blocked::connections, ops),
        "idle" => measure::idle(runtime, sockets::wait_for_nothing(), ops),
        _ => return None,
    }
    Some(())
}

/// Runs `future` as a task, so that a multi-thread runtime has it on a worker.
fn as_task<F: Future<Output: Send> + Send + 'static>(runtime: &Runtime, future: F) -> F::Output {
    let task = runtime.spawn(future);
    runtime.block_on(task).expect("the workload failed")
}
