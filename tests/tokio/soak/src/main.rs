//! Runs seeded random work on multi-thread runtimes. See tests/soak/README.md.

mod jobs;
mod ledger;
mod round;
mod watchdog;

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, panic, process};

const WORKERS: [usize; 4] = [1, 2, 4, 64];

/// The seed of the round that is running. Each round's is one more than the last.
static SEED: AtomicU64 = AtomicU64::new(0);

fn main() {
    let Some((length, first)) = options() else {
        eprintln!("usage: tokio-soak SECONDS [SEED]");
        process::exit(2);
    };
    println!("seed {first}");
    SEED.store(first, Relaxed);
    panic::set_hook(Box::new(|panic| {
        // A timer panics once its runtime has shut down.
        if !(round::is_closing() && panic.to_string().contains("shut")) {
            fail("unexpected panic", panic);
        }
    }));
    watchdog::start();

    // The first runtime may open descriptors that the process keeps.
    drop(round::runtime(1));
    let (descriptors, threads) = (count("/proc/self/fd"), count("/proc/self/task"));
    let (start, mut rounds, mut values) = (Instant::now(), 0, 0);
    while rounds < WORKERS.len() || start.elapsed() < length {
        let seed = SEED.load(Relaxed);
        round::run(seed, workers(seed));
        values += ledger::reset();
        // The kernel lists a thread for a moment after it has been joined.
        watchdog::wait_until("leaked threads", || count("/proc/self/task") <= threads);
        let open = count("/proc/self/fd");
        if open != descriptors {
            fail("leaked descriptors", format!("{descriptors} became {open}"));
        }
        SEED.fetch_add(1, Relaxed);
        rounds += 1;
    }
    println!("passed: {rounds} runtimes, {values} futures, outputs and panics");
}

fn options() -> Option<(Duration, u64)> {
    let args: Vec<_> = env::args().skip(1).collect();
    let (seconds, seed) = match &args[..] {
        [seconds] => (seconds, fastrand::u32(..).into()),
        [seconds, seed] => (seconds, seed.parse().ok()?),
        _ => return None,
    };
    Some((Duration::from_secs(seconds.parse().ok()?), seed))
}

fn workers(seed: u64) -> usize {
    WORKERS[seed as usize % WORKERS.len()]
}

fn count(folder: &str) -> usize {
    fs::read_dir(folder).unwrap().count()
}

/// Ends the process, as the runtime would catch a panic.
fn fail(cause: &str, detail: impl Display) -> ! {
    let seed = SEED.load(Relaxed);
    eprintln!(
        "{cause}, with seed {seed} and {} workers: {detail}",
        workers(seed)
    );
    process::exit(1)
}
