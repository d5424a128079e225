//! The reactor in which the tasks of every executor wait for I/O.
//!
//! It is the library's own, on a simulated epoll instance. No thread waits in it: the process looks
//! there as soon as it has events.

use std::cell::{Cell, OnceCell};
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

use runq_exec_core::seam::runtime::SharedReactor;

use crate::descriptors::Epoll;

#[derive(Default)]
pub struct Reactor {
    opened: OnceCell<(Arc<SharedReactor>, Rc<Epoll>)>,
    /// Holds its epoll instance, while it is being opened.
    opening: Cell<Option<Rc<Epoll>>>,
}

impl Reactor {
    pub fn get_or_open(&self) -> io::Result<Arc<SharedReactor>> {
        if let Some((reactor, _)) = self.opened.get() {
            return Ok(reactor.clone());
        }
        let epoll = Epoll::new(true);
        self.opening.set(Some(epoll.clone()));
        let reactor = SharedReactor::new();
        self.opening.take();
        let reactor = reactor?.expect("the harness has the feature `net`");
        Ok(self.opened.get_or_init(|| (reactor, epoll)).0.clone())
    }

    /// What `epoll_create` makes.
    pub fn new_epoll(&self) -> Rc<Epoll> {
        self.opening.take().unwrap_or_else(|| Epoll::new(false))
    }

    /// An event wakes only the first of a socket's waiters. Unless `only_new`, this gives the next too.
    pub fn take_woken(&self, only_new: bool) -> Vec<Waker> {
        let mut woken = Vec::new();
        if let Some((reactor, epoll)) = self.opened.get()
            && (epoll.may_have_events() || !only_new)
        {
            reactor.look(&mut woken);
        }
        woken
    }
}
