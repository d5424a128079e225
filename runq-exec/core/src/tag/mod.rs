//! Tags: values that name sets of wakers, for blocking until something has happened.

mod locked;
mod table;
mod wait;

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use locked::LockedTable;
pub use wait::Wait;

/// A table that maps tags to the tasks waiting for them. It works on any executor and, if the tags
/// are `Send`, across threads. A clone is the same table.
///
/// It is not an event queue: a signal with no waiter is forgotten. To wait for a condition, make
/// the wait, check the condition, and only then await. Waiters wake oldest first.
///
/// Predicates run while the table is locked. One that uses its own table panics.
///
/// ```
/// use runq_exec::tag::Tags;
///
/// runq_exec::block_on(async {
///     let doors = Tags::new();
///     let opened = runq_exec::spawn(doors.wait_any(["front", "back"]));
///     assert_eq!(doors.signal(&"cellar"), 0);
///     assert_eq!(doors.signal(&"back"), 1);
///     assert_eq!(opened.await.unwrap(), "back");
/// });
/// ```
pub struct Tags<T> {
    tags: Arc<LockedTable<T>>,
}

impl<T: Eq + Hash + Clone> Tags<T> {
    /// An empty table.
    pub fn new() -> Self {
        Self {
            tags: Arc::new(LockedTable::new()),
        }
    }

    /// Waits, from now, for `tag` to be signalled.
    #[track_caller]
    pub fn wait(&self, tag: T) -> Wait<T> {
        Wait::register(&self.tags, |table, waiter| table.add_tag(waiter, tag))
    }

    /// Waits, from now, for the first of `tags` to be signalled. With no tags it never completes.
    #[track_caller]
    pub fn wait_any(&self, tags: impl IntoIterator<Item = T>) -> Wait<T> {
        let tags: Vec<T> = tags.into_iter().collect();
        Wait::register(&self.tags, |table, waiter| {
            tags.into_iter().for_each(|tag| table.add_tag(waiter, tag));
        })
    }

    /// Waits, from now, for the signal of a tag that `accepts`. Every signal asks every such
    /// predicate, so prefer concrete tags where there are many waiters.
    #[track_caller]
    pub fn wait_where(&self, accepts: impl FnMut(&T) -> bool + Send + 'static) -> Wait<T> {
        let predicate = Box::new(accepts);
        Wait::register(&self.tags, |table, waiter| {
            table.add_predicate(waiter, predicate)
        })
    }

    /// Wakes every waiter for `tag`, and returns how many there were.
    pub fn signal(&self, tag: &T) -> usize {
        self.tags.change(|table, after| table.signal(tag, after))
    }

    /// Wakes the oldest waiter for `tag`. False if there is none.
    pub fn signal_one(&self, tag: &T) -> bool {
        self.tags
            .change(|table, after| table.signal_one(tag, after))
    }

    /// Wakes every waiter for a tag that `accepts`, and returns how many there were. It is asked
    /// once for each tag that is waited for. [`wait_where`](Self::wait_where) waits name no tag,
    /// so they are not woken.
    pub fn signal_where(&self, mut accepts: impl FnMut(&T) -> bool) -> usize {
        self.tags
            .change(|table, after| table.signal_where(&mut accepts, after))
    }
}

impl<T: Eq + Hash + Clone> Default for Tags<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Tags<T> {
    fn clone(&self) -> Self {
        Self {
            tags: self.tags.clone(),
        }
    }
}

impl<T> fmt::Debug for Tags<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tags").finish_non_exhaustive()
    }
}
