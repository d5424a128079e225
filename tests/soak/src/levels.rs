//! Checks that memory and descriptors stay flat from one round's end to the next.

use std::{fmt, fs};

use crate::allocator::CountingAllocator;
use crate::fail;

/// Rounds in which tables reach their working size.
const WARM_UP: u64 = 20;
/// Room for a table that doubles in a later, busier round.
const SPARE_BYTES: isize = 128 * 1024;

#[derive(Clone, Copy, Default)]
struct Level {
    bytes: isize,
    descriptors: usize,
}

#[derive(Default)]
pub struct Levels {
    rounds: u64,
    warm: Level,
    latest: Level,
    most_bytes: isize,
}

impl Levels {
    pub fn have_been_compared(&self) -> bool {
        self.rounds > WARM_UP
    }

    /// Call it between rounds, when no task is alive.
    pub fn check(&mut self) {
        self.rounds += 1;
        self.latest = Level {
            bytes: CountingAllocator::process_bytes(),
            descriptors: fs::read_dir("/dev/fd").expect("listing /dev/fd").count(),
        };
        self.most_bytes = self.most_bytes.max(self.latest.bytes);
        if self.rounds <= WARM_UP {
            self.warm = self.latest;
        } else if self.latest.descriptors != self.warm.descriptors {
            fail("descriptors are not flat", self);
        } else if self.latest.bytes > self.warm.bytes + SPARE_BYTES {
            fail("memory is not flat", self);
        }
    }
}

impl fmt::Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { warm, latest, .. } = self;
        write!(
            f,
            "{} rounds; {} live bytes ({} after warm-up, {} at most); {} descriptors ({} after warm-up)",
            self.rounds,
            latest.bytes,
            warm.bytes,
            self.most_bytes,
            latest.descriptors,
            warm.descriptors
        )
    }
}
