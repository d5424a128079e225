//! TCP and Unix streams, and their listeners.

use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::pin::Pin;
use std::rc::Rc;

use futures::future::try_join;
use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, poll};
use runq_exec::net::{TcpListener, TcpSocket, TcpStream, UnixListener, UnixStream};
use runq_exec::{spawn, yield_now};

use crate::support::{ANY_PORT, Scratch, fill, kind, pattern, run, tcp_pair};

trait Duplex: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Duplex for T {}

fn on_tcp_and_unix(
    test: impl AsyncFn(&mut dyn Duplex, &mut dyn Duplex) -> io::Result<()> + Send + 'static,
) {
    run(async move || {
        let (mut near, mut far) = tcp_pair().await?;
        test(&mut near, &mut far).await?;
        let (mut near, mut far) = UnixStream::pair()?;
        test(&mut near, &mut far).await
    });
}

#[test]
fn more_than_the_buffers_hold_arrives_intact_and_a_half_closed_stream_still_reads() {
    on_tcp_and_unix(async |near, far| {
        let sent = pattern(1, 8 << 20);
        let mut received = Vec::new();
        let send = async {
            near.write_all(&sent).await?;
            near.close().await
        };
        try_join(send, far.read_to_end(&mut received)).await?;
        assert!(received == sent);

        far.write_all(b"thanks").await?;
        let mut reply = [0; 6];
        near.read_exact(&mut reply).await?;
        assert_eq!(&reply, b"thanks");
        Ok(())
    });
}

#[test]
fn an_end_that_arrives_with_the_last_bytes_is_seen() {
    on_tcp_and_unix(async |near, far| {
        let mut buf = [0; 64];
        assert!(poll!(far.read(&mut buf)).is_pending());
        near.write_all(b"last").await?;
        near.close().await?;
        assert_eq!(far.read(&mut buf).await?, 4);
        assert_eq!(far.read(&mut buf).await?, 0);
        Ok(())
    });
}

#[test]
fn vectored_calls_take_any_number_of_buffers() {
    on_tcp_and_unix(async |near, far| {
        let sent = pattern(2, 3000);
        let mut slices = vec![IoSlice::new(&[]); 2000];
        slices.extend(sent.chunks(1).map(IoSlice::new));
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            let count = near.write_vectored(rest).await?;
            assert!(count > 1);
            IoSlice::advance_slices(&mut rest, count);
        }

        let mut received = vec![0; sent.len()];
        let mut slices: Vec<_> = received.chunks_mut(1).map(IoSliceMut::new).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            let count = poll_fn(|cx| Pin::new(&mut *far).poll_read_vectored(cx, rest)).await?;
            assert!(count > 1);
            IoSliceMut::advance_slices(&mut rest, count);
        }
        assert_eq!(received, sent);
        Ok(())
    });
}

#[test]
fn a_short_peek_leaves_the_bytes_readable() {
    run(async || {
        let (mut near, mut far) = tcp_pair().await?;
        let mut buf = [0; 64];
        try_join(far.peek(&mut buf), near.write_all(b"abc")).await?;
        assert_eq!(&buf[..4], b"abc\0");
        assert_eq!(far.peek(&mut buf).await?, 3);
        assert_eq!(far.read(&mut buf).await?, 3);
        Ok(())
    });
}

#[test]
fn readiness_waits_after_a_try_would_have_blocked() {
    run(async || {
        let (near, mut far) = tcp_pair().await?;
        assert_eq!(kind(near.try_read(&mut [0])), ErrorKind::WouldBlock);
        assert!(poll!(Box::pin(near.readable())).is_pending());
        far.write_all(b"x").await?;
        near.readable().await?;
        assert_eq!(near.try_read(&mut [0; 8])?, 1);

        let mut backlog = vec![0; fill(&near)];
        assert!(poll!(Box::pin(near.writable())).is_pending());
        try_join(near.writable(), far.read_exact(&mut backlog)).await?;
        assert_eq!(near.try_write(b"x")?, 1);
        Ok(())
    });
}

