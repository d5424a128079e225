//! Which executor is current on a thread: the one entered last, or else the one that is running.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::core::Core;
use crate::reactor;
use crate::runq::{self, KeepCells, QueueId};
use crate::sync::per_thread;
use crate::time;

struct Context {
    /// Whether an `Exclusion` exists.
    excluded: Cell<bool>,
    running: RefCell<Option<Rc<Core>>>,
    entered: RefCell<Entered>,
    next_ticket: Cell<u64>,
    /// Guards with earlier tickets were made before the running executor started, and give way.
    first_live_ticket: Cell<u64>,
}

/// The executors of the guards that exist. Those can be dropped in any order, so each has a ticket.
struct Entered {
    /// Kept apart, so that a lone guard allocates nothing.
    newest: Option<(u64, Rc<Core>)>,
    /// Oldest first.
    older: Vec<(u64, Rc<Core>)>,
}

impl Entered {
    fn push(&mut self, ticket: u64, core: Rc<Core>) {
        if let Some(previous) = self.newest.replace((ticket, core)) {
            self.older.push(previous);
        }
    }

    fn remove(&mut self, ticket: u64) -> Option<Rc<Core>> {
        let (_, core) = if self.newest.as_ref()?.0 == ticket {
            std::mem::replace(&mut self.newest, self.older.pop())?
        } else {
            let index = self.older.iter().rposition(|entry| entry.0 == ticket)?;
            self.older.remove(index)
        };
        // The context has no destructor to free this.
        if self.older.is_empty() {
            self.older.shrink_to_fit();
        }
        Some(core)
    }
}

per_thread! {
    static CONTEXT: Context = Context {
        excluded: Cell::new(false),
        running: RefCell::new(None),
        entered: RefCell::new(Entered { newest: None, older: Vec::new() }),
        next_ticket: Cell::new(0),
        first_live_ticket: Cell::new(0),
    };
}

impl Context {
    fn current(&self) -> Option<Rc<Core>> {
        self.with_entered(Rc::clone)
            .or_else(|| self.running.borrow().clone())
    }

    #[inline]
    fn with_entered<T>(&self, look: impl FnOnce(&Rc<Core>) -> T) -> Option<T> {
        let entered = self.entered.borrow();
        let (ticket, core) = entered.newest.as_ref()?;
        (*ticket >= self.first_live_ticket.get()).then(|| look(core))
    }
}

pub(super) fn current() -> Option<Rc<Core>> {
    innermost().filter(|core| core.refusal.is_none())
}

fn innermost() -> Option<Rc<Core>> {
    CONTEXT.with(|context| context.current())
}

/// Has the current executor, if there is one, call `finish` as it is dropped.
#[cfg(all(feature = "net", unix))]
pub(crate) fn finish_at_drop(finish: &std::sync::Arc<super::unfinished::Finish>) {
    if let Some(core) = current() {
        core.unfinished.add(std::sync::Arc::downgrade(finish));
    }
}

/// Tells the layers below which executor is now current.
#[inline]
fn publish(core: Option<Rc<Core>>) {
    time::set_current(core.as_ref().map(|core| core.timers.clone()));
    reactor::set_current(core.map(|core| core as _));
}

/// A number below `bound` from the current executor's generator, if there is one.
#[inline]
pub fn random_below(bound: u32) -> Option<u32> {
    let draw = |core: &Rc<Core>| core.rng.below(bound);
    CONTEXT.with(|context| {
        let running = || context.running.borrow().as_ref().map(draw);
        context.with_entered(draw).or_else(running)
    })
}

/// The queue that `spawn` adds to.
#[inline]
pub fn current_queue() -> Option<QueueId> {
    let of_entered = |core: &Rc<Core>| core.refusal.is_none().then(|| core.root.spawn_queue());
    CONTEXT
        .with(|context| context.with_entered(of_entered))
        .unwrap_or_else(runq::running_queue)
}

