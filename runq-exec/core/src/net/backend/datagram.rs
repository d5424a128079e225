//! A datagram socket, UDP or Unix.

use std::io::{self, ErrorKind, IoSlice};
use std::net::Shutdown;
use std::task::{Context, Poll};

use bytes::BufMut;
use socket2::{Domain, SockAddr, Socket, Type};

use super::platform::{self, SEND_FLAGS};
use super::read_buf;
use super::socket::Backend::{self, Os, Simulated};
use crate::reactor::Direction::{Read, Write};

pub(in crate::net) struct Datagram(pub Backend);

impl Datagram {
    pub fn open(domain: Domain) -> io::Result<Self> {
        Ok(Self(Backend::open(domain, Type::DGRAM)?.prepared()))
    }

    pub fn bound(addr: &SockAddr) -> io::Result<Self> {
        let socket = Self::open(addr.domain())?;
        socket.0.bind(addr)?;
        Ok(socket)
    }

    pub fn pair() -> io::Result<[Self; 2]> {
        Ok(Backend::pair(Type::DGRAM)?.map(Self))
    }

    pub fn from_std(socket: impl Into<Socket>) -> io::Result<Self> {
        Backend::adopt(socket.into()).map(Self)
    }

    pub fn connect(&self, peer: &SockAddr) -> io::Result<()> {
        let source = match &self.0 {
            Os(source) => source,
            Simulated(socket) => return socket.connect(peer),
        };
        source.get_ref().connect(peer)?;
        if peer.is_unix() {
            // The new peer may have room where the last had none.
            source.retry(Write);
        }
        Ok(())
    }

    /// Only a Unix socket has this, and so never a simulated one.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        if let Os(source) = &self.0 {
            source.get_ref().shutdown(how)?;
            source.retry(Read);
            source.retry(Write);
        }
        Ok(())
    }

    /// Sends to the connected peer if `to` is `None`.
    pub async fn send(&self, buf: &[u8], to: Option<&SockAddr>) -> io::Result<usize> {
        self.0.io(Write, || self.send_now(buf, to)).await
    }

    pub fn poll_send(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        to: Option<&SockAddr>,
    ) -> Poll<io::Result<usize>> {
        self.0.poll_io(Write, cx, || self.send_now(buf, to))
    }

    pub fn try_send(&self, buf: &[u8], to: Option<&SockAddr>) -> io::Result<usize> {
        self.0.try_io(Write, || self.send_now(buf, to))
    }

    /// Tries a send once, within the budget, whatever is known of the socket's readiness.
    pub fn poll_send_once(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        to: &SockAddr,
    ) -> Poll<io::Result<usize>> {
        match &self.0 {
            Os(source) => (source.poll_regardless(cx)?).map(|_| self.send_now(buf, Some(to))),
            Simulated(_) => crate::runq::budget::spend(cx).map(|()| self.send_now(buf, Some(to))),
        }
    }

    pub async fn recv(&self, mut buf: impl BufMut, peeks: bool) -> io::Result<(usize, SockAddr)> {
        self.0.io(Read, || self.recv_now(&mut buf, peeks)).await
    }

    pub fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        mut buf: impl BufMut,
        peeks: bool,
    ) -> Poll<io::Result<(usize, SockAddr)>> {
        self.0.poll_io(Read, cx, || self.recv_now(&mut buf, peeks))
    }

    pub fn try_recv(&self, mut buf: impl BufMut, peeks: bool) -> io::Result<(usize, SockAddr)> {
        self.0.try_io(Read, || self.recv_now(&mut buf, peeks))
    }

    fn send_now(&self, buf: &[u8], to: Option<&SockAddr>) -> io::Result<usize> {
        match (&self.0, to) {
            (Os(source), Some(to)) => source.get_ref().send_to_with_flags(buf, to, SEND_FLAGS),
            (Os(source), None) => source.get_ref().send_with_flags(buf, SEND_FLAGS),
            (Simulated(socket), to) => socket.send(&[IoSlice::new(buf)], to),
        }
    }

    fn recv_now(&self, buf: &mut impl BufMut, peeks: bool) -> io::Result<(usize, SockAddr)> {
        let source = match &self.0 {
            Os(source) => source,
            Simulated(socket) => {
                let (mut bytes, sender) = socket.recv(peeks)?;
                bytes.truncate(buf.chunk_mut().len());
                buf.put_slice(&bytes);
                return Ok((bytes.len(), sender));
            }
        };
        let socket = source.get_ref();
        // Asked first, so that no datagram can arrive between finding none and finding the end.
        let has_ended = source.is_irregular(Read)
            && platform::hides_end(socket)?
            && socket.local_addr()?.is_unix();
        match read_buf::recv_from(socket, buf, peeks) {
            Err(error) if has_ended && error.kind() == ErrorKind::WouldBlock => {
                Ok((0, SockAddr::unix("")?))
            }
            result => result,
        }
    }
}
