//! epoll(7). A change to a file queues its interest, and a wait reports the queued ones that are
//! still ready. One that is not edge-triggered is then queued again.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::c_int;
use std::rc::{Rc, Weak};

use libc::{EPOLL_CTL_ADD, EPOLL_CTL_DEL, EPOLL_CTL_MOD, EPOLLET, EPOLLONESHOT, epoll_event};
use rustc_hash::FxHashMap;

use super::error::{Error, Result, fail, require};
use super::file::{ERROR, Events, File, HUNG_UP, Kind, READABLE, State, Watcher, only_if};

pub struct Epoll {
    state: State,
    this: Weak<Self>,
    /// By number. A number has several if it was closed and given out again while a duplicate lived.
    interests: RefCell<FxHashMap<c_int, Vec<Rc<Interest>>>>,
    queue: RefCell<VecDeque<Weak<Interest>>>,
    /// Whether it is our own reactor's, whose calls are no part of the test.
    pub is_ours: bool,
}

struct Interest {
    epoll: Weak<Epoll>,
    file: Weak<dyn File>,
    /// Zero once a one-shot interest has been reported.
    events: Cell<Events>,
    data: Cell<u64>,
    is_queued: Cell<bool>,
}

impl Interest {
    fn readiness(&self) -> Events {
        (self.file.upgrade()).map_or(0, |file| file.readiness() & self.events.get())
    }
}

impl Watcher for Interest {
    fn hear(self: Rc<Self>, events: Events) {
        if events & self.events.get() != 0
            && let Some(epoll) = self.epoll.upgrade()
        {
            epoll.enqueue(&self);
            epoll.state.notify(READABLE);
        }
    }
}

impl Epoll {
    pub fn new(is_ours: bool) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            state: State::default(),
            this: this.clone(),
            interests: RefCell::default(),
            queue: RefCell::default(),
            is_ours,
        })
    }

    pub fn control(
        &self,
        operation: c_int,
        number: c_int,
        file: &Rc<dyn File>,
        event: epoll_event,
    ) -> Result<()> {
        if let Some(inner) = file.downcast::<Self>() {
            require(!inner.this.ptr_eq(&self.this), libc::EINVAL)?;
            require(
                operation != EPOLL_CTL_ADD || !inner.watches(self),
                libc::ELOOP,
            )?;
        }
        let mut interests = self.interests.borrow_mut();
        let (known, target) = (interests.entry(number).or_default(), Rc::downgrade(file));
        known.retain(|it| it.file.strong_count() > 0);
        let place = known.iter().position(|it| it.file.ptr_eq(&target));
        let missing = Error::Number(libc::ENOENT);
        let interest = match operation {
            EPOLL_CTL_DEL => return place.map(|it| drop(known.remove(it))).ok_or(missing),
            EPOLL_CTL_MOD => {
                let interest = known[place.ok_or(missing)?].clone();
                let flags = (interest.events.get() | event.events).cast_signed();
                require(flags & libc::EPOLLEXCLUSIVE == 0, libc::EINVAL)?;
                interest
            }
            EPOLL_CTL_ADD => {
                require(place.is_none(), libc::EEXIST)?;
                let interest = Rc::new(Interest {
                    epoll: self.this.clone(),
                    file: target,
                    events: Cell::new(0),
                    data: Cell::new(0),
                    is_queued: Cell::new(false),
                });
                file.state().watch(Rc::<Interest>::downgrade(&interest));
                known.push(interest.clone());
                interest
            }
            _ => return fail(libc::EINVAL),
        };
        interest.events.set(event.events | ERROR | HUNG_UP);
        interest.data.set(event.u64);
        let events = interest.readiness();
        interest.hear(events);
        Ok(())
    }

    /// Whether it watches `other`, directly or through others.
    fn watches(&self, other: &Self) -> bool {
        let leads_there = |it: &Self| it.this.ptr_eq(&other.this) || it.watches(other);
        let interests = self.interests.borrow();
        let mut files = (interests.values().flatten()).filter_map(|it| it.file.upgrade());
        files.any(|file| file.downcast().is_some_and(leads_there))
    }

    fn enqueue(&self, interest: &Rc<Interest>) {
        if !interest.is_queued.replace(true) {
            self.queue.borrow_mut().push_back(Rc::downgrade(interest));
        }
    }

    pub fn may_have_events(&self) -> bool {
        !self.queue.borrow().is_empty()
    }

    pub fn take_events(&self, most: usize) -> Vec<epoll_event> {
        let (mut found, mut still_ready) = (Vec::new(), Vec::new());
        let mut queue = self.queue.borrow_mut();
        while found.len() < most
            && let Some(next) = queue.pop_front()
        {
            let Some(interest) = next.upgrade() else {
                continue;
            };
            interest.is_queued.set(false);
            let (events, u64) = (interest.readiness(), interest.data.get());
            if events == 0 {
                continue;
            }
            found.push(epoll_event { events, u64 });
            let flags = interest.events.get().cast_signed();
            if flags & EPOLLONESHOT != 0 {
                interest.events.set(0);
            } else if flags & EPOLLET == 0 {
                still_ready.push(interest);
            }
        }
        drop(queue);
        still_ready.iter().for_each(|it| self.enqueue(it));
        found
    }
}

impl File for Epoll {
    fn kind(&self) -> Kind {
        Kind::Epoll
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn readiness(&self) -> Events {
        let queue = self.queue.borrow();
        let mut queued = queue.iter().filter_map(Weak::upgrade);
        only_if(queued.any(|it| it.readiness() != 0), READABLE)
    }
}
