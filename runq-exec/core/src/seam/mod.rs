//! All that the project's other crates use of the executor's insides. It is no public interface, and
//! any release may change it.
//!
//! A simulation installs four things on its thread, and the executor asks them where it would
//! otherwise decide for itself or ask the OS.
//!
//! | Install | With | To decide |
//! |---|---|---|
//! | [`Director`] | [`install_director`] | which strip runs, and what happens when none can |
//! | [`Chooser`] | [`install_chooser`] | the order of `select!` and its like |
//! | [`SimulatedTime`] | [`SimulatedTime::install`] | the time outside an executor |
//! | `net::Network` | `net::install` | what a socket is |
//!
//! The rest lets it observe wakes, look at queues and timers, and run one strip at a time. The
//! feature `runtime` adds a module for building a runtime whose work moves between threads.

/// Gives other crates some private methods of a public type, as a trait.
macro_rules! expose {
    ($Trait:ident for $Type:ident {$(
        $(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $output:ty)?;
    )*}) => {
        #[doc = concat!("More methods of [`", stringify!($Type), "`].")]
        pub trait $Trait {
            $($(#[$doc])* fn $name($($argument: $type),*) $(-> $output)?;)*
        }

        #[doc(hidden)]
        impl $Trait for $Type {$(
            #[inline(always)]
            #[track_caller]
            fn $name($($argument: $type),*) $(-> $output)? {
                $Type::$name($($argument),*)
            }
        )*}
    };
}

#[cfg(feature = "runtime")]
pub mod runtime;

pub use crate::blocking::threads::{ThreadRole, starting_thread};
pub use crate::choice::{Choice, Chooser, choose, install as install_chooser};
pub use crate::executor::director::{
    Directed, Director, Job, JobDelay, JobRunner, current as current_director,
    install as install_director,
};
pub use crate::executor::{
    Exclusion, Run, current_queue, no_executor, random_below, spawn_current,
};
#[cfg(all(feature = "net", unix))]
pub use crate::reactor::refresh as refresh_reactor;
pub use crate::runq::budget::{is_spent as is_budget_spent, yield_to_back};
pub use crate::runq::{
    Burst, Key, Leaf, Observed, Outcome, Progress, QueueId, QueueView, Runnable, StripView,
    TaskRef, Unspawned, WaitNote, find_above, is_polling, is_strip_waker, mark_serials,
    observe_destructor_panics, place_of, renew_waker, set_observer, wake_slot, woken_strip,
};
pub use crate::sync::{lock_std, per_thread};
pub use crate::time::current::{SimulatedTime, with_current as with_timers};
pub use crate::time::timers::Timers;
pub use crate::unwind::{FirstPanic, Payload, catch, discard, message, on_exit, wake_all};

/// What a simulated network implements.
#[cfg(all(feature = "net", unix))]
pub mod net {
    pub use crate::net::simulated::*;
    use crate::reactor::Ready;
    pub use crate::reactor::{Direction, Waiter, Waiters};

    expose!(ReadyExt for Ready {
        /// These kinds if `condition` holds, and otherwise none.
        fn only_if(self: Self, condition: bool) -> Ready;
    });
}

use std::panic::Location;

use crate::executor::{EnterGuard, Executor, Handle};
use crate::group::Group;
use crate::runq::{self, Id, Runq};
use crate::task::JoinHandle;
use crate::time::{Instant, ManualClock};

expose!(RunqExt for Runq {
    /// A handle to a queue that is alive.
    fn from_id(id: QueueId) -> Runq;
    /// Its place in the thread's forest.
    fn id(self: &Self) -> QueueId;
    /// The queue at the top of its tree.
    fn root(self: &Self) -> Runq;
    /// Runs some of its strips.
    fn run(self: &Self, burst: Burst<'_, '_>) -> Progress;
    /// Whether a burst would do anything.
    fn has_work(self: &Self) -> bool;
    /// Whether it has no strip, ready or blocked.
    fn is_vacant(self: &Self) -> bool;
    /// Whether its executor is gone.
    fn is_closed(self: &Self) -> bool;
    /// Drops the strips that have been killed. True if there were any.
    fn drop_killed(self: &Self) -> bool;
    /// Shows `visit` the strips that could run next, in order, while it returns true.
    fn visit_runnable(self: &Self, visit: impl FnMut(Runnable) -> bool);
    /// Every queue and strip at and below it.
    fn survey(self: &Self) -> Vec<QueueView>;
});

expose!(ExecutorExt for Executor {
    /// Makes it the running executor. `method` names the caller in the panic if there is one.
    fn start(self: &Self, method: &str) -> Run<'_>;
    /// Like [`Executor::enter`], for an owner that keeps the guard beside the executor.
    fn enter_unbounded(self: &Self) -> EnterGuard<'static>;
});

expose!(HandleExt for Handle {
    /// The handle that [`Handle::current`] gives in `queue` and below it, from now on.
    fn default_below(queue: &Runq) -> Handle;
    /// Whether such a handle, and those below it, cancel what they spawn.
    fn set_refusing(self: &Self, refusing: bool);
});

expose!(ClockExt for ManualClock {
    /// How often it has been read.
    fn readings(self: &Self) -> u64;
    /// Moves it forward to `instant`, unless it is there already.
    fn advance_to(self: &Self, instant: Instant);
});

expose!(InstantExt for Instant {
    /// The deadline of a timer that is never to fire.
    fn never() -> Instant;
});

/// The queue of a group.
pub fn queue_of(group: &Group) -> &Runq {
    &group.queue
}

/// The group at the top of the tree that `group` is in.
pub fn root_of(group: &Group) -> Group {
    let queue = group.queue.root();
    Group { queue }
}

/// The place of `id` among those that its thread has given out.
pub fn serial_of(id: Id) -> u64 {
    id.serial()
}

/// Adds a task to a queue of the thread's forest, as if it had been spawned at `place`.
#[inline(always)]
pub fn spawn_at<F: Future + 'static>(
    queue: QueueId,
    future: &mut Unspawned<F>,
    name: Option<&str>,
    place: &'static Location<'static>,
) -> JoinHandle<F::Output> {
    JoinHandle::new(runq::spawn(queue, future, name.map(Into::into), place))
}
