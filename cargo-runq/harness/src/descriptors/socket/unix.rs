//! unix(7).
//!
//! What is sent is with its receiver at once, and whole. A path leads to a socket through a real
//! file, so that it can be tested for, moved and removed.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{OsStr, c_int};
use std::fs;
use std::io::ErrorKind;
use std::mem::take;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::rc::{Rc, Weak};
use std::time::Duration;

use libc::{SO_SNDBUF, SOCK_DGRAM, SOCK_STREAM};
use runq_exec_search::model::Topic;
use runq_exec_sim::run::Simulation;
use runq_exec_sim::world::Choices;
use rustc_hash::FxHashMap;

use super::address::{family, read_unix, write_unix};
use super::calls::Socket;
use super::options::Options;
use crate::descriptors::error::{Error, Result, fail, not_modelled, require};
use crate::descriptors::file::{
    ANY, ERROR, Events, File, HUNG_UP, Kind, Message, Outgoing, READ_CLOSED, READABLE, State,
    WRITABLE, only_if,
};
use crate::real;

/// What Linux keeps of a send buffer for a message's header.
const HEADER: usize = 32;
/// The messages that may wait at a socket: `net.unix.max_dgram_qlen`, as systemd sets it.
const MOST_MESSAGES: usize = 512;

#[derive(PartialEq, Eq, Hash)]
enum Name {
    File {
        device: u64,
        inode: u64,
    },
    /// Each type of socket has such names of its own.
    Abstract(c_int, Vec<u8>),
}

impl Name {
    fn of(name: &[u8], kind: c_int) -> Result<Self> {
        require(!name.is_empty(), libc::EINVAL)?;
        if name[0] == 0 {
            return Ok(Self::Abstract(kind, name.into()));
        }
        let file = fs::metadata(OsStr::from_bytes(name))?;
        require(file.file_type().is_socket(), libc::ECONNREFUSED)?;
        let (device, inode) = (file.dev(), file.ino());
        Ok(Self::File { device, inode })
    }
}

pub struct UnixSockets {
    simulation: Rc<Simulation>,
    /// Hosts share these, as they share files.
    names: RefCell<FxHashMap<Name, Weak<UnixSocket>>>,
    /// Those whose readers have not yet been told of a write, so that the next may join it.
    untold: RefCell<Vec<Weak<UnixSocket>>>,
    /// The first name at which a real run might have found a server.
    pub unreached: RefCell<Option<String>>,
}

pub struct UnixSocket {
    state: State,
    options: Options,
    all: Rc<UnixSockets>,
    this: Weak<Self>,
    name: RefCell<Vec<u8>>,
    /// With its name, as it may have been closed since.
    peer: RefCell<Option<(Weak<Self>, Vec<u8>)>>,
    /// For a listener, the connections that have yet to be accepted.
    backlog: RefCell<Option<VecDeque<Rc<Self>>>>,
    most_waiting: Cell<usize>,
    inbox: RefCell<VecDeque<Message<VecDeque<u8>>>>,
    unread: Cell<usize>,
    /// The senders that have found its inbox or its backlog full.
    blocked: RefCell<Vec<Weak<Self>>>,
    is_read_shut: Cell<bool>,
    is_write_shut: Cell<bool>,
    error: Cell<c_int>,
}

impl UnixSockets {
    pub fn new(simulation: Rc<Simulation>) -> Self {
        Self {
            simulation,
            names: RefCell::default(),
            untold: RefCell::default(),
            unreached: RefCell::default(),
        }
    }

    pub fn open(self: &Rc<Self>, kind: c_int) -> Rc<UnixSocket> {
        Rc::new_cyclic(|this| UnixSocket {
            state: State::default(),
            options: Options::new(libc::AF_UNIX, kind, 0),
            all: self.clone(),
            this: this.clone(),
            name: RefCell::default(),
            peer: RefCell::default(),
            backlog: RefCell::default(),
            most_waiting: Cell::new(0),
            inbox: RefCell::default(),
            unread: Cell::new(0),
            blocked: RefCell::default(),
            is_read_shut: Cell::new(false),
            is_write_shut: Cell::new(false),
            error: Cell::new(0),
        })
    }

    pub fn pair(self: &Rc<Self>, kind: c_int) -> [Rc<dyn File>; 2] {
        let (one, other) = (self.open(kind), self.open(kind));
        one.set_peer(&other);
        other.set_peer(&one);
        [one, other]
    }

    pub fn tell_readers(&self) {
        for socket in self.untold.take().iter().filter_map(Weak::upgrade) {
            socket.state.notify(READABLE);
        }
    }

