//! Telling when a thread spins on atomic operations, and making a long spin cheap.

use runq_exec_search::rng::scramble;

/// A thread that makes this many atomic operations in one step lets the others run.
const OPERATIONS_IN_A_SPIN: u32 = 1000;
/// A spin that follows another is up to this much longer. With one length, a loop that takes a
/// lock and lets it go could be stopped at the same point every time, and so keep the lock for ever.
const VARIATION: u64 = 64;
/// After this many operations in an unbroken row of spins, those that repeat are skipped: they are
/// counted, but their callers are not looked up.
const OPERATIONS_IN_A_LONG_SPIN: u32 = 20_000;
/// The first operations of a step are never skipped, as a spin that ends does so among them.
const FIRST_OPERATIONS: usize = 32;

/// What a spin counts as, towards the step limit.
pub const STEPS_IN_A_SPIN: usize = 100;
/// One that was mostly skipped counts as this, and any spin takes the time of this many steps.
pub const STEPS_IN_A_CHEAP_SPIN: usize = 10;

/// Counts one thread's atomic operations.
#[derive(Default)]
pub struct Spins {
    in_step: u32,
    /// Those of this step that were not skipped.
    examined: usize,
    /// Those of the spins that came just before this step.
    earlier: u32,
    /// What this step may make beyond `OPERATIONS_IN_A_SPIN`.
    extra: u32,
    first_addresses: [usize; FIRST_OPERATIONS],
}

impl Spins {
    pub fn begin_step(&mut self, follows_spin: bool, varies: bool) {
        let earlier = self.earlier.saturating_add(self.in_step);
        self.earlier = if follows_spin { earlier } else { 0 };
        (self.in_step, self.examined, self.extra) = (0, 0, 0);
        if follows_spin && varies {
            self.extra = (scramble(earlier.into()) % VARIATION) as u32;
        }
    }

    /// True if this operation only repeats a long spin's, and has been counted. Looking up the
    /// caller is most of the cost of an operation.
    #[inline]
    pub fn skip(&mut self, address: usize) -> bool {
        let is_repeat = self.earlier >= OPERATIONS_IN_A_LONG_SPIN
            && self.examined >= FIRST_OPERATIONS
            && self.in_step + 1 < OPERATIONS_IN_A_SPIN + self.extra
            && self.first_addresses.contains(&address);
        self.in_step += u32::from(is_repeat);
        is_repeat
    }

    /// Counts any other operation. If it completes a spin, gives the steps that the spin counts as.
    pub fn count(&mut self, address: usize) -> Option<usize> {
        if let Some(first) = self.first_addresses.get_mut(self.examined) {
            *first = address;
        }
        self.examined += 1;
        self.in_step += 1;
        let steps = self.examined * STEPS_IN_A_SPIN / OPERATIONS_IN_A_SPIN as usize;
        (self.in_step == OPERATIONS_IN_A_SPIN + self.extra)
            .then(|| steps.max(STEPS_IN_A_CHEAP_SPIN))
    }
}
