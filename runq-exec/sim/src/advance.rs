//! Moving a simulation's clock from a test.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use runq_exec_core::time::Instant;

use crate::world::{Stall, World};

/// Moves a simulation's clock forward by `duration`, counted from this call.
///
/// Ready tasks run until they block. Then the clock passes each deadline in turn, and the tasks
/// that it wakes run until they block too. Tasks that spin for ever, which is to say up to
/// [`max_steps`](crate::Sim::max_steps), are not waited for.
///
/// ```
/// use runq_exec::{sim::Sim, spawn, time};
/// use std::time::Duration;
///
/// Sim::new().check(|| async {
///     let nap = spawn(time::sleep(Duration::from_secs(60)));
///     time::advance(Duration::from_secs(59)).await;
///     assert!(!nap.is_finished());
///     time::advance(Duration::from_secs(1)).await;
///     assert!(nap.is_finished());
/// })
/// .unwrap();
/// ```
///
/// # Panics
/// If it is polled outside a simulation.
pub fn advance(duration: Duration) -> Advance {
    Advance(Stall::new(Instant::now() + duration))
}

/// Waits until every other task of a simulation is blocked. The clock stands still.
///
/// # Panics
/// If it is polled outside a simulation.
pub fn settle() -> Advance {
    advance(Duration::ZERO)
}

/// The future of [`advance`] and [`settle`]. Dropping it leaves the clock where it has got to.
#[must_use = "the clock does not move unless this is awaited"]
pub struct Advance(Arc<Stall>);

impl Future for Advance {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.poll(cx.waker(), || {
            let world = World::try_current().expect(
                "`time::advance` and `time::settle` need a simulation; await them in a \
                 `#[runq_exec::test]` that is not `real`, or give the executor a `ManualClock` \
                 and call its `advance` instead",
            );
            world.stalls.add(&self.0);
        })
    }
}

impl fmt::Debug for Advance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Advance")
            .field("to", &self.0.not_before)
            .finish()
    }
}
