//! A short read is taken to have drained a stream. These are the cases where it has not.

use std::io::{IoSlice, Write};
use std::mem::MaybeUninit;
use std::net::{self, Shutdown};
use std::os::fd::AsFd;
use std::os::unix;

use futures::{AsyncReadExt, poll};
use runq_exec::block_on;
use runq_exec::net::{TcpStream, UnixStream};
use runq_exec_tests::with_deadline;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, send, sendmsg};

/// A stream that is waiting to read, and its peer.
async fn waiting_stream() -> (TcpStream, net::TcpStream) {
    let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let mut stream = TcpStream::connect(address).await.unwrap();
    assert!(poll!(stream.read(&mut [0])).is_pending());
    let (peer, _) = listener.accept().unwrap();
    peer.set_nodelay(true).unwrap();
    (stream, peer)
}

#[test]
fn an_end_that_came_with_the_last_bytes_is_seen() {
    with_deadline(|| {
        block_on(async {
            let (mut stream, mut peer) = waiting_stream().await;
            peer.write_all(b"abc").unwrap();
            peer.shutdown(Shutdown::Write).unwrap();
            assert_eq!(stream.read(&mut [0; 64]).await.unwrap(), 3);
            assert_eq!(stream.read(&mut [0; 64]).await.unwrap(), 0);
        });
    });
}

#[test]
fn bytes_behind_an_urgent_mark_are_read() {
    with_deadline(|| {
        block_on(async {
            let (mut stream, mut peer) = waiting_stream().await;
            peer.write_all(b"abc").unwrap();
            send(&peer, b"!", SendFlags::OOB).unwrap();
            peer.write_all(b"def").unwrap();
            let mut received = [0; 6];
            stream.read_exact(&mut received).await.unwrap();
            assert_eq!(&received, b"abcdef");
        });
    });
}

#[test]
fn bytes_behind_a_passed_descriptor_are_read() {
    with_deadline(|| {
        block_on(async {
            let (ours, mut peer) = unix::net::UnixStream::pair().unwrap();
            let mut stream = UnixStream::from_std(ours).unwrap();
            assert!(poll!(stream.read(&mut [0])).is_pending());
            let (passed, _) = std::io::pipe().unwrap();
            let passed = [passed.as_fd()];
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            assert!(control.push(SendAncillaryMessage::ScmRights(&passed)));
            sendmsg(
                &peer,
                &[IoSlice::new(b"abc")],
                &mut control,
                SendFlags::empty(),
            )
            .unwrap();
            peer.write_all(b"def").unwrap();
            let mut received = [0; 6];
            stream.read_exact(&mut received).await.unwrap();
            assert_eq!(&received, b"abcdef");
        });
    });
}
