//! One executor's poller: gathering events, and waking those who wait for them.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Token};

use super::Direction;
use super::alarm::Alarm;
use super::registry::Registry;
use super::watch::Watch;
use crate::unwind::wake_all;

// Each of mio's other tokens stands for a source.
const WAKER: Token = Token(usize::MAX - 1);
const ALARM: Token = Token(usize::MAX - 2);
const SIGNALS: Token = Token(usize::MAX - 3);

const EVENTS_PER_WAIT: usize = 1024;

pub(crate) struct Reactor {
    poller: RefCell<(mio::Poll, Events)>,
    pub(super) registry: Arc<Registry<Watch>>,
    alarm: Alarm,
    rouser: Waker,
    /// Woken whenever the process's socket for signals becomes readable.
    on_signal: OnceCell<Waker>,
    /// Gathered by `wait` for `dispatch`.
    pub(super) woken: RefCell<Vec<Waker>>,
    /// Sources that were ready, and had more waiters than were woken.
    still_awaited: RefCell<Vec<Token>>,
    /// Whether another event loop watches the poller, which every `wait` must then drain.
    embedded: Cell<bool>,
}

struct PollerWaker(mio::Waker);

impl Wake for PollerWaker {
    fn wake(self: Arc<Self>) {
        self.0.wake().expect("cannot wake the OS poller");
    }
}

impl Reactor {
    #[cold]
    pub(super) fn new(is_shared: bool) -> io::Result<Self> {
        let poll = mio::Poll::new()?;
        Ok(Self {
            registry: Arc::new(Registry::new(poll.registry().try_clone()?, is_shared)),
            alarm: Alarm::new(poll.registry(), ALARM)?,
            rouser: Arc::new(PollerWaker(mio::Waker::new(poll.registry(), WAKER)?)).into(),
            poller: RefCell::new((poll, Events::with_capacity(EVENTS_PER_WAIT))),
            on_signal: OnceCell::new(),
            woken: RefCell::default(),
            still_awaited: RefCell::default(),
            embedded: Cell::new(false),
        })
    }

    /// Wakes what `waker` makes at each event of `socket`, and as this closes. Later calls do nothing.
    pub(super) fn watch_signals(
        &self,
        socket: BorrowedFd<'_>,
        waker: fn() -> Waker,
    ) -> io::Result<()> {
        if self.on_signal.get().is_none() {
            let number = socket.as_raw_fd();
            (self.registry.os()).register(&mut SourceFd(&number), SIGNALS, Interest::READABLE)?;
            self.registry.note_observer();
            self.on_signal.get_or_init(waker);
        }
        Ok(())
    }

    /// Ends a `wait`, from any thread.
    pub(crate) fn rouser(&self) -> &Waker {
        &self.rouser
    }

    /// The poller's descriptor. An event or a wake makes it readable until the next `wait`.
    pub(crate) fn as_fd(&self) -> BorrowedFd<'_> {
        self.embedded.set(true);
        self.registry.os().as_fd()
    }

    /// On Linux, makes the descriptor readable after `timeout`, in place of any earlier request.
    pub(crate) fn arm(&self, timeout: Option<Duration>) {
        self.alarm.ring_after(timeout);
    }

    /// Gathers events, sleeping for at most `timeout`. It may return sooner, so the caller reads
    /// the clock. Runs no user code.
    #[inline]
    pub(crate) fn wait(&self, timeout: Option<Duration>) {
        let has_woken = !self.still_awaited.borrow().is_empty() && self.redeliver();
        let timeout = has_woken.then_some(Duration::ZERO).or(timeout);
        match timeout {
            None => self.gather(None),
            Some(Duration::ZERO) if !self.registry.wants_events() && !self.embedded.get() => {}
            Some(Duration::ZERO) => self.gather(timeout),
            Some(timeout) => self.gather(self.alarm.ring_within(timeout)),
        }
    }

    /// Gathers events without sleeping, and says whether `dispatch` would wake anyone.
    pub(crate) fn has_events(&self) -> bool {
        self.wait(Some(Duration::ZERO));
        !self.woken.borrow().is_empty()
    }

    /// Gathers the next waiter of each source that is still ready, and says whether any is due.
    fn redeliver(&self) -> bool {
        let woken = &mut *self.woken.borrow_mut();
        let mut tokens = self.still_awaited.borrow_mut();
        tokens.sort_unstable();
        tokens.dedup();
        tokens.retain(|&token| {
            let watch = self.registry.find(token);
            watch.is_some_and(|watch| watch.redeliver(&self.registry, woken))
        });
        !woken.is_empty()
    }

    pub(super) fn gather(&self, timeout: Option<Duration>) {
        if self.gather_batch(timeout) == EVENTS_PER_WAIT {
            self.gather_backlog();
        }
        if self.embedded.get() && !self.still_awaited.borrow().is_empty() {
            // No event would bring the other loop back for those waiters.
            self.rouser.wake_by_ref();
        }
    }

    /// A full batch may wake nobody, and the executor would then seem to have no work. The poller
    /// reports in rotation, so the bound covers every source and a flood cannot hold the thread.
    #[cold]
    fn gather_backlog(&self) {
        // kqueue reports each direction apart.
        let most_events = Direction::BOTH.len() * self.registry.source_count();
        for _ in 0..most_events.div_ceil(EVENTS_PER_WAIT) {
            if self.gather_batch(Some(Duration::ZERO)) < EVENTS_PER_WAIT {
                return;
            }
        }
    }

    /// Gives the number of events.
    fn gather_batch(&self, timeout: Option<Duration>) -> usize {
        let (poll, events) = &mut *self.poller.borrow_mut();
        match poll.poll(events, timeout) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return 0,
            Err(error) => panic!("the OS poller failed: {error}"),
        }
        let woken = &mut *self.woken.borrow_mut();
        let mut count = 0;
        for event in &*events {
            count += 1;
            match event.token() {
                WAKER => {}
                ALARM => self.alarm.note_rung(),
                SIGNALS => woken.extend(self.on_signal.get().cloned()),
                token => {
                    if let Some(watch) = self.registry.find(token)
                        && watch.deliver(event, &self.registry, woken)
                    {
                        self.still_awaited.borrow_mut().push(token);
                    }
                }
            }
        }
        count
    }

    /// Wakes every source, and lets go of it.
    pub(super) fn close(&self) {
        for watch in self.registry.watches() {
            watch.evict(&self.registry, &mut self.woken.borrow_mut());
        }
        (self.woken.borrow_mut()).extend(self.on_signal.get().cloned());
        self.dispatch();
    }

    /// Wakes whoever waits on the events that were gathered.
    #[inline]
    pub(crate) fn dispatch(&self) {
        if !self.woken.borrow().is_empty() {
            self.wake_gathered();
        }
    }

    fn wake_gathered(&self) {
        let mut woken = self.woken.take();
        wake_all(woken.drain(..));
        // A waker may have re-entered, and gathered more.
        woken.append(&mut self.woken.borrow_mut());
        self.woken.replace(woken);
    }
}
