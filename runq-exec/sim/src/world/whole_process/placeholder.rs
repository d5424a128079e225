//! The real, idle descriptor that stands for a simulated socket where other crates need one.
//!
//! No bytes pass through this placeholder. It keeps the socket's options, and those that matter to
//! the simulation are copied from it.

use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, io};

use runq_exec_core::seam::net::{Endpoint, Protocol, Settings};
use socket2::{Domain, Socket, Type};

use crate::world::network::endpoint::SocketHandle;

/// It is opened when it is first needed.
#[derive(Default)]
pub(super) struct Placeholder {
    socket: OnceLock<Socket>,
    /// Whether its options may have changed since they were last copied.
    was_lent: AtomicBool,
}

impl From<Socket> for Placeholder {
    fn from(socket: Socket) -> Self {
        // This fails only on a descriptor that every later call fails on too.
        let _ = socket.set_nonblocking(true);
        Self {
            socket: socket.into(),
            was_lent: true.into(),
        }
    }
}

impl Placeholder {
    pub fn lend(&self, endpoint: &SocketHandle) -> io::Result<&Socket> {
        self.was_lent.store(true, Relaxed);
        match self.socket.get() {
            Some(socket) => Ok(socket),
            None => open(endpoint).map(|socket| self.socket.get_or_init(|| socket)),
        }
    }

    pub fn take(&mut self, endpoint: &SocketHandle) -> io::Result<Socket> {
        self.pass_on_options(endpoint);
        self.socket.take().map_or_else(|| open(endpoint), Ok)
    }

    pub fn pass_on_changes(&self, endpoint: &SocketHandle) {
        if self.was_lent.load(Relaxed) {
            self.pass_on_options(endpoint);
        }
    }

    pub fn pass_on_options(&self, endpoint: &SocketHandle) {
        if let Some(socket) = self.socket.get() {
            self.was_lent.store(false, Relaxed);
            copy_options(socket, endpoint);
        }
    }

    pub fn may_share_port(&self) -> bool {
        let is_set = |option: io::Result<bool>| option.unwrap_or(false);
        (self.socket.get()).is_some_and(|it| is_set(it.reuse_port()) || is_set(it.only_v6()))
    }
}

/// The name that `socket` shares with its duplicates. It is not the result of `fstat`, because the
/// harness would count that call as the program's own.
pub(super) fn name(socket: &Socket) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/self/fd/{}", socket.as_raw_fd()))
}

fn open_plain(endpoint: &SocketHandle) -> io::Result<Socket> {
    let domain = match endpoint.protocol.is_unix() {
        true => Domain::UNIX,
        false => endpoint.local_addr().domain(),
    };
    Socket::new(domain, endpoint.protocol.kind(), None)
}

/// A new socket, with the options that `endpoint` may have inherited from its listener.
fn open(endpoint: &SocketHandle) -> io::Result<Socket> {
    let protocol = endpoint.protocol;
    let socket = match protocol {
        // As one of a pair, it gives this process's credentials as its peer's.
        Protocol::UnixStream => Socket::pair(Domain::UNIX, Type::STREAM, None)?.0,
        _ => open_plain(endpoint)?,
    };
    socket.set_nonblocking(true)?;
    let (plain, mut settings) = (Settings::default(), Settings::default());
    endpoint.settings(&mut |current| settings = *current);
    if protocol == Protocol::Tcp {
        socket.set_tcp_nodelay(settings.nodelay)?;
        socket.set_keepalive(settings.keepalive)?;
        socket.set_reuse_address(settings.reuse_address)?;
        socket.set_linger(settings.linger)?;
    }
    if settings.send_buffer != plain.send_buffer {
        socket.set_send_buffer_size(settings.send_buffer)?;
    }
    if settings.recv_buffer != plain.recv_buffer {
        socket.set_recv_buffer_size(settings.recv_buffer)?;
    }
    Ok(socket)
}

/// An option that the socket's protocol lacks is left as it is.
pub(super) fn copy_options(socket: &Socket, endpoint: &SocketHandle) {
    let (own, usual) = (buffer_sizes(socket), usual_buffer_sizes(endpoint));
    // Linux reports twice the size that was asked for.
    let [send_buffer, recv_buffer] = [0, 1].map(|index| {
        let own = own[index]?;
        (own != usual[index]?).then_some(own / 2)
    });
    endpoint.settings(&mut |settings| {
        settings.linger = socket.linger().unwrap_or(settings.linger);
        settings.nodelay = socket.tcp_nodelay().unwrap_or(settings.nodelay);
        settings.keepalive = socket.keepalive().unwrap_or(settings.keepalive);
        settings.reuse_address = socket.reuse_address().unwrap_or(settings.reuse_address);
        settings.recv_buffer = recv_buffer.unwrap_or(settings.recv_buffer);
        if let Some(size) = send_buffer {
            settings.set_send_buffer(size);
        }
    });
}

/// For sending and for receiving.
type BufferSizes = [Option<usize>; 2];

fn buffer_sizes(socket: &Socket) -> BufferSizes {
    [
        socket.send_buffer_size().ok(),
        socket.recv_buffer_size().ok(),
    ]
}

/// What a new socket of the same protocol has.
fn usual_buffer_sizes(endpoint: &SocketHandle) -> BufferSizes {
    static SIZES: [OnceLock<BufferSizes>; 4] = [const { OnceLock::new() }; 4];
    let measure = || open_plain(endpoint).map_or([None; 2], |fresh| buffer_sizes(&fresh));
    *SIZES[endpoint.protocol as usize].get_or_init(measure)
}