#[test]
fn several_tasks_accept_on_one_listener() {
    run(async || {
        let listener = Rc::new(TcpListener::bind(ANY_PORT).await?);
        let acceptors = [(); 3].map(|()| {
            let listener = listener.clone();
            spawn(async move { listener.accept().await.unwrap().1 })
        });
        yield_now().await;
        let mut clients = Vec::new();
        for _ in &acceptors {
            clients.push(TcpStream::connect(listener.local_addr()?).await?);
        }
        for acceptor in acceptors {
            let peer = acceptor.await.unwrap();
            clients.retain(|client| client.local_addr().unwrap() != peer);
        }
        assert!(clients.is_empty());
        Ok(())
    });
}

#[test]
fn connect_waits_while_the_backlog_is_full() {
    run(async || {
        let socket = TcpSocket::new_v4()?;
        socket.bind(ANY_PORT.parse().unwrap())?;
        let listener = socket.listen(0)?;
        let _first = TcpStream::connect(listener.local_addr()?).await?;
        let mut second = Box::pin(TcpStream::connect(listener.local_addr()?));
        assert!(poll!(&mut second).is_pending());
        listener.accept().await?;
        assert_eq!(second.await?.local_addr()?, listener.accept().await?.1);
        Ok(())
    });
}

#[test]
fn listeners_with_reuseport_share_the_connections() {
    run(async || {
        let listen = |addr| {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseport(true)?;
            socket.bind(addr)?;
            socket.listen(128)
        };
        let first = listen(ANY_PORT.parse().unwrap())?;
        let addr = first.local_addr()?;
        let second = listen(addr)?;
        for _ in 0..64 {
            TcpStream::connect(addr).await?;
        }
        let (one, other) = try_join(first.accept(), second.accept()).await?;
        assert_ne!(one.1, other.1);
        Ok(())
    });
}

#[test]
fn options_reach_the_socket() {
    run(async || {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.set_keepalive(true)?;
        socket.set_send_buffer_size(10_000)?;
        socket.set_recv_buffer_size(12_000)?;
        assert!(socket.reuseaddr()? && socket.keepalive()? && !socket.reuseport()?);
        assert_eq!(socket.send_buffer_size()?, 20_000);
        assert_eq!(socket.recv_buffer_size()?, 24_000);

        let (stream, _peer) = tcp_pair().await?;
        assert!(!stream.nodelay()?);
        stream.set_nodelay(true)?;
        stream.set_ttl(7)?;
        assert_eq!((stream.nodelay()?, stream.ttl()?), (true, 7));
        let std = stream.into_std()?;
        assert_eq!((std.nodelay()?, std.ttl()?), (true, 7));
        Ok(())
    });
}

#[test]
fn a_stream_goes_to_std_and_back() {
    run(async || {
        let listener = TcpListener::from_std(std::net::TcpListener::bind(ANY_PORT)?)?;
        assert!(poll!(Box::pin(listener.accept())).is_pending());
        let mut client = std::net::TcpStream::connect(listener.local_addr()?)?;
        let (mut server, _) = listener.accept().await?;
        let descriptor = server.as_raw_fd();
        let mut buf = [0];
        for byte in 1..4 {
            assert!(poll!(server.read(&mut buf)).is_pending());
            client.write_all(&[byte])?;
            server.read_exact(&mut buf).await?;
            assert_eq!(buf, [byte]);

            let mut std = server.into_std()?;
            assert_eq!(kind(std.read(&mut buf)), ErrorKind::WouldBlock);
            std.set_nonblocking(false)?;
            server = TcpStream::from_std(std)?;
            assert_eq!(server.as_raw_fd(), descriptor);
        }
        Ok(())
    });
}

#[test]
fn unix_sockets_report_path_abstract_and_unnamed_addresses() {
    run(async || {
        let scratch = Scratch::new("listener");
        let path = scratch.join("socket");
        let listener = UnixListener::bind(&path)?;
        let ((_server, peer), client) =
            try_join(listener.accept(), UnixStream::connect(&path)).await?;
        assert!(peer.is_unnamed());
        assert_eq!(client.peer_addr()?.as_pathname(), Some(&*path));

        let name = format!("runq-{}", std::process::id());
        let _listener = UnixListener::bind(format!("\0{name}"))?;
        let client = UnixStream::connect(format!("\0{name}")).await?;
        assert_eq!(
            client.peer_addr()?.as_abstract_name(),
            Some(name.as_bytes())
        );
        Ok(())
    });
}
