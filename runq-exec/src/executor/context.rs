//! Which executor is current on a thread: the one entered last, or else the one that is running.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::{Core, Executor};
use crate::driver;
use crate::runq::{self, QueueId};
use crate::sync::per_thread;

struct Context {
    /// Whether an `Exclusion` exists.
    excluded: Cell<bool>,
    running: RefCell<Option<Rc<Core>>>,
    /// Guards can be dropped in any order, so each has a ticket. Oldest first.
    entered: RefCell<Vec<(u64, Rc<Core>)>>,
    next_ticket: Cell<u64>,
    /// Guards with earlier tickets were made before the running executor started, and give way.
    first_live_ticket: Cell<u64>,
}

per_thread! {
    static CONTEXT: Context = Context {
        excluded: Cell::new(false),
        running: RefCell::new(None),
        entered: RefCell::new(Vec::new()),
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
        let (ticket, core) = entered.last()?;
        (*ticket >= self.first_live_ticket.get()).then(|| look(core))
    }
}

pub(super) fn current() -> Option<Rc<Core>> {
    CONTEXT.with(|context| context.current())
}

/// Tells the layers below which executor is now current.
fn publish_current() {
    driver::set_current(current().map(|core| core.driver.clone()));
}

/// The queue that `spawn` adds to.
#[inline]
pub(crate) fn current_queue() -> Option<QueueId> {
    CONTEXT
        .with(|context| context.with_entered(|core| core.root.entrance()))
        .or_else(runq::serving)
}

#[cold]
#[track_caller]
pub(crate) fn no_executor(function: &str) -> ! {
    panic!(
        "`{function}` needs an executor, and none is running or entered on this thread; call it \
         inside `runq_exec::block_on` or `#[runq_exec::main]`, or hold `executor.enter()`"
    )
}

/// The right to run an executor on this thread. There is one at most.
pub(crate) struct Exclusion(PhantomData<Rc<()>>);

impl Exclusion {
    pub(crate) fn acquire() -> Option<Self> {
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
        runq::set_serving(Some(&core.root));
        driver::set_current(Some(core.driver.clone()));
        Self {
            _exclusion: exclusion,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        runq::set_serving(None);
        CONTEXT.with(|context| {
            context.first_live_ticket.set(0);
            context.running.take()
        });
        publish_current();
    }
}

/// Keeps an executor current on its thread. Made by [`Executor::enter`].
#[must_use = "the executor is current only while the guard lives"]
pub struct EnterGuard<'a> {
    ticket: u64,
    executor: PhantomData<&'a Executor>,
}

impl EnterGuard<'_> {
    pub(super) fn new(core: &Rc<Core>) -> Self {
        CONTEXT.with(|context| {
            let ticket = context.next_ticket.replace(context.next_ticket.get() + 1);
            context.entered.borrow_mut().push((ticket, core.clone()));
            driver::set_current(Some(core.driver.clone()));
            Self {
                ticket,
                executor: PhantomData,
            }
        })
    }
}

impl Drop for EnterGuard<'_> {
    fn drop(&mut self) {
        let left = CONTEXT.with(|context| {
            let mut entered = context.entered.borrow_mut();
            let index = entered
                .iter()
                .rposition(|(ticket, _)| *ticket == self.ticket);
            let entry = index.map(|index| entered.remove(index));
            // The context has no destructor to free this.
            if entered.is_empty() {
                entered.shrink_to_fit();
            }
            entry
        });
        publish_current();
        // A timer may have been set or moved meanwhile.
        if let Some((_, core)) = left {
            core.prepare_for_foreign_loop();
        }
    }
}

impl fmt::Debug for EnterGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnterGuard").finish_non_exhaustive()
    }
}
