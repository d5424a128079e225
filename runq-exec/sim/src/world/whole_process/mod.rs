//! The network of a simulation that has the whole process to itself.
//!
//! It adds Unix sockets, and sockets that pass to and from std. It also notes what the program asks
//! for that lies outside the simulation.

mod placeholder;
mod socket;

use std::io;
use std::net::IpAddr;
use std::rc::Rc;

use runq_exec_core::seam::net::{Declined, Endpoint, Network, Protocol, not_simulated};
use socket2::Socket;

use super::network::endpoint::SocketHandle;
use super::network::fabric::SocketId;
use super::state::World;
use socket::ProcessSocket;

/// What a run has met that lies outside the simulation.
#[derive(Debug, Default, PartialEq)]
pub struct Outside {
    /// The first thing that was asked for and is not simulated. The run then proves nothing.
    pub unsimulated: Option<String>,
    /// The first address or name that led out of the test, and so nowhere. It may explain a failure.
    pub refusal: Option<String>,
    /// Whether `into_std` gave out a placeholder descriptor that was not given back. No I/O works
    /// on one, so this too may explain a failure.
    pub has_stray_socket: bool,
}

impl World {
    /// Call it before any thread enters this world, and before there is a host or a socket.
    pub fn simulate_whole_process(self: &Rc<Self>) {
        assert!(!self.network.is_in_use(), "the network is in use already");
        (self.network.whole_process).get_or_init(|| Rc::<Self>::downgrade(self));
    }

    /// The address of `localhost`, of a host, or written out in `name`.
    pub fn resolve(&self, name: &str) -> Option<IpAddr> {
        (name.parse().ok()).or_else(|| self.network.resolve(name).ok())
    }

    /// What the network has met that lies outside the simulation.
    pub fn outside(&self) -> Outside {
        let (refusal, has_stray_socket) = match self.network.is_in_use() {
            true => (self.network).with(|it| (it.first_unreached(), it.has_stray_socket())),
            false => (None, false),
        };
        Outside {
            unsimulated: self.unsimulated.get().cloned(),
            refusal,
            has_stray_socket,
        }
    }

    fn socket(&self, id: SocketId, protocol: Protocol) -> Box<ProcessSocket> {
        ProcessSocket::new(SocketHandle::new(self.network.fabric(), id, protocol))
    }

    fn new_socket(&self, protocol: Protocol, is_ipv6: bool) -> Box<ProcessSocket> {
        if !protocol.is_unix() {
            return ProcessSocket::new(self.network.open_ip(protocol, is_ipv6));
        }
        let host = self.network.hosts.borrow().current();
        let id = self.network.with(|it| it.insert_unix(host, protocol));
        self.socket(id, protocol)
    }

    /// The simulated socket that `real` is the placeholder of, or a new one in its state.
    fn socket_like(&self, real: &Socket, is_connection: bool) -> io::Result<Box<ProcessSocket>> {
        let real_connection = || not_simulated("a connection that was made through the OS");
        let name = placeholder::name(real)?;
        match self.network.with(|fabric| fabric.unpark(&name)) {
            Some((id, protocol)) => return Ok(self.socket(id, protocol)),
            None if is_connection => return Err(real_connection()),
            None => {}
        }
        let (local, peer) = (real.local_addr()?, real.peer_addr().ok());
        let protocol = Protocol::of(local.domain(), real.r#type()?)?;
        // The peer of a UDP socket is only an address.
        if peer.is_some() && protocol != Protocol::Udp {
            return Err(real_connection());
        }
        let socket = self.new_socket(protocol, local.is_ipv6());
        placeholder::copy_options(real, &socket.handle);
        let refused =
            |error| not_simulated(&format!("an address that the OS has granted ({error})"));
        match local.as_socket() {
            Some(addr) if addr.port() != 0 => socket.bind(&local),
            None if !local.is_unnamed() => socket.handle.with(|it, id| it.name_unix(id, &local)),
            _ => Ok(()),
        }
        .map_err(refused)?;
        #[cfg(target_os = "linux")]
        if real.is_listener()? {
            socket.listen().map_err(refused)?;
        }
        if let Some(peer) = peer {
            socket.connect(&peer).map_err(refused)?;
        }
        Ok(socket)
    }
}

impl Network for World {
    fn open(&self, protocol: Protocol, is_ipv6: bool) -> io::Result<Box<dyn Endpoint>> {
        Ok(self.new_socket(protocol, is_ipv6))
    }

    fn pair(&self, protocol: Protocol) -> io::Result<[Box<dyn Endpoint>; 2]> {
        let host = self.network.hosts.borrow().current();
        let ids = self.network.with(|fabric| fabric.pair_unix(host, protocol));
        Ok(ids.map(|id| self.socket(id, protocol) as _))
    }

    fn adopt(&self, real: Socket, is_connection: bool) -> Result<Box<dyn Endpoint>, Declined> {
        match self.socket_like(&real, is_connection) {
            Ok(mut socket) => {
                socket.placeholder = real.into();
                Ok(socket)
            }
            Err(error) => Err((real, error)),
        }
    }

    fn look_up(&self, name: &str) -> (io::Result<IpAddr>, bool) {
        self.network.look_up(name)
    }

    fn report_unsimulated(&self, what: &str) -> bool {
        self.unsimulated.get_or_init(|| what.into());
        true
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
