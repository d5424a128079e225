//! What a call of one of std's or parking_lot's locks does, worked out from its backtrace.

use runq_exec_search::model::{LockKind, Share};
use runq_exec_sim::run::{Frame, Frames};

/// The crate and the module of each lock's own code, below its guards.
const LOCKS: [(&str, &str, LockKind); 4] = [
    ("std", "sys/sync/mutex/futex", LockKind::Mutex),
    ("std", "sys/sync/rwlock/futex", LockKind::RwLock),
    ("parking_lot", "raw_mutex", LockKind::Mutex),
    ("parking_lot", "raw_rwlock", LockKind::RwLock),
];

/// A call that is under way.
pub(super) struct LockCall {
    pub kind: LockKind,
    pub is_std: bool,
    /// Whether it is in parking_lot's table of waiters, and not at the lock's own word.
    pub is_parking: bool,
    /// Whether it is past its first attempt.
    is_slow: bool,
    /// The outermost of the lock's own functions.
    name: String,
}

/// An atomic operation, as far as it tells one step of a call from another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Load,
    Write,
    FailedWrite,
}

/// What an operation means for the caller's hold on the lock.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// The caller has the lock by the time that the call returns.
    Take(Share),
    Convert(Share),
    Release,
}

impl LockCall {
    pub fn of(frames: &Frames) -> Option<Self> {
        let lock_of = |frame: &Frame| LOCKS.iter().find(|it| frame.is_in(it.0, it.1));
        let first = frames.0.iter().position(|it| lock_of(it).is_some())?;
        let (inner, rest) = frames.0.split_at(first);
        let lock = lock_of(&rest[0])?;
        let own = rest.iter().filter(|frame| lock_of(frame) == Some(lock));
        let mut names = Vec::from_iter(own.map(Frame::name));
        let is_in_core = |frame: &Frame| {
            let origin = frame.file.as_ref().unwrap_or(&frame.function);
            origin.contains("parking_lot_core")
        };
        Some(Self {
            kind: lock.2,
            is_std: lock.0 == "std",
            is_parking: inner.iter().any(is_in_core),
            is_slow: (names.iter()).any(|it| it.ends_with("_slow") || it.ends_with("_contended")),
            name: names.pop()?,
        })
    }

    /// What the call asks for.
    pub fn share(&self) -> Share {
        let has = |word| self.name.contains(word);
        match self.kind {
            LockKind::RwLock if has("read") || has("shared") || has("upgradable") => Share::Reading,
            LockKind::RwLock => Share::Writing,
            _ => Share::Lock,
        }
    }

    /// A call makes several operations, and its effect must be counted once. So this gives `None` for
    /// all but one of them: the first, or in a `try_` call the write that succeeds.
    pub fn effect(&self, access: Access) -> Option<Effect> {
        let (name, share) = (self.name.as_str(), self.share());
        let is_load = access == Access::Load;
        match name {
            _ if self.is_slow => None,
            "upgrade" => Some(Effect::Convert(Share::Writing)),
            _ if name.starts_with("downgrade") => Some(Effect::Convert(Share::Reading)),
            // It may yet time out.
            _ if name.starts_with("try_upgrade") => Some(Effect::Convert(Share::Lock)),
            _ if name.starts_with("try_") => {
                (access == Access::Write).then_some(Effect::Take(share))
            }
            _ if name.contains("unlock") => {
                (is_load == name.contains("upgradable")).then_some(Effect::Release)
            }
            _ if name.starts_with("lock") || name == "read" || name == "write" => {
                (is_load == (share == Share::Reading)).then_some(Effect::Take(share))
            }
            _ => None,
        }
    }
}

/// Whether the caller waits on one of std's `Condvar`s, which releases a mutex unseen.
pub(super) fn is_in_condvar(frames: &Frames) -> bool {
    let is_it = |frame: &Frame| frame.is_in("std", "sys/sync/condvar/futex");
    frames.0.iter().any(is_it)
}
