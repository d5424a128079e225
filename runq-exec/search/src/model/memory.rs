//! What a record says of memory, under `cargo runq test --weak-memory`.

use super::task::TaskIndex;

/// With the numbers that C gives them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ordering {
    Relaxed = 0,
    Acquire = 2,
    Release = 3,
    AcqRel = 4,
    SeqCst = 5,
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    Free,
    Load(Ordering),
    Store(Ordering),
    /// A read-modify-write operation.
    Update(Ordering),
    FailedExchange(Ordering),
}

impl AccessKind {
    /// `None` for a plain access.
    pub fn ordering(self) -> Option<Ordering> {
        match self {
            Self::Load(it) | Self::Store(it) | Self::Update(it) | Self::FailedExchange(it) => {
                Some(it)
            }
            Self::Read | Self::Write | Self::Free => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub kind: AccessKind,
    pub task: u32,
    /// The innermost return address outside std, counted from the start of the program.
    pub site: u32,
}

impl Access {
    pub fn task(self) -> TaskIndex {
        self.task as TaskIndex
    }
}

/// Two accesses to one place that nothing orders, one of them a plain write.
pub struct DataRace {
    pub earlier: Access,
    pub later: Access,
    /// A store that came after the earlier one, and a load that read it and came before the later.
    /// With stronger orderings, these would order the two.
    pub link: Option<[Access; 2]>,
}

/// A load that has missed a store, or a store that has taken effect before an earlier one.
pub struct Reordering {
    /// Its place among the run's deviations.
    pub deviation: usize,
    pub own: Access,
    pub other: Access,
    /// What the load has read or the store has written, and what the other has written.
    pub values: [u64; 2],
}
