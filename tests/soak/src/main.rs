//! Runs random work on executors for a given time, and fails at the first broken promise.

// By path, since the tests' support crate would bring hyper and proptest into the release build.
#[path = "../../src/allocator.rs"]
#[allow(dead_code, reason = "the soak needs only the process's total")]
mod allocator;
mod chores;
mod executors;
mod jobs;
mod ledger;
mod levels;
mod options;
mod rng;
mod round;
mod tally;
mod watchdog;

use std::process::{self, ExitCode};
use std::time::{Duration, Instant};
use std::{env, fmt, panic};

use runq_exec::Executor;

use levels::Levels;
use options::Options;
use rng::Rng;

#[global_allocator]
static ALLOCATOR: allocator::CountingAllocator = allocator::CountingAllocator;

const REPORT_EVERY: Duration = Duration::from_secs(60);

fn main() -> ExitCode {
    match Options::parse(&env::args().skip(1).collect::<Vec<_>>()) {
        Ok(options) => {
            soak(options);
            ExitCode::SUCCESS
        }
        Err(problem) => {
            eprintln!("{problem}\n{}", options::USAGE);
            ExitCode::from(2)
        }
    }
}

fn soak(Options { length, seed }: Options) {
    println!("soaking for {length:?} with seed {seed}");
    // Planned panics skip the hook.
    panic::set_hook(Box::new(|info| fail("unexpected panic", info)));
    let heartbeat = watchdog::start();
    let (mut rng, mut levels) = (Rng::new(seed), Levels::default());
    let lasting = Executor::fair();
    let start = Instant::now();
    let mut next_report = REPORT_EVERY;
    while start.elapsed() < length || !levels.have_been_compared() {
        round::run(&lasting, rng.fork());
        heartbeat.send(()).expect("the watchdog is alive");
        ledger::check_empty();
        levels.check();
        if start.elapsed() >= next_report {
            println!("{next_report:?}: {levels}");
            next_report += REPORT_EVERY;
        }
    }
    println!("{}{levels}", tally::report());
    println!("passed after {:.1?}", start.elapsed());
}

/// Ends the process from any thread, since the others may be stuck.
fn fail(cause: &str, detail: impl fmt::Display) -> ! {
    eprintln!("FAILED: {cause}: {detail}");
    process::exit(1)
}
