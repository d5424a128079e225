//! Split streams, and sockets that move between executors and threads.

use std::thread;

use futures::{AsyncReadExt, AsyncWriteExt, poll};
use runq_exec::net::{self, UnixStream, tcp, unix};
use runq_exec::{Executor, block_on};
use runq_exec_tests::{on_another_thread, with_deadline};

use crate::support::{ANY_PORT, pattern, run, tcp_pair};

#[test]
fn the_halves_of_a_stream_run_on_two_threads_at_once() {
    run(async || {
        let (near, mut far) = tcp_pair().await?;
        let (mut reader, mut writer) = near.into_split();
        let sent = pattern(3, 8 << 20);
        let copy = sent.clone();
        let writing = thread::spawn(move || block_on(writer.write_all(&copy)));
        let reading = thread::spawn(move || {
            let mut received = Vec::new();
            block_on(reader.read_to_end(&mut received)).map(|_| received)
        });
        let (from, mut to) = net::TcpStream::split(&mut far);
        futures::io::copy(from, &mut to).await?;
        to.close().await?;
        writing.join().unwrap()?;
        assert!(reading.join().unwrap()? == sent);
        Ok(())
    });
}

#[test]
fn a_half_follows_whichever_executor_polls_it() {
    with_deadline(|| {
        let (near, far) = UnixStream::pair().unwrap();
        let (mut reader, _writer) = near.into_split();
        let mut wait_for = async |byte| {
            let mut buf = [0];
            assert!(poll!(reader.read(&mut buf)).is_pending());
            far.try_write(&[byte]).unwrap();
            reader.read_exact(&mut buf).await.unwrap();
            assert_eq!(buf, [byte]);
        };
        let (first, second) = (Executor::fair(), Executor::fair());
        first.block_on(wait_for(1));
        second.block_on(wait_for(2));
        on_another_thread(|| block_on(wait_for(3)));
        first.block_on(wait_for(4));
        drop(first);
        second.block_on(wait_for(5));
    });
}

#[test]
fn dropping_the_owned_write_half_ends_the_stream_and_forgetting_it_does_not() {
    run(async || {
        let (near, mut far) = UnixStream::pair()?;
        let (_reader, writer) = near.into_split();
        drop(writer);
        assert_eq!(far.read(&mut [0]).await?, 0);

        let (near, mut far) = UnixStream::pair()?;
        let (reader, writer) = near.into_split();
        writer.forget();
        assert!(poll!(far.read(&mut [0])).is_pending());
        drop(reader);
        assert_eq!(far.read(&mut [0]).await?, 0);
        Ok(())
    });
}

#[test]
fn only_halves_of_one_stream_reunite() {
    run(async || {
        let (near, far) = tcp_pair().await?;
        let (near_reader, near_writer) = near.into_split();
        let (far_reader, far_writer) = far.into_split();
        let tcp::ReuniteError(near_reader, far_writer) =
            near_reader.reunite(far_writer).unwrap_err();
        let mut near = near_reader.reunite(near_writer).unwrap();
        let mut far = far_writer.reunite(far_reader).unwrap();
        near.write_all(b"x").await?;
        assert_eq!(far.read(&mut [0]).await?, 1);
        Ok(())
    });
}

/// Checked by the compiler.
const _: fn(net::TcpListener, net::TcpStream, net::UdpSocket, net::UnixDatagram) =
    |listener, stream, udp, datagram| {
        fn shared<T: Send + Sync + Unpin>() {}
        fn sendable(_: impl Send) {}
        shared::<(
            net::TcpListener,
            net::TcpStream,
            net::TcpSocket,
            net::UdpSocket,
        )>();
        shared::<(net::UnixListener, UnixStream, net::UnixDatagram)>();
        shared::<(
            tcp::ReadHalf,
            tcp::WriteHalf,
            tcp::ReuniteError,
            unix::ReuniteError,
        )>();
        sendable((listener.accept(), stream.peek(&mut []), stream.readable()));
        sendable((
            net::TcpStream::connect(ANY_PORT),
            net::TcpListener::bind(ANY_PORT),
        ));
        sendable((net::UdpSocket::bind(ANY_PORT), udp.connect(ANY_PORT)));
        sendable((udp.send_to(&[], ANY_PORT), udp.recv_from(&mut [])));
        sendable((UnixStream::connect(""), datagram.send_to(&[], "")));
        sendable(net::lookup_host(ANY_PORT));
    };
