//! `scope`, `JoinSet`, `AbortHandle`, and tasks' ids and names.

#![forbid(unsafe_code)]

mod abort_handle;
mod identity;
mod join_set;
mod panics;
mod scope;
mod together;

use runq_exec_tests::with_deadline;

/// Runs `test` on a new executor, with a deadline.
fn run<T: Send + 'static>(test: impl AsyncFnOnce() -> T + Send + 'static) -> T {
    with_deadline(|| runq_exec::block_on(test()))
}
