//! The halves of a TCP stream.

pub(super) mod listener;
pub(super) mod socket;
pub(super) mod stream;

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use crate::io::ReadBuf;
use stream::TcpStream;

super::halves::halves!(TcpStream, SocketAddr);

macro_rules! peeking {
    ($($Half:ty),+) => {$(
        impl $Half {
            pub async fn peek(&mut self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.peek(buf).await
            }

            pub fn poll_peek(
                &mut self,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<usize>> {
                self.0.poll_peek(cx, buf)
            }
        }
    )+};
}

peeking!(ReadHalf<'_>, OwnedReadHalf);