    fn find(&self, address: &[u8], kind: c_int) -> Result<Rc<UnixSocket>> {
        let name = read_unix(address)?;
        let Some(known) = self.names.borrow().get(&Name::of(name, kind)?).cloned() else {
            let target = String::from_utf8_lossy(name).replace('\0', "@");
            self.unreached.borrow_mut().get_or_insert(target);
            return fail(libc::ECONNREFUSED);
        };
        let found = known.upgrade().ok_or(Error::Number(libc::ECONNREFUSED))?;
        require(found.options.kind == kind, libc::EPROTOTYPE)?;
        Ok(found)
    }
}

impl UnixSocket {
    fn is_connectionless(&self) -> bool {
        self.options.kind == SOCK_DGRAM
    }

    fn set_peer(&self, peer: &Self) {
        (self.peer).replace(Some((peer.this.clone(), peer.name.borrow().clone())));
    }

    fn has_peer(&self) -> bool {
        self.peer.borrow().is_some()
    }

    fn live_peer(&self) -> Option<Rc<Self>> {
        self.peer.borrow().as_ref()?.0.upgrade()
    }

    /// A datagram socket that is connected takes nothing from any other.
    fn check_takes_from(&self, sender: &Self) -> Result<()> {
        let peer = self.peer.borrow();
        require(
            peer.as_ref().is_none_or(|it| it.0.ptr_eq(&sender.this)),
            libc::EPERM,
        )
    }

    /// How much `receiver` takes from this socket. If nothing, it will tell when that changes.
    fn room_at(&self, receiver: &Self) -> usize {
        let is_crowded = receiver.inbox.borrow().len() >= MOST_MESSAGES;
        let room = match is_crowded && self.options.kind != SOCK_STREAM {
            true => 0,
            false => (self.options.buffer(SO_SNDBUF)).saturating_sub(receiver.unread.get()),
        };
        if room == 0 {
            receiver.note_blocked(self);
        }
        room
    }

    fn note_blocked(&self, sender: &Self) {
        let mut blocked = self.blocked.borrow_mut();
        if !blocked.iter().any(|it| it.ptr_eq(&sender.this)) {
            blocked.push(sender.this.clone());
        }
    }

    fn tell_blocked(&self) {
        for sender in self.blocked.take().iter().filter_map(Weak::upgrade) {
            sender.state.notify(WRITABLE);
        }
    }

    fn receiver(&self, address: &[u8]) -> Result<Rc<Self>> {
        if !self.is_connectionless() {
            let is_stream = self.options.kind == SOCK_STREAM;
            let error = if self.has_peer() {
                libc::EISCONN
            } else {
                libc::EOPNOTSUPP
            };
            require(address.is_empty() || !is_stream, error)?;
        } else if !address.is_empty() {
            return self.all.find(address, SOCK_DGRAM);
        }
        require(self.has_peer(), libc::ENOTCONN)?;
        match self.live_peer() {
            Some(peer) => Ok(peer),
            None if !self.is_connectionless() => fail(libc::EPIPE),
            None => {
                self.peer.take();
                fail(libc::ECONNREFUSED)
            }
        }
    }

    fn close_directions(&self, reading: bool, writing: bool) {
        self.is_read_shut.update(|it| it || reading);
        self.is_write_shut.update(|it| it || writing);
        self.state.notify(ANY);
    }

    /// Takes up to `room` bytes of a stream. A read ends with the first write that passes descriptors.
    fn read_stream(&self, room: usize, peeks: bool) -> Message<Vec<u8>> {
        let (mut inbox, mut read) = (self.inbox.borrow_mut(), Message::<Vec<u8>>::default());
        for written in inbox.iter_mut() {
            let count = written.bytes.len().min(room - read.bytes.len());
            read.bytes.extend(written.bytes.range(..count));
            read.address.clone_from(&written.address);
            let is_last = read.bytes.len() == room || !written.descriptors.is_empty();
            if !peeks && count > 0 {
                written.bytes.drain(..count);
                read.descriptors = take(&mut written.descriptors);
            }
            if is_last {
                break;
            }
        }
        while inbox.front().is_some_and(|it| it.bytes.is_empty()) {
            inbox.pop_front();
        }
        read
    }

    fn read_message(&self, peeks: bool) -> Message<Vec<u8>> {
        let mut inbox = self.inbox.borrow_mut();
        Message {
            bytes: inbox[0].bytes.clone().into(),
            address: inbox[0].address.clone(),
            controls: Vec::new(),
            descriptors: match peeks {
                true => Vec::new(),
                false => inbox.pop_front().unwrap_or_default().descriptors,
            },
        }
    }
}

