//! Every call that sockets make to the OS, or to a simulation in its place. The public types only
//! forward here.

mod datagram;
mod listener;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "posix.rs")]
mod platform;
mod read_buf;
mod readiness;
mod shadow;
#[allow(missing_docs, missing_debug_implementations)]
pub(crate) mod simulated;
mod simulated_socket;
mod stream;
mod unconnected;
mod wire;

use std::future::poll_fn;
use std::io;
use std::mem::take;
use std::net::{SocketAddr, ToSocketAddrs};
use std::task::Poll;

use socket2::SockAddr;

use crate::runq::budget;

pub(super) use datagram::Datagram;
pub(super) use listener::Listener;
pub(super) use platform::{SEND_FLAGS, abstract_addr, open};
pub(super) use stream::Stream;
pub(super) use unconnected::Unconnected;

/// Asks the system's resolver, which blocks, on another thread. Dropping the future cancels a
/// lookup that has not started.
pub(super) async fn resolve(name: String, port: u16) -> io::Result<Vec<SocketAddr>> {
    let simulated = simulated::network().map(|it| (it.resolve(&name), it.is_lookup_late(&name)));
    if let Some((ip, mut is_late)) = simulated {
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