/// Panics, as `function` has found no current executor.
#[cold]
#[track_caller]
pub fn no_executor(function: &str) -> ! {
    if let Some(refusal) = innermost().and_then(|core| core.refusal) {
        panic!("runq-exec's `{function}` {refusal}");
    }
    panic!(
        "`{function}` needs an executor, and none is running or entered on this thread; call it \
         inside `runq_exec::block_on` or `#[runq_exec::main]`, or hold `executor.enter()`"
    )
}

/// Runs `body` as if no executor were running or entered on this thread.
#[cfg(feature = "runtime")]
pub fn outside_executors<T>(body: impl FnOnce() -> T) -> T {
    CONTEXT.with(|context| {
        let (newest, older) = (None, Vec::new());
        let entered = context.entered.replace(Entered { newest, older });
        let running = context.running.take();
        let (excluded, first_live) = (context.excluded.take(), context.first_live_ticket.take());
        publish(None);
        let _restore = crate::unwind::on_exit(|| {
            let _forgotten = context.entered.replace(entered);
            context.running.replace(running);
            context.excluded.set(excluded);
            context.first_live_ticket.set(first_live);
            publish(context.current());
        });
        runq::detached::between_steps(body)
    })
}

/// The right to run an executor on this thread. There is one at most.
#[derive(Debug)]
pub struct Exclusion(PhantomData<Rc<()>>);

impl Exclusion {
    /// `None` if an executor is running.
    pub fn acquire() -> Option<Self> {
        let taken = CONTEXT.with(|context| context.excluded.replace(true));
        (!taken).then(|| Self(PhantomData))
    }
}

impl Drop for Exclusion {
    fn drop(&mut self) {
        CONTEXT.with(|context| context.excluded.set(false));
    }
}

/// Keeps an executor current while it runs.
pub(super) struct Running {
    _exclusion: Exclusion,
    _cells: KeepCells,
}

impl Running {
    #[track_caller]
    pub(super) fn begin(core: &Rc<Core>, method: &str) -> Self {
        let Some(exclusion) = Exclusion::acquire() else {
            panic!(
                "`{method}` was called inside a running executor, and would stop all its tasks; \
                 `.await` the future instead, or `spawn` it; to let other tasks run, \
                 write `yield_now().await`"
            )
        };
        CONTEXT.with(|context| {
            context.running.replace(Some(core.clone()));
            context.first_live_ticket.set(context.next_ticket.get());
        });
        runq::set_running_queue(core.refusal.is_none().then_some(&core.root));
        publish(Some(core.clone()));
        Self {
            _exclusion: exclusion,
            _cells: KeepCells::begin(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        runq::set_running_queue(None);
        CONTEXT.with(|context| {
            context.first_live_ticket.set(0);
            context.running.take()
        });
        publish(innermost());
    }
}

/// Keeps an executor current on its thread. Made by [`Executor::enter`](crate::Executor::enter).
#[must_use = "the executor is current only while the guard lives"]
pub struct EnterGuard<'a> {
    ticket: u64,
    executor: PhantomData<&'a Rc<Core>>,
}

impl EnterGuard<'_> {
    pub(super) fn new(core: &Rc<Core>) -> Self {
        CONTEXT.with(|context| {
            let ticket = context.next_ticket.replace(context.next_ticket.get() + 1);
            context.entered.borrow_mut().push(ticket, core.clone());
            publish(Some(core.clone()));
            Self {
                ticket,
                executor: PhantomData,
            }
        })
    }
}

impl Drop for EnterGuard<'_> {
    fn drop(&mut self) {
        let left = CONTEXT.with(|context| context.entered.borrow_mut().remove(self.ticket));
        publish(innermost());
        // A timer may have been set or moved meanwhile.
        if let Some(core) = left {
            core.prepare_for_foreign_loop();
        }
    }
}

impl fmt::Debug for EnterGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnterGuard").finish_non_exhaustive()
    }
}
