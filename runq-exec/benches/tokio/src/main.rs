//! A plain tokio program. Nothing in it knows whether cargo or `cargo runq` built it.

mod servers;
mod tasks;

use std::process::ExitCode;

use tokio::runtime::Builder;

const USAGE: &str = "\
Usage: tokio-program current|multi spawn|yield|mpsc|mutex OPS   print the ns for one operation
       tokio-program current|multi axum|redis                   print an address, and serve there
                                                                until standard input ends";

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
    let (flavor, args) = args.split_first()?;
    let mut builder = match *flavor {
        "current" => Builder::new_current_thread(),
        "multi" => Builder::new_multi_thread(),
        _ => return None,
    };
    let runtime = builder.enable_all().build().expect("cannot start");
    let count = |text: &str| text.parse().ok().filter(|&ops| ops > 0);
    // Each runs as a task, so that a multi-thread runtime has it on a worker.
    let task = match *args {
        ["spawn", ops] => runtime.spawn(tasks::time(tasks::spawn, count(ops)?)),
        ["yield", ops] => runtime.spawn(tasks::time(tasks::yield_now, count(ops)?)),
        ["mpsc", ops] => runtime.spawn(tasks::time(tasks::mpsc, count(ops)?)),
        ["mutex", ops] => runtime.spawn(tasks::time(tasks::mutex, count(ops)?)),
        ["axum"] => runtime.spawn(servers::axum()),
        ["redis"] => runtime.spawn(servers::redis()),
        _ => return None,
    };
    runtime.block_on(task).expect("the workload failed");
    Some(())
}
