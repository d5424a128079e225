//! What the process sees of time, randomness and names.

use std::net::IpAddr;
use std::time::Duration;

use runq_exec_search::model::{Plan, SeedUse};

use super::Process;
use super::clock::Clock;
use super::spins::STEPS_IN_A_SPIN;
use super::thread::ThreadNumber;

/// A thread that reads the clock this often without blocking lets the others run.
const READINGS_IN_A_SPIN: u32 = 1000;
/// So does one that makes this many calls on files.
const FILE_CALLS_IN_A_SPIN: u32 = 200;
/// What a reading of the clock takes, and a call on a file.
const MOMENT: Duration = Duration::from_micros(1);
const FILE_CALL: Duration = Duration::from_micros(5);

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

    /// Reads the monotonic clock, which that moves on.
    pub fn read_clock(&self) -> Duration {
        if !self.is_inside.get() {
            // Some generators take their seed from the clock, but a runtime's timers do not.
            if self.findings.borrow().seed_use != SeedUse::Any && !self.supervisor.is_own_call() {
                self.use_seed(SeedUse::Any);
            }
            let me = self.me();
            let readings = me.readings.get().saturating_add(1);
            me.readings.set(readings);
            let time = match self.rules.is_paced || readings == 1 {
                true => MOMENT,
                false => Duration::from_nanos((readings / 100).clamp(1, 1000).into()),
            };
            self.clock.drift.set(self.clock.drift.get() + time);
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

    /// The running thread has made a call on a file. `body` gets the time of the call, and what it
    /// allocates is kept apart from the program's. It is not called for the search's own files.
    pub fn note_file_call(&self, body: impl FnOnce(Duration)) {
        if !self.rules.is_paced || !self.may_switch() || self.running.get() == ThreadNumber::HARNESS
        {
            return;
        }
        let (_inside, me) = (self.mark_inside(true), self.me());
        self.clock.drift.set(self.clock.drift.get() + FILE_CALL);
        let books = self.simulation.recorder.borrow();
        body(self.now());
        drop(books);
        me.file_calls.set(me.file_calls.get() + 1);
        if me.file_calls.get() == FILE_CALLS_IN_A_SPIN {
            me.file_calls.set(0);
            if self.is_concurrent.get() {
                // These take far longer than atomic operations do.
                self.hurry_to_deadline(STEPS_IN_A_SPIN);
                self.give_way(STEPS_IN_A_SPIN);
            }
        }
    }

    /// The next number of the running thread's own stream.
    pub fn random_bits(&self, is_hash_seed: bool) -> u64 {
        self.use_seed(if is_hash_seed {
            SeedUse::HashOrder
        } else {
            SeedUse::Any
        });
        self.me().rng.bits()
    }

    fn use_seed(&self, how: SeedUse) {
        if self.running.get() != ThreadNumber::HARNESS {
            let known = &mut self.findings.borrow_mut().seed_use;
            *known = how.max(*known);
        }
    }

    /// The address of a name in the simulated network.
    pub fn resolve(&self, name: &str) -> Option<IpAddr> {
        self.simulation.world.resolve(name)
    }
}
