//! `Io` over streams that are not sockets.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use futures::{AsyncReadExt, AsyncWrite};
use hyper::rt::{Read, ReadBuf, Write};
use runq_exec::block_on;
use runq_exec::hyper::Io;

#[test]
fn a_read_touches_only_the_bytes_that_it_fills() {
    let mut memory = vec![MaybeUninit::uninit(); 1 << 20];
    let mut buf = ReadBuf::uninit(&mut memory);
    let cx = &mut Context::from_waker(Waker::noop());
    assert!(
        pin!(Io::new(&b"abc"[..]))
            .poll_read(cx, buf.unfilled())
            .is_ready()
    );
    assert_eq!(buf.filled(), b"abc");
    // Only its `Debug` tells how much of a `ReadBuf` has been initialised.
    assert!(format!("{buf:?}").contains("init: 3,"), "{buf:?}");
}

#[test]
fn adapters_nest() {
    let bytes: Vec<u8> = (0..200_000).map(|index| (index % 251) as u8).collect();
    let mut nested = Io::new(Io::new(Io::new(Io::new(&bytes[..]))));
    let mut read = Vec::new();
    block_on(nested.read_to_end(&mut read)).unwrap();
    assert!(read == bytes);
}

/// Records each write, and has no vectored one.
struct Writes(Vec<Vec<u8>>);

impl AsyncWrite for Writes {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.push(buf.to_vec());
        Poll::Ready(Ok(buf.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[test]
fn a_small_message_is_one_write_and_a_large_one_is_not_joined() {
    let mut io = Io::new(Writes(Vec::new()));
    let cx = &mut Context::from_waker(Waker::noop());
    for (body, written) in [(&b"body"[..], 9), (&[0; 100_000], 5)] {
        let bufs = [IoSlice::new(b"head "), IoSlice::new(body)];
        let poll = Write::poll_write_vectored(Pin::new(&mut io), cx, &bufs);
        assert_eq!(poll.map(Result::unwrap), Poll::Ready(written));
    }
    assert_eq!(io.into_inner().0, [&b"head body"[..], b"head "]);
}
