//! Every call that sockets make to the OS, or to a simulation in its place. The public types only
//! forward here.

mod datagram;
mod listener;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "posix.rs")]
mod platform;
mod read_buf;
#[allow(missing_docs, missing_debug_implementations)]
pub(crate) mod simulated;
mod simulated_socket;
mod socket;
mod stream;
mod unconnected;

use std::future::poll_fn;
use std::io;
use std::mem::take;
use std::net::{SocketAddr, ToSocketAddrs};
use std::task::Poll;

use socket2::SockAddr;

use crate::runq::budget;

pub(super) use datagram::Datagram;
pub(super) use listener::Listener;
pub(super) use platform::abstract_addr;
pub(super) use socket::Backend;
pub(super) use stream::Stream;
pub(super) use unconnected::Unconnected;

/// Gives each kind of socket the methods that all kinds have.
macro_rules! kinds {
    ($($Kind:ty),+) => {$(
        impl std::ops::Deref for $Kind {
            type Target = Backend;

            #[inline]
            fn deref(&self) -> &Backend {
                &self.0
            }
        }
    )+};
}

kinds!(Datagram, Listener, Stream, Unconnected);

/// Asks the system's resolver, which blocks, on another thread. Dropping the future cancels a
/// lookup that has not started.
pub(super) async fn resolve(name: String, port: u16) -> io::Result<Vec<SocketAddr>> {
    if let Some((ip, mut is_late)) = simulated::network().map(|it| it.look_up(&name)) {
        poll_fn(|cx| {
            if !take(&mut is_late) {
                return Poll::Ready(());
            }
            // As a wake from the resolver's thread would, even on an exclusive queue.
            budget::yield_to_back(cx);
            Poll::Pending
        })
        .await;
        return Ok(vec![(ip?, port).into()]);
    }
    let lookup =
        crate::blocking::job::submit(move || match (name.as_str(), port).to_socket_addrs() {
            Ok(addrs) => Ok(addrs.collect()),
            Err(error) => Err(io::Error::new(
                error.kind(),
                format!("cannot resolve {name:?}: {error}"),
            )),
        });
    lookup.await
}

/// Fails only for a socket of another family that was passed off as TCP.
pub(super) fn ip_addr(addr: SockAddr) -> io::Result<SocketAddr> {
    addr.as_socket()
        .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, "not an IP socket"))
}
