//! A connected stream socket, TCP or Unix.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read as _};
use std::net::Shutdown;
use std::ops::Deref;
use std::task::{Context, Poll};

use bytes::BufMut;
use socket2::{Socket, Type};

use super::platform::SEND_FLAGS;
use super::read_buf;
use super::socket::Backend::{self, Os, Simulated};
use crate::reactor::Direction::{Read, Write};
use crate::reactor::batch;

/// Bounds the room that is cleared for a simulated read, however much the caller offers.
const MAX_SIMULATED_READ: usize = 16 * 1024;

pub(in crate::net) struct Stream(pub Backend);

impl Stream {
    pub fn from_std(socket: impl Into<Socket>) -> io::Result<Self> {
        Backend::adopt(socket.into()).map(Self)
    }

    pub fn pair() -> io::Result<[Self; 2]> {
        Ok(Backend::pair(Type::STREAM)?.map(Self))
    }

    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        match &self.0 {
            Os(source) => source.io(Read, |socket| peek(socket, buf)).await,
            Simulated(socket) => socket.io(Read, |it| it.read(buf, true)).await,
        }
    }

    pub fn poll_peek(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        match &self.0 {
            Os(source) => source.poll_io(Read, cx, |socket| peek(socket, buf)),
            Simulated(socket) => socket.poll_io(Read, cx, |it| it.read(buf, true)),
        }
    }

    pub fn poll_read(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        match &self.0 {
            Os(source) => source.poll_transfer(Read, cx, buf.len(), |mut it| it.read(buf)),
            Simulated(socket) => socket.poll_io(Read, cx, |_| self.try_read(buf)),
        }
    }

    pub fn poll_read_vectored(
        &self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let batch = batch(bufs);
        let bufs = &mut bufs[batch];
        match &self.0 {
            Os(source) => {
                source.poll_transfer(Read, cx, total_len(bufs), |mut it| it.read_vectored(bufs))
            }
            Simulated(socket) => socket.poll_io(Read, cx, |_| self.try_read_vectored(bufs)),
        }
    }

    pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
        match &self.0 {
            Os(source) => source.try_io(Read, |mut socket| socket.read(buf)),
            Simulated(socket) => socket.read(buf, false),
        }
    }

    #[inline]
    pub fn poll_read_buf(
        &self,
        cx: &mut Context<'_>,
        buf: &mut impl BufMut,
    ) -> Poll<io::Result<usize>> {
        match &self.0 {
            Os(source) => {
                let wanted = buf.chunk_mut().len();
                source.poll_transfer(Read, cx, wanted, |socket| read_buf::recv(socket, buf))
            }
            Simulated(socket) => socket.poll_io(Read, cx, |_| self.try_read_buf(buf)),
        }
    }

    pub fn try_read_buf(&self, buf: &mut impl BufMut) -> io::Result<usize> {
        match &self.0 {
            Os(source) => source.try_io(Read, |socket| read_buf::recv(socket, buf)),
            Simulated(_) => {
                let mut bytes = vec![0; buf.chunk_mut().len().min(MAX_SIMULATED_READ)];
                let count = self.try_read(&mut bytes)?;
                buf.put_slice(&bytes[..count]);
                Ok(count)
            }
        }
    }

    #[cfg(feature = "tokio-io")]
    pub fn poll_read_tokio(
        &self,
        cx: &mut Context<'_>,
        buf: &mut tokio::io::ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Os(source) = &self.0 else {
            let room = buf.initialize_unfilled_to(buf.remaining().min(MAX_SIMULATED_READ));
            return self.poll_read(cx, room).map_ok(|count| buf.advance(count));
        };
        source
            .poll_transfer(Read, cx, buf.remaining(), |it| {
                read_buf::recv_into_tokio(it, buf)
            })
            .map_ok(drop)
    }

    pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let batch = batch(bufs);
        let bufs = &mut bufs[batch];
        match &self.0 {
            Os(source) => source.try_io(Read, |mut socket| socket.read_vectored(bufs)),
            Simulated(_) => {
                let mut bytes = vec![0; total_len(bufs).min(MAX_SIMULATED_READ)];
                let count = self.try_read(&mut bytes)?;
                (&bytes[..count]).read_vectored(bufs)
            }
        }
    }

    pub fn poll_write(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        match &self.0 {
            Os(source) => source.poll_transfer(Write, cx, buf.len(), |socket| {
                socket.send_with_flags(buf, SEND_FLAGS)
            }),
            Simulated(socket) => socket.poll_write(cx, &[IoSlice::new(buf)]),
        }
    }

    pub fn poll_write_vectored(
        &self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let bufs = &bufs[batch(bufs)];
        match &self.0 {
            Os(source) => source.poll_transfer(Write, cx, total_len(bufs), |socket| {
                socket.send_vectored_with_flags(bufs, SEND_FLAGS)
            }),
            Simulated(socket) => socket.poll_write(cx, bufs),
        }
    }

    pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
        match &self.0 {
            Os(source) => source.try_io(Write, |it| it.send_with_flags(buf, SEND_FLAGS)),
            Simulated(socket) => socket.send(&[IoSlice::new(buf)], None),
        }
    }

    pub fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        let bufs = &bufs[batch(bufs)];
        match &self.0 {
            Os(source) => source.try_io(Write, |socket| {
                socket.send_vectored_with_flags(bufs, SEND_FLAGS)
            }),
            Simulated(socket) => socket.send(bufs, None),
        }
    }

    pub fn shutdown_write(&self) -> io::Result<()> {
        match &self.0 {
            Os(source) => match source.get_ref().shutdown(Shutdown::Write) {
                // The connection has ended already, which is all that the caller wanted.
                Err(error) if error.kind() == ErrorKind::NotConnected => Ok(()),
                result => result,
            },
            Simulated(socket) => {
                socket.shutdown_write();
                Ok(())
            }
        }
    }
}

fn peek(socket: &Socket, mut buf: &mut [u8]) -> io::Result<usize> {
    Ok(read_buf::recv_from(socket, &mut buf, true)?.0)
}

fn total_len(bufs: &[impl Deref<Target = [u8]>]) -> usize {
    bufs.iter()
        .fold(0, |total, buf| total.saturating_add(buf.len()))
}
