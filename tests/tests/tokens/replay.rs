//! Makes a program fail under one order of events alone, and replays a token against it.

use std::cell::Cell;

use runq_exec::sim::{self, Failure, Sim, Summary};
use runq_exec_tests::Log;

/// A token, and the digest of the log that its schedule gives.
pub type Stored = (&'static str, u64);

/// FNV-1a, as std's hashers may change.
pub fn digest(log: &Log) -> u64 {
    let absorb = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    log.take().bytes().fold(0xcbf2_9ce4_8422_2325, absorb)
}

/// A program under test.
pub trait Program {
    /// Checks it, and calls `finish` with its log at the end of each run.
    fn check(&self, sim: &Sim, finish: &dyn Fn(&Log)) -> Result<Summary, Failure>;
}

impl<F: AsyncFn(Log)> Program for F {
    fn check(&self, sim: &Sim, finish: &dyn Fn(&Log)) -> Result<Summary, Failure> {
        sim.check(|| async {
            let log = Log::new();
            self(log.clone()).await;
            finish(&log);
        })
    }
}

/// A program that makes its own executor.
pub struct Plain(pub fn(Log));

impl Program for Plain {
    fn check(&self, sim: &Sim, finish: &dyn Fn(&Log)) -> Result<Summary, Failure> {
        sim.check_sync(|| {
            let log = Log::new();
            self.0(log.clone());
            finish(&log);
        })
    }
}

/// Ends a program with so many choices that a random schedule's token must be a numbered one. They
/// also show whether the strategy has drawn as many random numbers as it once did.
pub struct Padded<P>(pub P);

impl<P: Program> Program for Padded<P> {
    fn check(&self, sim: &Sim, finish: &dyn Fn(&Log)) -> Result<Summary, Failure> {
        self.0.check(sim, &|log| {
            (0..32).for_each(|_| log.push(sim::choose(16)));
            finish(log);
        })
    }
}

#[track_caller]
pub fn assert_replays(sim: Sim, program: impl Program, tokens: &[Stored]) {
    for &(token, order) in tokens {
        let seen = Cell::new(0);
        let fail = |log: &Log| {
            seen.set(digest(log));
            assert!(seen.get() != order, "the order {order:#x}");
        };
        let Err(failure) = program.check(&sim.clone().replay(token), &fail) else {
            panic!("{token} now gives the order {:#018x}", seen.get())
        };
        let message = format!("the order {order:#x}");
        assert!(failure.to_string().contains(&message), "{token}: {failure}");
        assert_eq!(failure.token(), token);
    }
}
