//! What a test can ask of the simulation that is running it.

use std::fmt::Display;
use std::ops::Range;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use runq_exec_search::model::Topic;

use super::run::Simulation;
use super::world::outside_simulation;

#[track_caller]
fn simulation(function: &str) -> Rc<Simulation> {
    let Some(simulation) = Simulation::current() else {
        outside_simulation(function)
    };
    simulation
}

/// Whether the calling thread is in a simulation.
pub fn is_active() -> bool {
    Simulation::current().is_some()
}

/// Whether this run is the one that a report describes: the last of a search that failed, or the
/// replay of a token. A log filter can use this to keep the search's other runs quiet.
///
/// With tracing-subscriber, that filter is `dynamic_filter_fn(|_, _| !sim::is_active() ||
/// sim::is_final_replay())`. `filter_fn` will not do, as it remembers its first answer for each log
/// statement.
pub fn is_final_replay() -> bool {
    Simulation::current().is_some_and(|simulation| simulation.is_final_replay())
}

/// Adds a line to the schedule in a failure's report. Outside the final replay it does nothing.
pub fn note(text: impl Display) {
    if let Some(simulation) = Simulation::current() {
        simulation.note(|| text.to_string());
    }
}

/// A random number, which the failure's token reproduces.
///
/// Each task has a stream of its own, so shrinking a schedule leaves the values as they were. An
/// exhaustive search cannot try them all: for a few alternatives, use [`choose`].
///
/// # Panics
/// Outside a simulation.
#[track_caller]
pub fn random() -> u64 {
    simulation("random").draw()
}

/// A [`random`] number in `range`.
///
/// # Panics
/// If `range` is empty, or outside a simulation.
#[track_caller]
pub fn random_range(range: Range<u64>) -> u64 {
    assert!(
        !range.is_empty(),
        "`sim::random_range({range:?})` has no number to give"
    );
    let bits = simulation("random_range").draw();
    let scaled = u128::from(bits) * u128::from(range.end - range.start);
    range.start + (scaled >> 64) as u64
}

/// Lets the search pick a number below `options`.
///
/// Schedule 1 picks 0, and any other number is a deviation, so a shrunk failure keeps only those
/// that matter. An exhaustive search tries each.
///
/// # Panics
/// If `options` is zero, or outside a simulation.
#[track_caller]
pub fn choose(options: usize) -> usize {
    assert!(options > 0, "`sim::choose(0)` has no number to give");
    simulation("choose").ask(Topic::Choose, options)
}

/// Marks a future that the search may cancel at any of its await points, to test that it is safe
/// to drop. The output is `None` if it was. Outside a simulation it never is.
///
/// A search starts by cancelling at each point in turn.
///
/// ```
/// use std::cell::Cell;
/// use runq_exec::sim::{self, Sim};
///
/// let failure = Sim::new().check(|| async {
///     let (from, to) = (Cell::new(10), Cell::new(0));
///     sim::cancellable(async {
///         from.set(0);
///         runq_exec::yield_now().await;
///         to.set(10);
///     })
///     .await;
///     assert_eq!(from.get() + to.get(), 10);
/// });
/// assert_eq!(failure.unwrap_err().schedules(), 2);
/// ```
pub fn cancellable<F: IntoFuture>(future: F) -> Cancellable<F::IntoFuture> {
    Cancellable {
        future: Some(future.into_future()),
    }
}

pin_project! {
    /// The future of [`cancellable`]. Dropping it drops the one inside.
    #[derive(Debug)]
    #[must_use = "futures do nothing unless polled"]
    pub struct Cancellable<F> {
        #[pin]
        future: Option<F>,
    }
}

impl<F: Future> Future for Cancellable<F> {
    type Output = Option<F::Output>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut slot = self.project().future;
        let future = slot.as_mut().as_pin_mut();
        let future = future.expect("a `Cancellable` was polled after it had ended");
        let cancels = |simulation: Rc<Simulation>| simulation.ask(Topic::Cancel, 2) == 1;
        let output = match future.poll(cx) {
            Poll::Ready(output) => Some(output),
            Poll::Pending if Simulation::current().is_some_and(cancels) => None,
            Poll::Pending => return Poll::Pending,
        };
        slot.set(None);
        Poll::Ready(output)
    }
}
