//! What the process sees of time, randomness and names.

use std::net::IpAddr;
use std::time::Duration;

use super::Process;
use super::clock::Clock;
use super::spins::STEPS_IN_A_SPIN;
use crate::sim::model::Plan;

/// A thread that reads the clock this often without blocking lets the others run.
const READINGS_IN_A_SPIN: u32 = 1000;

impl Process {
    /// What the monotonic clock shows before a run begins. It varies with the seed, as some random
    /// number generators start from it.
    pub fn start_time(plan: Option<&Plan>) -> Duration {
        Clock::new(plan).start
    }

    /// What the monotonic clock shows, where no user's code is asking.
    pub fn now(&self) -> Duration {
        self.clock.start + self.simulation.world.elapsed() + self.clock.drift.get()
    }

    /// Reads the monotonic clock. It moves faster under a loop that watches it.
    pub fn read_clock(&self) -> Duration {
        if !self.is_inside.get() {
            self.findings.borrow_mut().used_seed = true;
            let me = self.me();
            let readings = me.readings.get().saturating_add(1);
            me.readings.set(readings);
            let nanos = match readings {
                // A switch lies behind it, and tests count on that taking some time.
                1 => 1000,
                _ => (readings / 100).clamp(1, 1000),
            };
            (self.clock.drift).set(self.clock.drift.get() + Duration::from_nanos(nanos.into()));
            if readings.is_multiple_of(READINGS_IN_A_SPIN) && self.may_switch() {
                self.give_way(STEPS_IN_A_SPIN);
            }
        }
        self.now()
    }

    /// The time since 1970 at a reading of the monotonic clock.
    pub fn date_at(&self, reading: Duration) -> Duration {
        self.findings.borrow_mut().read_date = true;
        Duration::from_secs(self.rules.date) + reading.saturating_sub(Self::start_time(None))
    }

    /// The next number of the running thread's own stream.
    pub fn random_bits(&self) -> u64 {
        self.findings.borrow_mut().used_seed |= !self.is_inside.get();
        self.me().dice.bits()
    }

    /// The address of a name in the simulated network.
    pub fn resolve(&self, name: &str) -> Option<IpAddr> {
        self.simulation.world.resolve(name)
    }
}
