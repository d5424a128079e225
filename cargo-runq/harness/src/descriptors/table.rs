//! The file of each simulated descriptor, and what files have in common.

use std::cell::RefCell;
use std::ffi::c_int;
use std::os::fd::IntoRawFd;
use std::rc::Rc;
use std::time::Duration;

use runq_exec_sim::run::Simulation;

use super::error::{Error, Result, not_modelled};
use super::file::File;
use super::socket::{IpSockets, UnixSockets};
use super::timer::Timers;
use crate::real;

pub struct Descriptors {
    /// By number.
    files: RefCell<Vec<Option<Rc<dyn File>>>>,
    /// The real sockets that were open before the test began.
    inherited: RefCell<Vec<c_int>>,
    pub ip: Rc<IpSockets>,
    pub unix: Rc<UnixSockets>,
    pub timers: Rc<Timers>,
}

impl Descriptors {
    pub fn new(simulation: &Rc<Simulation>, inherited: Vec<c_int>) -> Self {
        Self {
            files: RefCell::default(),
            inherited: inherited.into(),
            ip: Rc::new(IpSockets::new(simulation.clone())),
            unix: Rc::new(UnixSockets::new(simulation.clone())),
            timers: Rc::default(),
        }
    }

    /// Whether there has ever been one.
    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.files.try_borrow().is_ok_and(|it| !it.is_empty())
    }

    /// `None` if it is real, and the kernel may make calls on it.
    pub fn find(&self, number: c_int) -> Result<Option<Rc<dyn File>>> {
        if self.inherited.borrow().contains(&number) {
            return not_modelled("a socket that was opened before the test began");
        }
        // It is borrowed already if this is an allocator's call, made as the table grows.
        Ok((self.files.try_borrow().ok()).and_then(|it| it.get(number as usize)?.clone()))
    }

    pub fn get(&self, number: c_int) -> Result<Rc<dyn File>> {
        self.find(number)?.ok_or(Error::Real)
    }

    /// Gives `number` another file, or makes it real. A file closes with its last number.
    pub fn set(&self, number: c_int, file: Option<Rc<dyn File>>) {
        self.inherited.borrow_mut().retain(|it| *it != number);
        if file.is_some() || self.get(number).is_ok() {
            let (mut files, index) = (self.files.borrow_mut(), number as usize);
            let length = files.len().max(index + 1);
            files.resize(length, None);
            let replaced = std::mem::replace(&mut files[index], file);
            drop(files);
            drop(replaced);
        }
    }

    pub fn close_range(&self, first: u32, last: u32) {
        let end = (self.files.borrow().len() as u32).min(last.saturating_add(1));
        (first..end).for_each(|number| self.set(number as c_int, None));
    }

    /// Gives numbers to new files, or to none of them. `flags` may have `O_CLOEXEC` and `O_NONBLOCK`.
    pub fn open<const N: usize>(
        &self,
        flags: c_int,
        make: impl FnOnce() -> Result<[Rc<dyn File>; N]>,
    ) -> Result<[c_int; N]> {
        let reserved = (0..N).map(|_| real::reserve_number(flags & libc::O_CLOEXEC != 0));
        let mut reserved = reserved.collect::<std::io::Result<Vec<_>>>()?.into_iter();
        Ok(make()?.map(|file| {
            let number = reserved.next().expect("each has one").into_raw_fd();
            (file.state().is_nonblocking).set(flags & libc::O_NONBLOCK != 0);
            self.set(number, Some(file));
            number
        }))
    }

    /// Tells files what the clock and the network have done.
    pub fn catch_up(&self, now: Duration) {
        self.timers.fire(now);
        self.ip.hear_network();
    }
}
