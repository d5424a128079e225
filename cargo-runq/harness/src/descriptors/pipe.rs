//! pipe(7). As in Linux, a pipe has a number of pages, and a page is free only once it is all read.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::c_int;
use std::rc::Rc;

use super::error::{Result, require};
use super::file::{
    ANY, ERROR, Events, File, HUNG_UP, Kind, Message, Outgoing, READABLE, State, WRITABLE, only_if,
};

const PAGE: usize = 4096;
const PAGES: usize = 16;
/// The default of `fs.pipe-max-size`.
const LARGEST: usize = 1 << 20;

#[derive(Default)]
struct Pipe {
    pages: RefCell<VecDeque<Vec<u8>>>,
    /// How much of the first page has been read.
    start: Cell<usize>,
    capacity: Cell<usize>,
    reader: State,
    writer: State,
    has_lost_end: Cell<bool>,
}

pub struct PipeEnd {
    pipe: Rc<Pipe>,
    writes: bool,
}

impl PipeEnd {
    /// The end for reading, and that for writing.
    pub fn pair() -> [Self; 2] {
        let pipe = Rc::new(Pipe::default());
        pipe.capacity.set(PAGES);
        [(pipe.clone(), false), (pipe, true)].map(|(pipe, writes)| Self { pipe, writes })
    }

    pub fn capacity(&self) -> usize {
        self.pipe.capacity.get() * PAGE
    }

    pub fn set_capacity(&self, bytes: usize) -> Result<()> {
        require(bytes <= LARGEST, libc::EPERM)?;
        let pages = bytes.div_ceil(PAGE).next_power_of_two();
        require(pages >= self.pipe.pages.borrow().len(), libc::EBUSY)?;
        self.pipe.capacity.set(pages);
        self.pipe.writer.notify(WRITABLE);
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.pipe.pages.borrow().len() >= self.pipe.capacity.get()
    }
}

impl File for PipeEnd {
    fn kind(&self) -> Kind {
        Kind::Pipe
    }

    fn state(&self) -> &State {
        match self.writes {
            true => &self.pipe.writer,
            false => &self.pipe.reader,
        }
    }

    fn readiness(&self) -> Events {
        let (is_alone, pages) = (self.pipe.has_lost_end.get(), self.pipe.pages.borrow());
        match self.writes {
            true => only_if(!self.is_full(), WRITABLE) | only_if(is_alone, ERROR),
            false => only_if(!pages.is_empty(), READABLE) | only_if(is_alone, HUNG_UP),
        }
    }

    fn receive(&self, room: usize, peeks: bool) -> Result<Message<Vec<u8>>> {
        require(!self.writes, libc::EBADF)?;
        require(room == 0 || self.readiness() != 0, libc::EAGAIN)?;
        let (pipe, was_full) = (&*self.pipe, self.is_full());
        let (mut pages, mut start) = (pipe.pages.borrow_mut(), pipe.start.get());
        let bytes = Vec::from_iter(pages.iter().flatten().skip(start).take(room).copied());
        if !peeks {
            start += bytes.len();
            while let Some(length) = pages.front().map(Vec::len).filter(|it| *it <= start) {
                pages.pop_front();
                start -= length;
            }
            pipe.start.set(start);
        }
        drop(pages);
        if was_full && !self.is_full() {
            pipe.writer.notify(WRITABLE);
        }
        Ok(bytes.into())
    }

    fn send(&self, message: &mut Outgoing<'_>) -> Result<usize> {
        require(self.writes, libc::EBADF)?;
        let (pipe, length) = (&*self.pipe, message.len());
        if length == 0 {
            return Ok(0);
        }
        require(!pipe.has_lost_end.get(), libc::EPIPE)?;
        let (mut pages, mut count) = (pipe.pages.borrow_mut(), 0);
        // What would not fill a page joins the last one, but only if it all fits there.
        if let Some(last) = (pages.back_mut()).filter(|it| it.len() + length % PAGE <= PAGE) {
            count = length % PAGE;
            last.extend(message.copy(0, count));
        }
        while count < length && pages.len() < pipe.capacity.get() {
            pages.push_back(message.copy(count, PAGE));
            count = length.min(count + PAGE);
        }
        drop(pages);
        require(count > 0, libc::EAGAIN)?;
        pipe.reader.notify(READABLE);
        Ok(count)
    }

    fn unread(&self) -> Result<usize> {
        let written: usize = self.pipe.pages.borrow().iter().map(Vec::len).sum();
        Ok(written - self.pipe.start.get())
    }

    fn access_mode(&self) -> c_int {
        match self.writes {
            true => libc::O_WRONLY,
            false => libc::O_RDONLY,
        }
    }

    fn channel(&self) -> usize {
        Rc::as_ptr(&self.pipe).addr()
    }
}

impl Drop for PipeEnd {
    fn drop(&mut self) {
        self.pipe.has_lost_end.set(true);
        self.pipe.reader.notify(ANY);
        self.pipe.writer.notify(ANY);
    }
}
