//! The cooperative budget, which makes a task yield although what it polls is always ready.
//!
//! An operation that finds it spent is refused: it wakes its waker and is pending. A *foreign*
//! waker, which is not the task's own, may come from a combinator such as `FuturesUnordered`, which
//! then returns to the queue. Or it may come from another crate's `block_on`, which polls again at
//! once. Only the number of refusals in one poll tells the two apart, so many renew the budget.

use std::cell::Cell;
use std::task::{Context, Poll, Waker};

use super::local::{self, Local};
use super::waker;
use crate::choice::{Choice, choose, is_simulated};
use crate::runq::forest::Marks;
use crate::runq::ids::Word;
use crate::sync::per_thread;
use crate::unwind::on_exit;

/// Operations that one poll of a task may complete.
pub const BUDGET: u8 = 128;
/// What counts as spent once a search has said that none is left.
const TAKEN_AWAY: u8 = BUDGET + 1;
/// What counts as spent once an operation under a foreign waker has been refused.
const REFUSED: u8 = BUDGET + 2;
/// What counts as spent while the budget does not apply.
pub const UNLIMITED: u8 = u8::MAX;
/// Refusals under foreign wakers after which a poll's budget is renewed.
const MOST_REFUSALS: u16 = 1024;

per_thread! {
    static UNTIL_RENEWAL: Cell<u16> = Cell::new(0);
}

per_thread! {
    static BORROWER: Cell<Option<*const ()>> = Cell::new(None);
}

