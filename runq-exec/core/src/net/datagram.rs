//! Sending and receiving, written once for UDP and Unix datagram sockets.

/// `$Socket` wraps a `backend::Datagram`, and `$convert` makes an `$Addr` of a `SockAddr`.
macro_rules! datagram_methods {
    ($Socket:ident, $Addr:ty, $convert:path) => {
        const _: () = {
            use std::io;
            use std::task::{Context, Poll, ready};

            use bytes::BufMut;
            use $crate::reactor::Direction;

            impl $Socket {
                /// The address that it is bound to.
                pub fn local_addr(&self) -> io::Result<$Addr> {
                    $convert(self.0.local_addr()?)
                }

                /// The address that it is connected to.
                pub fn peer_addr(&self) -> io::Result<$Addr> {
                    $convert(self.0.peer_addr()?)
                }

                /// Waits until a receive may succeed. `try_recv` can still give `WouldBlock`.
                pub async fn readable(&self) -> io::Result<()> {
                    self.0.ready(Direction::Read).await
                }

                /// Waits until a send may succeed. `try_send` can still give `WouldBlock`.
                pub async fn writable(&self) -> io::Result<()> {
                    self.0.ready(Direction::Write).await
                }

                /// Sends one datagram to the connected peer, waiting for room if it must.
                pub async fn send(&self, buf: &[u8]) -> io::Result<usize> {
                    self.0.send(buf, None).await
                }

                /// Like [`send`](Self::send), but gives `WouldBlock` where that would wait.
                pub fn try_send(&self, buf: &[u8]) -> io::Result<usize> {
                    self.0.try_send(buf, None)
                }

                /// Polls for [`send`](Self::send).
                pub fn poll_send(
                    &self,
                    cx: &mut Context<'_>,
                    buf: &[u8],
                ) -> Poll<io::Result<usize>> {
                    self.0.poll_send(cx, buf, None)
                }

                /// Waits for a datagram, and gives the number of bytes copied.
                pub async fn recv(&self, buf: &mut [u8]) -> io::Result<usize> {
                    Ok(self.0.recv(buf, false).await?.0)
                }

                /// Like [`recv`](Self::recv), but gives `WouldBlock` where that would wait.
                pub fn try_recv(&self, buf: &mut [u8]) -> io::Result<usize> {
                    Ok(self.0.try_recv(buf, false)?.0)
                }

                /// Polls for [`recv`](Self::recv).
                pub fn poll_recv(
                    &self,
                    cx: &mut Context<'_>,
                    buf: &mut [u8],
                ) -> Poll<io::Result<usize>> {
                    self.0.poll_recv(cx, buf, false).map_ok(|(count, _)| count)
                }

                /// Waits for a datagram, and gives the number of bytes copied and the sender.
                pub async fn recv_from(&self, mut buf: &mut [u8]) -> io::Result<(usize, $Addr)> {
                    self.recv_buf_from(&mut buf).await
                }

                /// Like `recv_from`, but gives `WouldBlock` where that would wait.
                pub fn try_recv_from(&self, mut buf: &mut [u8]) -> io::Result<(usize, $Addr)> {
                    self.try_recv_buf_from(&mut buf)
                }

                /// Polls for [`recv_from`](Self::recv_from).
                pub fn poll_recv_from(
                    &self,
                    cx: &mut Context<'_>,
                    mut buf: &mut [u8],
                ) -> Poll<io::Result<(usize, $Addr)>> {
                    self.poll_recv_buf_from(cx, &mut buf)
                }

                /// Like [`recv`](Self::recv), appending to `buf` without clearing its room first.
                /// Reserve room beforehand, or a long datagram loses its end.
                pub async fn recv_buf<B: BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                    Ok(self.0.recv(buf, false).await?.0)
                }

                /// Like `recv_buf`, but gives `WouldBlock` where that would wait.
                pub fn try_recv_buf<B: BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                    Ok(self.0.try_recv(buf, false)?.0)
                }

                /// Like [`recv_buf`](Self::recv_buf), and gives the sender too.
                pub async fn recv_buf_from<B: BufMut>(
                    &self,
                    buf: &mut B,
                ) -> io::Result<(usize, $Addr)> {
                    let (count, sender) = self.0.recv(buf, false).await?;
                    Ok((count, $convert(sender)?))
                }

                /// Like `recv_buf_from`, but gives `WouldBlock` where that would wait.
                pub fn try_recv_buf_from<B: BufMut>(
                    &self,
                    buf: &mut B,
                ) -> io::Result<(usize, $Addr)> {
                    let (count, sender) = self.0.try_recv(buf, false)?;
                    Ok((count, $convert(sender)?))
                }

                /// Polls for [`recv_buf_from`](Self::recv_buf_from).
                pub fn poll_recv_buf_from<B: BufMut>(
                    &self,
                    cx: &mut Context<'_>,
                    buf: &mut B,
                ) -> Poll<io::Result<(usize, $Addr)>> {
                    let (count, sender) = ready!(self.0.poll_recv(cx, buf, false))?;
                    Poll::Ready(Ok((count, $convert(sender)?)))
                }
            }
        };
    };
}

pub(super) use datagram_methods;
