//! Reads into memory that has not been initialised.

use std::future::poll_fn;
use std::io::Write;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net as std_net;
use std::pin::Pin;

use runq_exec::block_on;
use runq_exec::net::UnixStream;
use runq_exec_tests::with_deadline;
use tokio::io::{AsyncRead, ReadBuf};

/// Reads once, after a prefix, and gives all that the buffer then takes to be initialised.
fn initialized_by_a_read(socket: impl Into<OwnedFd>, room: usize) -> Vec<u8> {
    let socket = std_net::UnixStream::from(socket.into());
    socket.set_nonblocking(true).unwrap();
    with_deadline(move || {
        let mut stream = UnixStream::from_std(socket).unwrap();
        let mut memory = vec![MaybeUninit::uninit(); 1 + room];
        let mut buf = ReadBuf::uninit(&mut memory);
        buf.put_slice(b">");
        block_on(poll_fn(|cx| Pin::new(&mut stream).poll_read(cx, &mut buf))).unwrap();
        assert_eq!(buf.filled(), buf.initialized());
        buf.initialized().to_vec()
    })
}

#[test]
fn a_read_marks_only_the_bytes_that_arrived() {
    let (mut writer, reader) = std_net::UnixStream::pair().unwrap();
    writer.write_all(b"abc").unwrap();
    assert_eq!(initialized_by_a_read(reader, 64), b">abc");
}

#[test]
fn a_datagram_socket_passed_off_as_a_stream_cannot_overfill_the_buffer() {
    let (writer, reader) = std_net::UnixDatagram::pair().unwrap();
    writer.send(b"longer than the room").unwrap();
    assert_eq!(initialized_by_a_read(reader, 4), b">long");
}
