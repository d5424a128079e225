//! What every simulated file has, and how it tells of a change.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_int;
use std::io::IoSlice;
use std::os::fd::OwnedFd;
use std::ptr;
use std::rc::{Rc, Weak};
use std::time::Duration;

use runq_exec_core::tag::{Tags, Wait};

use super::error::{Result, fail};

/// A set of the bits that `poll` and epoll report.
pub type Events = u32;

pub const IN: Events = libc::EPOLLIN as _;
pub const OUT: Events = libc::EPOLLOUT as _;
pub const ERROR: Events = libc::EPOLLERR as _;
pub const HUNG_UP: Events = libc::EPOLLHUP as _;
pub const READ_CLOSED: Events = libc::EPOLLRDHUP as _;
/// Sockets and pipes report each of the first two under a second name too.
pub const READABLE: Events = IN | libc::EPOLLRDNORM as Events;
pub const WRITABLE: Events = OUT | libc::EPOLLWRNORM as Events;
/// For a change that concerns whoever watches the file, such as its end.
pub const ANY: Events = !0;

pub fn only_if(condition: bool, events: Events) -> Events {
    if condition { events } else { 0 }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    StreamSocket,
    /// A socket that keeps the bounds of its messages.
    MessageSocket,
    Pipe,
    Counter,
    Timer,
    Epoll,
}

pub trait File: Any {
    fn kind(&self) -> Kind;

    fn state(&self) -> &State;

    fn readiness(&self) -> Events;

    /// Gives up to `room` bytes of a stream, or a whole message.
    fn receive(&self, _room: usize, _peeks: bool) -> Result<Message<Vec<u8>>> {
        fail(libc::EINVAL)
    }

    /// Takes the descriptors out of `message`, if it sends any of it.
    fn send(&self, _message: &mut Outgoing<'_>) -> Result<usize> {
        fail(libc::EINVAL)
    }

    /// What `FIONREAD` gives.
    fn unread(&self) -> Result<usize> {
        fail(libc::ENOTTY)
    }

    /// How long a call may block for [`IN`] or [`OUT`].
    fn timeout(&self, _awaited: Events) -> Option<Duration> {
        None
    }

    fn access_mode(&self) -> c_int {
        libc::O_RDWR
    }

    /// Calls on files with the same channel may race.
    fn channel(&self) -> usize {
        ptr::from_ref(self.state()).addr()
    }
}

impl dyn File {
    pub fn downcast<T: File>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.kind(), Kind::StreamSocket | Kind::Pipe)
    }
}

/// What passes through a file in one call.
#[derive(Default)]
pub struct Message<Bytes> {
    pub bytes: Bytes,
    /// The `sockaddr` of its sender or its receiver, if it has one.
    pub address: Vec<u8>,
    pub controls: Vec<Control>,
    pub descriptors: Vec<Passed>,
}

pub type Outgoing<'a> = Message<Vec<IoSlice<'a>>>;

impl From<Vec<u8>> for Message<Vec<u8>> {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }
}

impl Outgoing<'_> {
    pub fn len(&self) -> usize {
        self.bytes.iter().map(|it| it.len()).sum()
    }

    /// A copy of `count` bytes from `start` on, or of as many as there are.
    pub fn copy(&self, mut start: usize, count: usize) -> Vec<u8> {
        let mut copy = Vec::new();
        for part in &self.bytes {
            let rest = &part[start.min(part.len())..];
            copy.extend_from_slice(&rest[..rest.len().min(count - copy.len())]);
            start = start.saturating_sub(part.len());
        }
        copy
    }
}

/// One item of ancillary data.
pub struct Control {
    pub level: c_int,
    pub kind: c_int,
    pub data: Vec<u8>,
}

/// A descriptor on its way through a Unix socket. No table has its number meanwhile.
pub struct Passed {
    pub number: OwnedFd,
    pub file: Option<Rc<dyn File>>,
}

/// Hears of each change to a file.
pub trait Watcher {
    fn hear(self: Rc<Self>, events: Events);
}

/// What all the duplicates of a descriptor share, whatever its kind.
#[derive(Default)]
pub struct State {
    pub is_nonblocking: Cell<bool>,
    /// Threads wait on the tags [`IN`] and [`OUT`]. They have the type of the futexes' tags, so that
    /// the table is compiled once.
    tags: OnceCell<Tags<usize>>,
    watchers: RefCell<Vec<Weak<dyn Watcher>>>,
}

impl State {
    /// Ends at the next change that may bring any of `events`, an error or the end.
    pub fn next_change(&self, events: Events) -> Wait<usize> {
        let tags = [(IN, READABLE), (OUT, WRITABLE)];
        let is_awaited = |kinds| events & kinds != 0 || events & (READABLE | WRITABLE) == 0;
        let awaited = tags.into_iter().filter(|it| is_awaited(it.1));
        (self.tags.get_or_init(Tags::new)).wait_any(awaited.map(|it| it.0 as usize))
    }

    pub fn watch(&self, watcher: Weak<dyn Watcher>) {
        let mut watchers = self.watchers.borrow_mut();
        watchers.retain(|it| it.strong_count() > 0);
        watchers.push(watcher);
    }

    /// The file may now have some of these events.
    pub fn notify(&self, events: Events) {
        if let Some(tags) = self.tags.get() {
            for tag in [IN, OUT].into_iter().filter(|tag| tag & events != 0) {
                tags.signal(&(tag as usize));
            }
        }
        for watcher in self.watchers.borrow().iter().filter_map(Weak::upgrade) {
            watcher.hear(events);
        }
    }
}
