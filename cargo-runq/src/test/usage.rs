//! What Linux says of a running process. Elsewhere, and once it has ended, all is zero.

use std::fs;
use std::time::Duration;

/// `/proc` counts processor time in these.
const TICK: Duration = Duration::from_millis(10);
/// The machine is short of memory when less than this part of it is available.
const SPARE_PART: u64 = 5;
pub const GIBIBYTE: u64 = 1 << 30;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// With that of the children which it has waited for.
    pub processor_time: Duration,
    /// In bytes.
    pub memory: u64,
    pub threads: u64,
}

impl Usage {
    pub fn of(process: u32) -> Self {
        let text = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
        let fields = Vec::from_iter(text.rsplit(')').next().unwrap_or_default().split(' '));
        // proc_pid_stat(5) numbers them, and the name in brackets is the second.
        let field = |number: usize| fields.get(number - 2).and_then(|it| it.parse().ok());
        let field = |number| -> u64 { field(number).unwrap_or(0) };
        Self {
            processor_time: TICK * (14..=17).map(field).sum::<u64>() as u32,
            threads: field(20),
            memory: field(24) * rustix::param::page_size() as u64,
        }
    }

    /// Whether it holds much, and the machine has little left.
    pub fn is_exhausting_memory(&self) -> bool {
        let is_short = || {
            let text = fs::read_to_string("/proc/meminfo").ok()?;
            let number = |key| {
                text.split_once(key)?
                    .1
                    .split_whitespace()
                    .next()?
                    .parse()
                    .ok()
            };
            let (available, total): (u64, u64) = (number("MemAvailable:")?, number("MemTotal:")?);
            Some(available < total / SPARE_PART && self.memory > available * 1024)
        };
        self.memory > GIBIBYTE && is_short() == Some(true)
    }
}
