//! The budget, yields and random choices of tokio's own futures.

use std::cell::RefCell;
use std::task::{Context, Waker};

use crate::choice::{self, Choice};
use crate::executor::{director, roll_dice};
pub use crate::runq::budget::spent_budget;
use crate::runq::{self, budget};
use crate::sync::per_thread;
use crate::unwind::{on_exit, wake_all};

per_thread! {
    static DEFERRED: RefCell<Option<Vec<Waker>>> = RefCell::new(None);
}

/// Wakes `waker` once other tasks have had a turn. On a runtime's worker, that is after its next
/// look at timers and I/O.
#[inline]
pub fn defer(waker: &Waker) {
    if cfg!(feature = "sim")
        && budget::is_spent()
        && let Some(director) = director::current()
    {
        director.note_spent_budget();
    }
    let cx = &Context::from_waker(waker);
    // Another crate's `block_on` would wait for ever for a deferred wake. It does so under tokio,
    // which a search must show.
    if budget::is_spent() && !is_own(waker) && !choice::is_simulated() {
        if budget::require(cx).is_ready() {
            waker.wake_by_ref();
        }
        return;
    }
    if with_deferred(|deferred| deferred.is_none()) {
        if runq::observer().is_some() && is_own(waker) {
            // A report finds the line of an `.await` where its waker is cloned.
            drop(waker.clone());
        }
        return budget::yield_to_back(cx);
    }
    let waker = waker.clone();
    with_deferred(|deferred| deferred.get_or_insert_default().push(waker));
}

#[inline(always)]
fn with_deferred<T>(body: impl FnOnce(&mut Option<Vec<Waker>>) -> T) -> T {
    // Unlike `with`, this is inlined however a user's profile splits the crate.
    let result = DEFERRED.try_with(|deferred| body(&mut deferred.borrow_mut()));
    result.expect("it has no destructor")
}

/// Has the thread keep what is deferred, while the result lives.
pub(super) fn keep_deferred() -> impl Drop {
    let outer = with_deferred(|deferred| deferred.replace(Vec::new()));
    on_exit(|| {
        wake_all(
            with_deferred(|it| std::mem::replace(it, outer))
                .into_iter()
                .flatten(),
        )
    })
}

#[inline]
pub(super) fn any_deferred() -> bool {
    with_deferred(|deferred| deferred.as_ref().is_some_and(|it| !it.is_empty()))
}

/// Last first, as tokio does.
#[inline]
pub(super) fn wake_deferred() {
    wake_all(std::iter::from_fn(|| {
        with_deferred(|it| it.as_mut()?.pop())
    }));
}

/// Whether `waker` is that of a `block_on`, or of a task in a runq. A `Movable`'s is neither.
#[inline]
pub fn is_own(waker: &Waker) -> bool {
    runq::is_strip_waker(waker)
}

/// The branch at which a `select!` starts, if a simulation decides that.
#[inline]
pub fn select_start(branches: u32) -> Option<u32> {
    choice::is_simulated().then(|| {
        let chosen = choice::choose(Choice::SelectOrder, branches as usize) as u32;
        (roll_dice(branches).unwrap_or(0) + chosen) % branches
    })
}

/// The list in which a `watch` receiver waits, if a simulation decides that.
#[inline]
pub fn watch_list(lists: u32) -> Option<u32> {
    choice::is_simulated().then(|| choice::choose(Choice::WatchOrder, lists as usize) as u32)
}
