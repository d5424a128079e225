//! tokio's yield: a task that has yielded or has used up its budget is woken after the others.

use std::cell::RefCell;
use std::task::{Context, Waker};

use runq_exec_core::seam::runtime::{is_simulated, observer, require_budget};
use runq_exec_core::seam::{self, is_budget_spent, is_strip_waker, per_thread};

per_thread! {
    static DEFERRED: RefCell<Option<Vec<Waker>>> = RefCell::new(None);
}

/// Wakes `waker` once other tasks have had a turn. On a runtime's worker, that is after its next
/// look at timers and I/O.
#[inline]
pub(crate) fn defer(waker: &Waker) {
    if is_budget_spent() {
        runq_bridge::search().inspect(|it| it.note_spent_budget());
    }
    let cx = &Context::from_waker(waker);
    // Another crate's `block_on` would wait for ever for a deferred wake. It does so under tokio,
    // which a search must show.
    if is_budget_spent() && !is_strip_waker(waker) && !is_simulated() {
        if require_budget(cx).is_ready() {
            waker.wake_by_ref();
        }
        return;
    }
    if with_deferred(|deferred| deferred.is_none()) {
        if observer().is_some() && is_strip_waker(waker) {
            // A report finds the line of an `.await` where its waker is cloned.
            drop(waker.clone());
        }
        return seam::yield_to_back(cx);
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

/// While the result lives, `defer` collects the wakers on this thread, for `wake_deferred`.
#[cfg(feature = "rt")]
pub(crate) fn keep_deferred() -> impl Drop {
    let outer = with_deferred(|deferred| deferred.replace(Vec::new()));
    seam::on_exit(|| {
        let left = with_deferred(|it| std::mem::replace(it, outer));
        seam::wake_all(left.unwrap_or_default());
    })
}

#[cfg(feature = "rt")]
#[inline]
pub(crate) fn any_deferred() -> bool {
    with_deferred(|deferred| deferred.as_ref().is_some_and(|it| !it.is_empty()))
}

/// Last first, as tokio does.
#[cfg(feature = "rt")]
#[inline]
pub(crate) fn wake_deferred() {
    let pop = || with_deferred(|it| it.as_mut()?.pop());
    seam::wake_all(std::iter::from_fn(pop));
}
