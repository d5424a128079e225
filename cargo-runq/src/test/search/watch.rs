//! Watches a schedule's process from outside, for what it cannot report itself.

use std::fs;
use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::time::Duration;

use runq_exec::__internal::{Death, Ran};

pub const INTERVAL: Duration = Duration::from_millis(50);
/// The longest step in a test's first schedule, unless `--watchdog` says otherwise.
const FIRST_STEP: Duration = Duration::from_secs(30);
/// A later step may last this long, and so many times the whole of the first schedule.
const LATER_STEP: Duration = Duration::from_secs(3);
const TIME_MARGIN: u32 = 20;
/// A later schedule may hold a gibibyte, and so many times what the first did.
const MEMORY_MARGIN: u64 = 4;
/// A thread that the kernel has asleep at this many looks in a row is blocked.
const LOOKS_TO_BLOCK: u32 = 4;
/// In bytes between two looks.
const FAST_GROWTH: u64 = 1 << 20;
const GIBIBYTE: u64 = 1 << 30;

/// What one schedule may hold, so that one on each processor leaves half of the machine's memory.
static MEMORY_LIMIT: LazyLock<u64> = LazyLock::new(|| {
    let total = kibibytes(
        &fs::read_to_string("/proc/meminfo").unwrap_or_default(),
        "MemTotal:",
    );
    let processors = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    (total.unwrap_or(0) * 1024 / 2 / processors as u64).clamp(GIBIBYTE, 4 * GIBIBYTE)
});

/// When a schedule is killed.
#[derive(Clone, Copy)]
pub struct Limits {
    step: Duration,
    memory: u64,
    /// Whether the user has set `step`.
    is_given: bool,
}

impl Limits {
    pub fn of_first_schedule(watchdog: Option<Duration>) -> Self {
        Self {
            step: watchdog.unwrap_or(FIRST_STEP),
            memory: *MEMORY_LIMIT,
            is_given: watchdog.is_some(),
        }
    }
}

/// Looks are counted, not time, so that a machine that was suspended fails no test.
pub struct Watch {
    limits: Limits,
    events: u64,
    /// The most that the process has held.
    memory: u64,
    looks: u32,
    looks_in_step: u32,
    looks_asleep: u32,
}

impl Watch {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            events: 0,
            memory: 0,
            looks: 0,
            looks_in_step: 0,
            looks_asleep: 0,
        }
    }

    /// Tighter limits for the schedules that follow the one which this has watched.
    pub fn limits_for_later(&self, has_ended: bool) -> Limits {
        let (mut limits, scale) = (self.limits, u32::from(has_ended));
        if !limits.is_given {
            limits.step = LATER_STEP + INTERVAL * self.looks * TIME_MARGIN * scale;
        }
        limits.memory = limits.memory.min(GIBIBYTE + MEMORY_MARGIN * self.memory);
        limits
    }

    /// Why the process must be killed, if it must.
    pub fn look(&mut self, process: u64, thread: u64, events: u64) -> Option<Ran> {
        if std::mem::replace(&mut self.events, events) != events {
            (self.looks_in_step, self.looks_asleep) = (0, 0);
        }
        let folder = format!("/proc/{process}/task/{thread}");
        let status = fs::read_to_string(format!("{folder}/status")).unwrap_or_default();
        let is_asleep = status.contains("\nState:\tS");
        self.looks_asleep = if is_asleep { self.looks_asleep + 1 } else { 0 };
        let memory = kibibytes(&status, "VmRSS:").unwrap_or(0) * 1024;
        // One that grows this fast will soon meet the other limit, which says more.
        let grows = memory > self.memory + FAST_GROWTH;
        self.memory = self.memory.max(memory);
        self.looks += 1;
        self.looks_in_step += u32::from(!grows);
        if self.looks_asleep >= LOOKS_TO_BLOCK {
            let call = fs::read_to_string(format!("{folder}/syscall")).unwrap_or_default();
            let call = describe(call.split(' ').next().unwrap_or_default());
            Some(Ran::Unsimulated(format!("it blocks in {call}")))
        } else if memory > self.limits.memory {
            Some(Ran::Died(Death::Memory(self.limits.memory), events))
        } else {
            let is_stuck = INTERVAL * self.looks_in_step > self.limits.step;
            is_stuck.then_some(Ran::Died(Death::Stuck(self.limits.step), events))
        }
    }
}

fn kibibytes(text: &str, key: &str) -> Option<u64> {
    text.split_once(key)?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// Takes the number of a system call on x86-64.
fn describe(call: &str) -> &'static str {
    match call {
        "0" | "19" => "a read of a pipe or a real socket",
        "1" | "20" => "a write to a pipe or a real socket",
        "7" | "23" | "232" | "270" | "271" | "281" | "441" => "`poll` or `epoll`",
        "43" | "288" => "`accept` on a real socket",
        "45" | "47" => "a read of a real socket",
        "61" | "247" => "a wait for a child process",
        "72" | "73" => "a lock on a file",
        "202" => "a lock that does not go through libc's `syscall`, such as C's",
        _ => "a system call that is not simulated",
    }
}
