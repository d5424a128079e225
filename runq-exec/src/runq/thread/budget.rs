//! The cooperative budget, which makes a task yield although what it polls is always ready.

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
const BUDGET: u8 = 128;
/// What counts as spent once a search has said that none is left.
const TAKEN_AWAY: u8 = BUDGET + 1;
/// What counts as spent while the budget does not apply.
const UNLIMITED: u8 = u8::MAX;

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
    let lent = local::with(|local| has_budget(local, cx)).then(|| waker.data());
    let outer = BORROWER.with(|borrower| borrower.replace(lent));
    let _restore = on_exit(|| BORROWER.with(|borrower| borrower.set(outer)));
    poll(&mut Context::from_waker(waker))
}

/// Takes one unit of the running task's budget. If none is left, the task is sent to the back of
/// its queue, and the caller must return `Pending`.
///
/// Under any other waker there is no budget: whoever made that waker may poll again at once, with
/// no return to our queue in between, and would spin for ever.
#[inline]
pub(crate) fn spend(cx: &Context<'_>) -> Poll<()> {
    local::with(|local| {
        if !has_budget(local, cx) {
            Poll::Ready(())
        } else if local.spent.get() < BUDGET {
            local.spent.set(local.spent.get() + 1);
            Poll::Ready(())
        } else if local.spent.get() == UNLIMITED {
            Poll::Ready(())
        } else {
            yield_to_back(cx);
            Poll::Pending
        }
    })
}

/// Like [`spend`], but takes nothing.
#[inline]
pub(crate) fn require(cx: &Context<'_>) -> Poll<()> {
    if is_spent() && local::with(|local| has_budget(local, cx)) {
        yield_to_back(cx);
        return Poll::Pending;
    }
    Poll::Ready(())
}

/// Lets a search say that the budget has run out, before an operation's first [`spend`]. How much a
/// caller has used is no more promised than the order of tasks.
#[inline]
pub(crate) fn may_run_out(cx: &Context<'_>) {
    ask(cx, Choice::Budget);
}

/// Like [`may_run_out`], before a first [`require`].
#[inline]
pub(crate) fn may_be_lacking(cx: &Context<'_>) {
    ask(cx, Choice::BudgetCheck);
}

/// Like [`may_run_out`], with the point named by `choice`.
#[inline]
pub(crate) fn ask(cx: &Context<'_>, choice: Choice) {
    if cfg!(feature = "sim")
        && is_simulated()
        && local::with(|local| has_budget(local, cx) && local.spent.get() < BUDGET)
        && choose(choice, 2) == 1
    {
        local::with(|local| local.spent.set(TAKEN_AWAY));
    }
}

/// Whether a search has said that the running task's budget ran out.
#[inline]
pub(crate) fn was_taken_away() -> bool {
    local::with(|local| local.spent.get() == TAKEN_AWAY)
}

/// Whether the running task has no budget left.
#[inline]
pub(crate) fn is_spent() -> bool {
    local::with(|local| (BUDGET..UNLIMITED).contains(&local.spent.get()))
}

/// What is left of the running task's budget, if one applies.
#[inline]
#[cfg_attr(not(feature = "internals"), allow(dead_code))]
pub fn left() -> Option<u8> {
    local::with(|local| {
        let spent = local.spent.get();
        (spent != UNLIMITED && local.running.get() != Word::NONE)
            .then(|| BUDGET.saturating_sub(spent))
    })
}

/// Sets what [`left`] gives, for the rest of the poll.
#[inline]
#[cfg_attr(not(feature = "internals"), allow(dead_code))]
pub fn set_left(left: Option<u8>) {
    let spent = left.map_or(UNLIMITED, |left| BUDGET.saturating_sub(left));
    local::with(|local| local.spent.set(spent));
}

/// Wakes the caller so that it goes to the back of its queue, even an exclusive one.
#[cold]
pub(crate) fn yield_to_back(cx: &Context<'_>) {
    local::with(|local| {
        if is_polling_with(local, cx) {
            local.edit(|forest| forest.wake(local.running.get(), Marks::SPENT));
        } else {
            cx.waker().wake_by_ref();
        }
    });
}

#[inline]
fn has_budget(local: &Local, cx: &Context<'_>) -> bool {
    is_polling_with(local, cx)
        || BORROWER.with(|borrower| borrower.get()) == Some(cx.waker().data())
}

#[inline]
fn is_polling_with(local: &Local, cx: &Context<'_>) -> bool {
    waker::word_of(cx.waker()) == Some(local.running.get())
}
