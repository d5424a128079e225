//! Busy tasks that compete for the thread, and what each of them gets.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use runq_exec::{Executor, Group, Turn};

use super::signals::{Mailbox, yield_now};
use super::timers::Timers;

/// Holds the thread for `duration`, and returns how long that really was.
fn work(duration: Duration) -> Duration {
    let start = Instant::now();
    loop {
        let elapsed = start.elapsed();
        if elapsed >= duration {
            return elapsed;
        }
    }
}

/// Works 5 µs and yields, for ever.
pub async fn flood() {
    loop {
        work(Duration::from_micros(5));
        yield_now().await;
    }
}

/// The 99th percentile, in microseconds, of how late `ticks` ticks are that fall due 1 ms apart.
///
/// No tick is skipped, so a stall counts once for each tick that it delays.
pub async fn periodic<T: Timers>(ticks: u64) -> f64 {
    let mut lateness = Vec::with_capacity(ticks as usize);
    let mut due = Instant::now();
    for _ in 0..ticks {
        due += Duration::from_millis(1);
        if let Some(wait) = due.checked_duration_since(Instant::now()) {
            T::sleep(wait).await;
        }
        lateness.push(due.elapsed());
    }
    lateness.sort_unstable();
    lateness[(lateness.len() * 99).div_ceil(100) - 1].as_secs_f64() * 1e6
}

/// One of the groups that share the thread.
struct Tenant {
    tenths: u32,
    tasks: usize,
    /// Unequal, and no divisor of the turn, so that shares of time depend on paying overruns back.
    poll: Duration,
}

const TENANTS: [Tenant; 3] = [
    Tenant {
        tenths: 1,
        tasks: 1_000,
        poll: Duration::from_micros(70),
    },
    Tenant {
        tenths: 2,
        tasks: 10,
        poll: Duration::from_micros(3),
    },
    Tenant {
        tenths: 7,
        tasks: 1,
        poll: Duration::from_micros(11),
    },
];

/// What the turns are given in, and the shares counted in.
#[derive(Clone, Copy)]
pub enum Currency {
    Polls,
    Time,
}

/// Three groups of busy tasks, with turns of 1:2:7.
#[derive(Clone, Copy)]
pub struct Shares {
    pub currency: Currency,
    /// Whether every third poll wakes a task of a higher priority.
    pub is_interrupted: bool,
}

#[derive(Default)]
struct Ledger {
    polls: Cell<u64>,
    used: [Cell<f64>; TENANTS.len()],
    interruptions: Cell<u64>,
    interrupter: Mailbox,
}

impl Shares {
    /// The largest gap, in percentage points, between a group's share of `polls` polls and its due.
    pub fn error(self, polls: u64) -> f64 {
        let executor = Executor::fair();
        let ledger = Rc::new(Ledger::default());
        let urgent = Group::builder().priority(1).build_in(&executor.root());
        urgent.spawn(interrupt(ledger.clone()));
        for (index, tenant) in TENANTS.iter().enumerate() {
            let turn = match self.currency {
                Currency::Polls => Turn::Polls(tenant.tenths as usize),
                Currency::Time => Turn::Time(Duration::from_micros(50) * tenant.tenths),
            };
            let group = Group::builder().turn(turn).build_in(&executor.root());
            for _ in 0..tenant.tasks {
                group.spawn(self.compete(index, ledger.clone(), polls));
            }
        }
        executor.run_until_stalled();

        let expected = if self.is_interrupted { polls / 3 } else { 0 };
        assert_eq!(ledger.interruptions.get(), expected);
        let total: f64 = ledger.used.iter().map(Cell::get).sum();
        let gaps = TENANTS.iter().zip(&ledger.used).map(|(tenant, used)| {
            (100.0 * used.get() / total - 10.0 * f64::from(tenant.tenths)).abs()
        });
        gaps.fold(0.0, f64::max)
    }

    async fn compete(self, tenant: usize, ledger: Rc<Ledger>, polls: u64) {
        while ledger.polls.get() < polls {
            let worked = work(TENANTS[tenant].poll);
            let cost = match self.currency {
                Currency::Polls => 1.0,
                Currency::Time => worked.as_secs_f64(),
            };
            ledger.used[tenant].update(|used| used + cost);
            ledger.polls.update(|polls| polls + 1);
            if self.is_interrupted && ledger.polls.get().is_multiple_of(3) {
                ledger.interrupter.give();
            }
            yield_now().await;
        }
    }
}

async fn interrupt(ledger: Rc<Ledger>) {
    loop {
        ledger.interrupter.take().await;
        work(Duration::from_micros(5));
        ledger.interruptions.update(|count| count + 1);
    }
}