impl File for UnixSocket {
    fn kind(&self) -> Kind {
        match self.options.kind {
            SOCK_STREAM => Kind::StreamSocket,
            _ => Kind::MessageSocket,
        }
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn readiness(&self) -> Events {
        let (is_read_shut, is_write_shut) = (self.is_read_shut.get(), self.is_write_shut.get());
        let is_idle = !self.is_connectionless() && !self.has_peer();
        let others = match &*self.backlog.borrow() {
            Some(backlog) => only_if(!backlog.is_empty(), READABLE),
            None => {
                let has_room = self.live_peer().is_none_or(|peer| self.room_at(&peer) > 0);
                only_if(!self.inbox.borrow().is_empty(), READABLE)
                    | only_if(has_room, WRITABLE)
                    | only_if(is_idle, HUNG_UP)
            }
        };
        others
            | only_if(is_read_shut, READABLE | READ_CLOSED)
            | only_if(is_read_shut && is_write_shut, HUNG_UP)
            | only_if(self.error.get() != 0, ERROR)
    }

    fn receive(&self, room: usize, peeks: bool) -> Result<Message<Vec<u8>>> {
        let is_stream = self.options.kind == SOCK_STREAM;
        let unconnected = if is_stream {
            libc::EINVAL
        } else {
            libc::ENOTCONN
        };
        require(self.is_connectionless() || self.has_peer(), unconnected)?;
        if self.inbox.borrow().is_empty() {
            let error = self.error.take();
            require(error == 0, error)?;
            require(
                self.is_read_shut.get() && !self.is_connectionless(),
                libc::EAGAIN,
            )?;
            return Ok(Message::default());
        } else if peeks && !self.inbox.borrow()[0].descriptors.is_empty() {
            return not_modelled("`MSG_PEEK` at a message that passes descriptors");
        }
        let message = match is_stream {
            true => self.read_stream(room, peeks),
            false => self.read_message(peeks),
        };
        if !peeks {
            self.unread.update(|it| it - message.bytes.len());
            self.tell_blocked();
            // Linux tells the writer whenever it has some of its memory back.
            (self.live_peer()).inspect(|peer| peer.state.notify(WRITABLE));
        }
        Ok(message)
    }

    fn send(&self, message: &mut Outgoing<'_>) -> Result<usize> {
        if !message.controls.is_empty() {
            return not_modelled("ancillary data on a Unix socket, other than descriptors");
        }
        let (is_stream, length) = (self.options.kind == SOCK_STREAM, message.len());
        let fits = is_stream || length + HEADER <= self.options.buffer(SO_SNDBUF);
        let receiver = self.receiver(&message.address)?;
        require(fits, libc::EMSGSIZE)?;
        require(!self.is_write_shut.get(), libc::EPIPE)?;
        receiver.check_takes_from(self)?;
        require(!receiver.is_read_shut.get(), libc::EPIPE)?;
        if is_stream && length == 0 {
            return Ok(0);
        }
        let room = self.room_at(&receiver);
        require(room > 0, libc::EAGAIN)?;
        let count = if is_stream { length.min(room) } else { length };
        let name = self.name.borrow();
        receiver.inbox.borrow_mut().push_back(Message {
            bytes: message.copy(0, count).into(),
            address: if name.is_empty() {
                Vec::new()
            } else {
                write_unix(&name)
            },
            controls: Vec::new(),
            descriptors: take(&mut message.descriptors),
        });
        receiver.unread.update(|it| it + count);
        // This lists the sender as blocked if the write has filled the inbox.
        self.room_at(&receiver);
        // The bytes are there to be read, but a reader may be slow to wake.
        let detail = |_| format!("merge its {count}-byte write to a Unix socket with the next");
        match is_stream && Choices::ask(&*self.all.simulation, Topic::Merge, 2, &detail) == 1 {
            true => self.all.untold.borrow_mut().push(receiver.this.clone()),
            false => receiver.state.notify(READABLE),
        }
        Ok(count)
    }

    fn unread(&self) -> Result<usize> {
        require(!self.is_listening(), libc::EINVAL)?;
        Ok(match self.is_connectionless() {
            true => self.inbox.borrow().front().map_or(0, |it| it.bytes.len()),
            false => self.unread.get(),
        })
    }

    fn timeout(&self, awaited: Events) -> Option<Duration> {
        self.options.timeout(awaited)
    }

    /// The two ends of a connection have one. Any other socket may race for a name with any other.
    fn channel(&self) -> usize {
        match &*self.peer.borrow() {
            Some((peer, _)) if !self.is_connectionless() => {
                peer.as_ptr().addr() ^ self.this.as_ptr().addr()
            }
            _ => Rc::as_ptr(&self.all).addr(),
        }
    }
}

impl Socket for UnixSocket {
    fn bind(&self, address: &[u8]) -> Result<()> {
        let mut name = read_unix(address)?.to_vec();
        require(self.name.borrow().is_empty(), libc::EINVAL)?;
        let mut names = self.all.names.borrow_mut();
        match name.first() {
            None => name = format!("\0{:05x}", names.len()).into(),
            Some(0) => {}
            Some(_) => match real::make_socket_file(&name) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    return fail(libc::EADDRINUSE);
                }
                result => result?,
            },
        }
        let owner = names
            .entry(Name::of(&name, self.options.kind)?)
            .or_default();
        require(name[0] != 0 || owner.strong_count() == 0, libc::EADDRINUSE)?;
        *owner = self.this.clone();
        self.name.replace(name);
        Ok(())
    }

    fn listen(&self, most_waiting: usize) -> Result<()> {
        require(!self.is_connectionless(), libc::EOPNOTSUPP)?;
        require(
            !self.name.borrow().is_empty() && !self.has_peer(),
            libc::EINVAL,
        )?;
        self.backlog.borrow_mut().get_or_insert_default();
        self.most_waiting.set(most_waiting);
        self.tell_blocked();
        Ok(())
    }

    fn is_listening(&self) -> bool {
        self.backlog.borrow().is_some()
    }

    fn accept(&self) -> Result<(Rc<dyn File>, Vec<u8>)> {
        require(!self.is_connectionless(), libc::EOPNOTSUPP)?;
        let first = self.backlog.borrow_mut().as_mut().map(VecDeque::pop_front);
        self.tell_blocked();
        match first {
            Some(Some(stream)) => Ok((stream.clone(), stream.peer_address()?)),
            Some(None) if !self.is_read_shut.get() => fail(libc::EAGAIN),
            _ => fail(libc::EINVAL),
        }
    }

    fn connect(&self, address: &[u8]) -> Result<()> {
        if self.is_connectionless() && family(address)? == libc::AF_UNSPEC {
            self.peer.take();
            return Ok(());
        }
        let target = self.all.find(address, self.options.kind)?;
        if self.is_connectionless() {
            target.check_takes_from(self)?;
            self.set_peer(&target);
            return Ok(());
        }
        require(
            target.is_listening() && !target.is_read_shut.get(),
            libc::ECONNREFUSED,
        )?;
        require(!self.has_peer(), libc::EISCONN)?;
        require(!self.is_listening(), libc::EINVAL)?;
        let waiting = target.backlog.borrow().as_ref().map_or(0, VecDeque::len);
        if waiting >= target.most_waiting.get() {
            target.note_blocked(self);
            return fail(libc::EAGAIN);
        }
        let accepted = self.all.open(self.options.kind);
        accepted.name.replace(target.name.borrow().clone());
        accepted.set_peer(self);
        self.set_peer(&accepted);
        (target.backlog.borrow_mut().get_or_insert_default()).push_back(accepted);
        target.state.notify(READABLE);
        Ok(())
    }

    fn shutdown(&self, reading: bool, writing: bool) -> Result<()> {
        self.close_directions(reading, writing);
        if let Some(peer) = self.live_peer().filter(|_| !self.is_connectionless()) {
            peer.close_directions(writing, reading);
        }
        Ok(())
    }

    fn local_address(&self) -> Vec<u8> {
        write_unix(&self.name.borrow())
    }

    fn peer_address(&self) -> Result<Vec<u8>> {
        let name = self.peer.borrow().as_ref().map(|it| write_unix(&it.1));
        name.ok_or(Error::Number(libc::ENOTCONN))
    }

    fn take_error(&self) -> c_int {
        self.error.take()
    }

    fn options(&self) -> &Options {
        &self.options
    }
}

impl Drop for UnixSocket {
    /// Closing resets a connection that has bytes unread, or was never accepted.
    fn drop(&mut self) {
        let unaccepted = self.backlog.take().into_iter().flatten();
        for peer in unaccepted.filter_map(|it| it.live_peer()) {
            peer.error.set(libc::ECONNRESET);
        }
        if let Some(peer) = self.live_peer().filter(|_| !self.is_connectionless()) {
            if !self.inbox.borrow().is_empty() {
                peer.error.set(libc::ECONNRESET);
            }
            peer.close_directions(true, true);
        }
        self.tell_blocked();
    }
}
