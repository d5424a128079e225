//! Ports of tests in `tests/search/tests/memory`, under the same names.

#![expect(
    clippy::arc_with_non_send_sync,
    reason = "loom's threads are coroutines on one thread"
)]

mod litmus;
mod races;
