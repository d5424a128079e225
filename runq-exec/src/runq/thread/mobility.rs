//! Whether a forest may leave its thread.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mobility {
    /// All its strips are `Send`.
    Free,
    /// This many other threads are in the middle of a poll, and will want it back.
    Lent(u32),
    /// It has held something that is not `Send`.
    Pinned,
}

impl Mobility {
    #[cold]
    pub fn pinned(self) -> Self {
        assert!(
            !matches!(self, Self::Lent(_)),
            "runq-exec's own tasks and queues stay on their thread, so none can be added to a tokio \
             worker while one of its tasks is in `block_in_place`; use `tokio::spawn`"
        );
        Self::Pinned
    }
}
