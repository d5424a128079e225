//! What plans and records have besides, when a test lets the search stop its process.
//!
//! Each *boot* is a process, and a run is up to three of them. The command joins their records.

use std::time::Duration;

/// The most times that a run is stopped.
pub const MOST_STOPS: usize = 2;

/// The answers to `Topic::Stop` and `Topic::StopAtEnd`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StopKind {
    PowerCut = 1,
    /// The page cache is kept.
    Kill = 2,
}

/// The answers to `Topic::LoseData`, which is asked about each block of a write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lost {
    /// This block and those after it, with the length that they added.
    RestOfWrite = 1,
    /// The file keeps its length.
    Block = 2,
}

/// What one boot did.
#[derive(Default)]
pub struct BootRecord {
    pub promises: Vec<String>,
    /// Each point at which it could have been stopped.
    pub stop_points: Vec<Unsynced>,
}

/// What a power cut could lose at some point.
#[derive(Clone, Copy, Default)]
pub struct Unsynced {
    pub data: bool,
    /// About how many changes to data, with one for each block of a write.
    pub blocks: u32,
    pub names: bool,
}

/// What a boot that was stopped leaves for the next.
#[derive(Clone, Debug)]
pub struct Reboot {
    /// Of the next boot, from 2.
    pub number: u32,
    /// Those of all earlier boots.
    pub promises: Vec<String>,
    /// What the monotonic clock had counted.
    pub time: Duration,
    /// What the harness knows of the files, in its own form.
    pub files: Vec<u8>,
}

/// When a boot is stopped, and what that loses. A host's power cut in that boot loses the same.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub at: StopAt,
    pub loss: Loss,
}

/// A boot that does not get to its point is stopped at its end.
#[derive(Clone, Copy, Debug)]
pub enum StopAt {
    /// Counted from 0.
    Point(u32),
    /// The first point after the last strip that was preempted has gone on.
    Resumed,
    End,
}

/// Which of the changes that were not synced are lost.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Loss {
    /// The stop is a kill.
    Nothing,
    Everything,
    AllData,
    /// One block, after this many older ones. Later writes have overtaken it.
    OneBlock(u32),
    /// The oldest change to a name, and those that cannot survive without it.
    FirstName,
    /// All data but the oldest block, which tears a write.
    LaterBlocks,
    /// Each change, with a chance of 1 in this many.
    ByChance(u32),
}
