//! The procedural macros of runq-exec. Use them through that crate, which re-exports them.

#![forbid(unsafe_code)]

mod command;
mod entry;
mod function;
mod kind;
mod manifest;
mod on_executor;
mod options;
mod simulated;
mod tokens;

use proc_macro::TokenStream;

use kind::Kind;

/// Runs an `async fn` on a new executor, making it an ordinary function.
///
/// The function keeps its return type, visibility and other attributes. It need not be `main`, and
/// any other may take arguments. When it returns, the executor is dropped, and with it every task
/// that has not finished.
///
/// ```
/// #[runq_exec::main]
/// async fn main() {
///     let task = runq_exec::spawn(async { 6 * 7 });
///     assert_eq!(task.await.unwrap(), 42);
/// }
/// ```
///
/// | Option | Effect |
/// |---|---|
/// | `exclusive` | The executor is exclusive, not fair: a task runs until it blocks or ends. |
/// | `crate = "path"` | Where runq-exec is, when it is reached through another crate's re-export. A name given to it in `Cargo.toml` is found without this. |
///
/// # Panics
///
/// The function panics if it is called while an executor is running on the same thread.
#[proc_macro_attribute]
pub fn main(options: TokenStream, item: TokenStream) -> TokenStream {
    entry::expand(Kind::Main, options.into(), item.into()).into()
}

/// Makes a function a test that runs in the simulation: by default once, in production's order, on
/// virtual time.
///
/// An `async fn` runs on a new executor. In a plain `fn`, the executors and pools that it makes are
/// simulated. The test may return what any test may, and be marked `#[should_panic]` or
/// `#[ignore]`. A task's panic fails it, unless the `JoinError` is received. A failure panics with a
/// report, which ends in the command that replays it.
///
/// ```test_harness
/// use runq_exec::time::{Duration, Instant, sleep};
///
/// #[runq_exec::test(schedules = 100)]
/// async fn naps_overlap() {
///     let (start, hour) = (Instant::now(), Duration::from_secs(3600));
///     let naps = [hour, hour].map(|length| runq_exec::spawn(sleep(length)));
///     for nap in naps {
///         nap.await.unwrap();
///     }
///     assert_eq!(start.elapsed(), hour);
/// }
/// ```
///
/// | Option | Effect |
/// |---|---|
/// | `schedules = N` | Searches `N` schedules. |
/// | `exhaustive` | Runs every schedule once. |
/// | `seed = N` | Seeds the search and `sim::random`. The default is 0. |
/// | `fixed` | Ignores `RUNQ_SCHEDULES`, `RUNQ_SEED` and `RUNQ_MAX_TIME`. |
/// | `real` | No simulation: the real clock, sockets and threads. Only this works without the feature `sim`. |
/// | `exclusive`, `crate = "path"` | As for [`macro@main`]. Only these go with `real`. |
/// | `time_passes`, `spurious_polls`, `new_wakers`, `forbid_leaks`, `max_steps = N` | As the methods of `Sim`. The first three add choices to a search. |
/// | `jitter`, `max_time`, `shrink_time`, `foreign_wait`, `watchdog` | As the methods of `Sim`. Each takes a `Duration`: `max_time = Duration::from_secs(5)`. |
///
/// | Variable | Effect |
/// |---|---|
/// | `RUNQ_SCHEDULES=1000` | Searches that many schedules in each test. |
/// | `RUNQ_SEED=7`, `RUNQ_SEED=random` | Replaces each test's seed. A random one is printed. |
/// | `RUNQ_MAX_TIME=30s` | Searches each test for that long, or until `RUNQ_SCHEDULES` is reached. |
/// | `RUNQ_REPLAY=token` | Replays a failure in the test that it came from. Others run as usual. |
///
/// An empty variable is unset, and a malformed one is an error. `RUNQ_MAX_TIME` also lifts a test's
/// own `schedules`, unless the test is exhaustive. `#[should_panic]` passes if any schedule fails,
/// and looks for `expected` in the cause and the deviations.
///
/// Under `cargo runq test` the command makes the search, except that a test which is `exhaustive`
/// or `#[should_panic]` still searches itself. Under `--real` the test keeps its own simulation.
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    entry::expand(Kind::Test, options.into(), item.into()).into()
}
