//! The cooperative budget, for loops that never have to wait.

use std::future::poll_fn;

use crate::runq::budget;

/// Takes one unit of the task's budget, and gives way to other tasks if none is left.
///
/// Each poll of a task has 128 units, and a socket or timer that is ready takes one. A task that
/// runs out goes to the back of its queue, even an exclusive one.
///
/// Other crates' channels and locks have no such bound here, `tokio::sync` included: a loop over
/// one that is always ready keeps the thread, unless it calls this.
///
/// All that a task polls shares its budget, such as the children of a [`scope`](crate::scope()) or
/// of a `FuturesUnordered`. On another crate's executor this is always ready.
///
/// Joining a task takes no unit, and `now_or_never` is never refused for want of one. Another
/// crate's `block_on` inside a task cannot give way, so its budget is renewed.
///
/// Dropping the future does nothing.
///
/// ```
/// runq_exec::block_on(async {
///     let neighbour = runq_exec::spawn(async {});
///     while !neighbour.is_finished() {
///         runq_exec::consume_budget().await;
///     }
/// });
/// ```
pub async fn consume_budget() {
    poll_fn(|cx| {
        budget::may_run_out(cx);
        budget::spend(cx)
    })
    .await;
}