/// Runs `poll` under `waker`, with the budget of `cx` if that has one. The caller must not poll
/// again while [`require`] is pending.
pub(crate) fn lend<T>(
    cx: &Context<'_>,
    waker: &Waker,
    poll: impl FnOnce(&mut Context<'_>) -> T,
) -> T {
    let lent = local::with(|local| is_own(local, cx)).then(|| waker.data());
    let outer = BORROWER.with(|borrower| borrower.replace(lent));
    let _restore = on_exit(|| BORROWER.with(|borrower| borrower.set(outer)));
    poll(&mut Context::from_waker(waker))
}

/// Runs `poll` for a task that has no slot, with a whole budget. `waker` is the data of its wakers.
#[cfg(feature = "runtime")]
#[inline(always)]
pub(super) fn outside_queues<T>(waker: *const (), poll: impl FnOnce() -> T) -> T {
    BORROWER.with(|borrower| borrower.set(Some(waker)));
    local::with(|local| {
        local.running.set(Word::SLOTLESS);
        local.spent.set(0);
    });
    // `BORROWER` can stay: it counts only while something runs, and is only compared.
    let _end = on_exit(|| local::with(|local| local.running.set(Word::NONE)));
    poll()
}

/// Takes one unit of the running task's budget. If none is left, the task is sent to the back of
/// its queue, and the caller must return `Pending`.
#[inline]
pub(crate) fn spend(cx: &Context<'_>) -> Poll<()> {
    local::with(|local| {
        if local.spent.get() < BUDGET {
            local.spent.set(local.spent.get() + 1);
            Poll::Ready(())
        } else {
            refuse(cx)
        }
    })
}

/// Like [`spend`], but never refuses under a foreign waker. Code that polls a wait for readiness
/// by hand counts on that.
#[cfg(all(feature = "net", unix))]
pub(crate) fn spend_if_own(cx: &Context<'_>) -> Poll<()> {
    match local::with(|local| is_own(local, cx)) {
        true => spend(cx),
        false => Poll::Ready(()),
    }
}

/// Pending if the running task has no budget left. It takes nothing.
#[inline]
pub fn require(cx: &Context<'_>) -> Poll<()> {
    if is_spent() {
        refuse(cx)
    } else {
        Poll::Ready(())
    }
}

/// Refuses an operation that has found no budget left, unless it is exempt.
#[cold]
fn refuse(cx: &Context<'_>) -> Poll<()> {
    local::with(|local| {
        // A waker with no data, such as `Waker::noop`, leads to no task. Its owner asks only once.
        let is_probe = cx.waker().data().is_null();
        if local.spent.get() == UNLIMITED || local.running.get() == Word::NONE || is_probe {
            return Poll::Ready(());
        }
        if !is_own(local, cx) {
            if admits_foreign(local) {
                return Poll::Ready(());
            }
            // The combinator's own wake would leave the task at the front of an exclusive queue.
            local.edit(|forest| forest.wake(local.running.get(), Marks::SPENT));
        }
        yield_to_back(cx);
        Poll::Pending
    })
}

/// Counts an operation under a foreign waker that has found no budget left. True if it may go on.
fn admits_foreign(local: &Local) -> bool {
    UNTIL_RENEWAL.with(|until_renewal| {
        if local.spent.get() == BUDGET {
            local.spent.set(REFUSED);
            until_renewal.set(MOST_REFUSALS);
        }
        let Some(left) = until_renewal.get().checked_sub(1) else {
            local.spent.set(0);
            return true;
        };
        until_renewal.set(left);
        left >= MOST_REFUSALS
    })
}

/// Under a foreign waker, gives a whole budget while the result lives. A combinator may poll twice
/// in one poll of its task, so a future that has yielded cannot count on having a new one.
#[cold]
pub(crate) fn renew_if_foreign(cx: &Context<'_>) -> Option<impl Drop + use<>> {
    let is_due = is_spent() && !local::with(|local| is_own(local, cx));
    let spent = is_due.then(|| local::with(|local| local.spent.replace(0)))?;
    Some(on_exit(move || local::with(|local| local.spent.set(spent))))
}

/// Lets a search say that the budget has run out, before an operation's first [`spend`]. How much a
/// caller has used is no more promised than the order of tasks.
#[inline]
pub(crate) fn may_run_out(cx: &Context<'_>) {
    ask(cx, Choice::Budget);
}

/// Like [`may_run_out`], with the point named by `choice`.
#[inline]
pub(crate) fn ask(cx: &Context<'_>, choice: Choice) {
    if cfg!(feature = "sim")
        && is_simulated()
        && local::with(|local| is_own(local, cx) && local.spent.get() < BUDGET)
        && choose(choice, 2) == 1
    {
        local::with(|local| local.spent.set(TAKEN_AWAY));
        // A replay records this choice for the task's own waker, so foreign ones keep their share.
        UNTIL_RENEWAL.with(|it| it.set(MOST_REFUSALS + u16::from(BUDGET)));
    }
}

/// Whether a search has said that the running task's budget ran out.
#[inline]
pub(crate) fn was_taken_away() -> bool {
    local::with(|local| local.spent.get() == TAKEN_AWAY)
}

/// Whether the running task has no budget left.
#[inline]
pub fn is_spent() -> bool {
    local::with(|local| (BUDGET..UNLIMITED).contains(&local.spent.get()))
}

/// Where the thread counts what its running task has spent, or null if it runs none. This is for
/// code that cannot inline a call into this crate, and so reads and writes the count itself.
#[cfg(feature = "runtime")]
#[inline]
pub fn spent_budget() -> *const Cell<u8> {
    local::with(|local| match local.running.get() {
        Word::NONE => std::ptr::null(),
        _ => &raw const local.spent,
    })
}

/// Wakes the caller so that it goes to the back of its queue, even an exclusive one.
#[cold]
pub fn yield_to_back(cx: &Context<'_>) {
    local::with(|local| {
        if is_polling_with(local, cx) {
            local.edit(|forest| forest.wake(local.running.get(), Marks::SPENT));
        } else {
            cx.waker().wake_by_ref();
        }
    });
}

/// Whether the waker of `cx` is the running task's, or one to which that has lent its budget.
#[inline]
fn is_own(local: &Local, cx: &Context<'_>) -> bool {
    is_polling_with(local, cx)
        || BORROWER.with(|borrower| borrower.get()) == Some(cx.waker().data())
}

#[inline]
fn is_polling_with(local: &Local, cx: &Context<'_>) -> bool {
    waker::word_of(cx.waker()) == Some(local.running.get())
}
