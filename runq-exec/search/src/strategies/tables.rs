//! What several strategies keep for each task.

use crate::model::TaskIndex;
use crate::strategy::Ready;

/// The place of the ready task with the highest priority.
pub(super) fn highest(ready: &[Ready], priority: impl Fn(TaskIndex) -> i64) -> usize {
    let places = 0..ready.len();
    places
        .max_by_key(|&place| priority(ready[place].task))
        .unwrap_or(0)
}

/// The entry for `task`, in a table that grows to have one.
pub(super) fn entry<T: Clone + Default>(table: &mut Vec<T>, task: TaskIndex) -> &mut T {
    if table.len() <= task {
        table.resize(task + 8, T::default());
    }
    &mut table[task]
}
