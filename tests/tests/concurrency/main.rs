//! `select!`, `join!`, the cooperative budget and blocking work.

#![forbid(unsafe_code)]

mod blocking;
mod budget;
mod join;
mod select;

use runq_exec_tests::{CountingAllocator, with_deadline};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Runs `test` on a new executor, with a deadline.
fn run<T: Send + 'static>(test: impl AsyncFnOnce() -> T + Send + 'static) -> T {
    with_deadline(|| runq_exec::block_on(test()))
}
