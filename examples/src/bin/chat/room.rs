//! The state that the clients share, and the tags that tell of changes to it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use runq_exec::tag::{Tags, Wait};

/// The lines kept for slow readers. One that falls further behind is told how many it missed, so
/// it neither holds up the others nor makes the server grow.
const BACKLOG: usize = 1024;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Event {
    Posted,
    Closed,
    Emptied,
}

#[derive(Default)]
pub struct Room {
    events: Tags<Event>,
    recent: RefCell<VecDeque<String>>,
    /// The number of lines ever posted.
    posted: Cell<u64>,
    seats: Cell<usize>,
    is_closed: Cell<bool>,
}

impl Room {
    pub fn seat(self: &Rc<Self>) -> Seat {
        self.seats.set(self.seats.get() + 1);
        Seat {
            room: self.clone(),
            member: None,
        }
    }

    pub fn seats(&self) -> usize {
        self.seats.get()
    }

    pub fn close(&self) {
        self.is_closed.set(true);
        self.events.signal(&Event::Closed);
    }

    pub async fn emptied(&self) {
        if self.seats() > 0 {
            self.events.wait(Event::Emptied).await;
        }
    }

    fn post(&self, line: String) {
        let mut recent = self.recent.borrow_mut();
        if recent.len() == BACKLOG {
            recent.pop_front();
        }
        recent.push_back(line);
        self.posted.set(self.posted.get() + 1);
        self.events.signal(&Event::Posted);
    }
}

/// One connection's place in the room. It hears nothing until it has joined.
pub struct Seat {
    room: Rc<Room>,
    member: Option<Member>,
}

struct Member {
    name: String,
    /// The room's count of lines when this member last caught up.
    heard: u64,
}

impl Seat {
    /// Takes the first line as a name, and posts the later ones under it.
    pub fn say(&mut self, text: &str) {
        match &self.member {
            Some(member) => self.room.post(format!("<{}> {text}\n", member.name)),
            None => {
                let (name, heard) = (text.trim().to_owned(), self.room.posted.get());
                self.room.post(format!("* <{name}> joined\n"));
                self.member = Some(Member { name, heard });
            }
        }
    }

    /// The lines posted since the last call.
    pub fn catch_up(&mut self) -> String {
        let mut news = String::new();
        let Some(member) = &mut self.member else {
            return news;
        };
        let recent = self.room.recent.borrow();
        let unheard = self.room.posted.get() - member.heard;
        let kept = unheard.min(recent.len() as u64);
        if unheard > kept {
            news = format!("* too slow; lines missed: {}\n", unheard - kept);
        }
        let lines = recent.range(recent.len() - kept as usize..);
        news.extend(lines.map(String::as_str));
        member.heard += unheard;
        news
    }

    /// Waits, from now, for a new line or for the room to close.
    pub fn change(&self) -> Wait<Event> {
        self.room.events.wait_any([Event::Posted, Event::Closed])
    }

    pub fn is_closed(&self) -> bool {
        self.room.is_closed.get()
    }

    pub fn leave(&mut self) {
        if let Some(member) = self.member.take()
            && !self.is_closed()
        {
            self.room.post(format!("* <{}> left\n", member.name));
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.leave();
        self.room.seats.set(self.room.seats() - 1);
        if self.room.seats() == 0 {
            self.room.events.signal(&Event::Emptied);
        }
    }
}
