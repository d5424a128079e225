//! Twelve concurrency bugs, each with its fix. The benchmark also compiles this module.
//!
//! Tasks are staggered with [`work`], so that a bug stays hidden in production's order.

mod locks;
mod messages;
mod wakeups;

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use runq_exec::sim::{FailureKind, Sim};

/// All that the programs need of an executor, apart from the one that has a timeout.
pub trait Spawner: 'static {
    /// Starts `task`. The result waits for it, and panics if it has.
    fn spawn(task: impl Future<Output = ()> + 'static) -> impl Future<Output = ()> + 'static;
}

pub struct RunqExec;

impl Spawner for RunqExec {
    #[track_caller]
    fn spawn(task: impl Future<Output = ()> + 'static) -> impl Future<Output = ()> + 'static {
        let handle = runq_exec::spawn(task);
        async { handle.await.unwrap() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Buggy,
    Fixed,
}

#[derive(Clone, Copy)]
pub struct Bug {
    pub name: &'static str,
    pub program: fn(Version) -> LocalBoxFuture<'static, ()>,
    pub fails_by: FailureKind,
    /// The fewest deviations from production's order that make it fail.
    pub deviations: usize,
    /// Whether it needs runq-exec's clock, and time to pass while tasks are ready.
    pub is_timed: bool,
}

impl Bug {
    /// A simulation with the options that this program calls for.
    pub fn sim(&self) -> Sim {
        let sim = Sim::new().foreign_wait(Duration::ZERO);
        if self.is_timed {
            sim.time_passes()
        } else {
            sim
        }
    }
}

pub fn all<S: Spawner>() -> [Bug; 12] {
    macro_rules! bug {
        ($module:ident::$name:ident, $fails_by:ident, $deviations:literal) => {
            Bug {
                name: stringify!($name),
                program: |version| Box::pin($module::$name::<S>(version)),
                fails_by: FailureKind::$fails_by,
                deviations: $deviations,
                is_timed: false,
            }
        };
    }
    [
        bug!(locks::lost_update, Panic, 1),
        bug!(locks::opposite_locks, Deadlock, 1),
        bug!(locks::second_read_lock, Deadlock, 2),
        bug!(locks::futurelock, Deadlock, 2),
        bug!(messages::torn_frame, Panic, 1),
        bug!(wakeups::missed_notification, Deadlock, 1),
        bug!(messages::early_close, Panic, 1),
        Bug {
            is_timed: true,
            ..bug!(messages::late_reply, Panic, 1)
        },
        bug!(messages::full_mailboxes, Deadlock, 1),
        bug!(messages::early_reply, Panic, 1),
        bug!(wakeups::cancelled_waiter, Deadlock, 2),
        bug!(wakeups::stale_waker, Deadlock, 1),
    ]
}

/// Stands for work that takes `polls` more polls. It is no executor's own yield, which a scheduler
/// may take as a hint to run something else.
async fn work(mut polls: u32) {
    poll_fn(|cx| {
        if polls == 0 {
            return Poll::Ready(());
        }
        polls -= 1;
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
