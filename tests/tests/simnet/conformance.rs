//! One suite, which Linux and every schedule of the simulation must both pass.

use std::future::poll_fn;
use std::io::{ErrorKind::*, IoSlice, IoSliceMut};
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use runq_exec::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use runq_exec::{join, spawn};

use crate::support::{ANY_PORT, MS, SECOND, kind, pair, rest, udp_pair};

macro_rules! on_both {
    ($($case:ident),+ $(,)?) => {
        mod os {$(
            #[test]
            fn $case() {
                runq_exec_tests::with_deadline(|| runq_exec::block_on(super::$case()));
            }
        )+}

        mod simulated {$(
            #[test]
            fn $case() {
                crate::support::passes(super::$case);
            }
        )+}
    };
}

on_both! {
    a_port_with_no_listener_refuses,
    an_address_in_use_is_refused_until_it_is_closed,
    port_zero_gives_a_free_port,
    both_ends_agree_on_the_addresses,
    a_full_buffer_blocks_writes_until_the_peer_reads,
    a_half_closed_stream_still_reads,
    the_end_comes_after_the_bytes_and_stays,
    a_stream_closed_both_ways_has_no_peer,
    closing_with_bytes_unread_resets,
    a_linger_under_a_second_resets_after_the_bytes,
    writing_to_a_closed_peer_breaks_the_pipe,
    a_reset_wakes_a_blocked_writer,
    closing_a_listener_resets_what_it_had_not_accepted,
    what_a_peek_shows_is_read_whole,
    vectored_calls_keep_the_order,
    try_calls_do_not_wait,
    empty_buffers_move_nothing,
    dropping_the_write_half_ends_the_stream,
    tokios_traits_carry_a_long_message,
    every_waiting_accept_is_served,
    poll_methods_keep_only_the_latest_waker,
    ipv6_listeners_take_both_families,
    options_are_kept_and_inherited,
    a_long_datagram_loses_its_end,
    datagrams_keep_their_bounds_and_sources,
    an_oversized_datagram_is_refused,
    a_connected_socket_hears_only_its_peer,
    a_connected_socket_hears_of_a_closed_port,
    a_connected_socket_hears_of_no_other_closed_port,
    a_socket_connected_to_port_zero_has_no_peer,
    a_burst_of_small_datagrams_overflows,
    a_socket_bound_in_one_family_cannot_reach_the_other,
    an_address_of_the_wrong_family_is_refused,
    an_abort_after_both_ends_leaves_no_error,
    an_empty_write_waits_for_room,
    an_accepted_stream_keeps_its_port_in_use,
    sockets_that_reuse_an_address_share_it_until_one_listens,
    a_linger_is_kept_in_whole_seconds,
    a_reset_leaves_a_start_of_a_long_reply,
}

fn any_port() -> SocketAddr {
    ANY_PORT.parse().unwrap()
}

/// Whether the host has an IPv6 loopback. The simulation always does.
async fn has_ipv6() -> bool {
    let bound = UdpSocket::bind("[::1]:0").await;
    assert!(bound.is_ok() || std::net::UdpSocket::bind("[::1]:0").is_err());
    bound.is_ok()
}

/// Writes until the stream would block, and gives the count.
fn fill(stream: &TcpStream) -> usize {
    let mut total = 0;
    loop {
        match stream.try_write(&[7; 50_000]) {
            Ok(count) => total += count,
            Err(error) if error.kind() == WouldBlock => return total,
            Err(error) => panic!("{error}"),
        }
        assert!(total < 1 << 28, "the buffer has no bound");
    }
}

async fn a_port_with_no_listener_refuses() {
    let holder = TcpSocket::new_v4().unwrap();
    holder.bind(any_port()).unwrap();
    let refused = TcpStream::connect(holder.local_addr().unwrap()).await;
    assert_eq!(kind(refused), ConnectionRefused);
}

async fn an_address_in_use_is_refused_until_it_is_closed() {
    // Other tests take their ports on 127.0.0.1, so none can take this one in between.
    let listener = TcpListener::bind("127.0.0.2:0").await.unwrap();
    let addr = listener.local_addr().unwrap();
    assert_eq!(kind(TcpListener::bind(addr).await), AddrInUse);
    let other_protocol = UdpSocket::bind(addr).await.unwrap();
    assert_eq!(kind(UdpSocket::bind(addr).await), AddrInUse);
    drop((listener, other_protocol));
    // A child process of another test may hold a copy of it, between its fork and its exec.
    for _ in 0..1000 {
        if TcpListener::bind(addr).await.is_ok() {
            return;
        }
        runq_exec::time::sleep(MS).await;
    }
    panic!("{addr} is still in use");
}

async fn port_zero_gives_a_free_port() {
    let sockets = [(); 2].map(|()| TcpSocket::new_v4().unwrap());
    let ports = sockets.each_ref().map(|socket| {
        assert_eq!(socket.local_addr().unwrap().port(), 0);
        socket.bind(any_port()).unwrap();
        assert_eq!(kind(socket.bind(any_port())), InvalidInput);
        socket.local_addr().unwrap().port()
    });
    assert!(ports[0] != ports[1] && !ports.contains(&0), "{ports:?}");
}

async fn both_ends_agree_on_the_addresses() {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let addr = listener.local_addr().unwrap();
    let client = TcpStream::connect(("localhost", addr.port()))
        .await
        .unwrap();
    let (server, peer) = listener.accept().await.unwrap();
    assert_eq!(
        [client.peer_addr().unwrap(), server.local_addr().unwrap()],
        [addr; 2]
    );
    assert_eq!(
        [client.local_addr().unwrap(), server.peer_addr().unwrap()],
        [peer; 2]
    );
}

async fn a_full_buffer_blocks_writes_until_the_peer_reads() {
    let (mut client, server) = pair().await;
    let mut total = fill(&client);
    assert!(total > 0);
    // The OS may yet find a little room.
    while let Some(count) = client.write(&[7; 50_000]).now_or_never() {
        total += count.unwrap();
    }
    let writer = spawn(async move { client.write_all(b"!").await.unwrap() });
    let bytes = rest(server).await;
    assert_eq!((bytes.len(), bytes[total]), (total + 1, b'!'));
    writer.await.unwrap();
}

async fn a_half_closed_stream_still_reads() {
    let (mut client, mut server) = pair().await;
    client.write_all(b"question").await.unwrap();
    client.close().await.unwrap();
    client.close().await.unwrap();
    assert_eq!(kind(client.write(b"more").await), BrokenPipe);
    assert_eq!(rest(&mut server).await, b"question");
    server.write_all(b"answer").await.unwrap();
    drop(server);
    assert_eq!(rest(client).await, b"answer");
}

async fn the_end_comes_after_the_bytes_and_stays() {
    let (mut client, mut server) = pair().await;
    client.write_all(b"last").await.unwrap();
    drop(client);
    assert_eq!(rest(&mut server).await, b"last");
    assert_eq!(server.read(&mut [0]).await.unwrap(), 0);
    assert_eq!(server.peek(&mut [0]).await.unwrap(), 0);
}

async fn a_stream_closed_both_ways_has_no_peer() {
    let (mut client, mut server) = pair().await;
    client.close().await.unwrap();
    assert_eq!(rest(&mut server).await, b"");
    assert!(server.peer_addr().is_ok());
    server.close().await.unwrap();
    assert_eq!(rest(&mut client).await, b"");
    assert_eq!(kind(client.peer_addr()), NotConnected);
}

async fn closing_with_bytes_unread_resets() {
    let (mut client, server) = pair().await;
    client.write_all(b"unread").await.unwrap();
    server.peek(&mut [0]).await.unwrap();
    drop(server);
    assert_eq!(kind(client.read(&mut [0]).await), ConnectionReset);
    assert_eq!(client.read(&mut [0]).await.unwrap(), 0);
    assert_eq!(kind(client.write(b"more").await), BrokenPipe);
    assert_eq!(kind(client.peer_addr()), NotConnected);
    client.close().await.unwrap();
}

async fn a_linger_under_a_second_resets_after_the_bytes() {
    for linger in [Duration::ZERO, MS * 500] {
        let (mut client, mut server) = pair().await;
        server.write_all(b"bye").await.unwrap();
        server.set_linger(Some(linger)).unwrap();
        drop(server);
        let mut bytes = Vec::new();
        assert_eq!(kind(client.read_to_end(&mut bytes).await), ConnectionReset);
        assert_eq!(bytes, b"bye");
    }
}

async fn writing_to_a_closed_peer_breaks_the_pipe() {
    let (mut client, server) = pair().await;
    drop(server);
    assert_eq!(rest(&mut client).await, b"");
    assert_eq!(client.write(b"first").await.unwrap(), 5);
    let error = loop {
        if let Err(error) = client.write(&[0; 1000]).await {
            break error;
        }
    };
    assert_eq!(error.kind(), BrokenPipe);
}

async fn a_reset_wakes_a_blocked_writer() {
    let (mut client, server) = pair().await;
    fill(&client);
    spawn(async move { server.peek(&mut [0]).await.unwrap() });
    assert_eq!(
        kind(client.write_all(&vec![0; 1 << 24]).await),
        ConnectionReset
    );
}

async fn closing_a_listener_resets_what_it_had_not_accepted() {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap())
        .await
        .unwrap();
    drop(listener);
    assert_eq!(kind(client.read(&mut [0]).await), ConnectionReset);
}

async fn what_a_peek_shows_is_read_whole() {
    let (mut client, mut server) = pair().await;
    client.write_all(b"look first").await.unwrap();
    let (mut peeked, mut read) = ([0; 10], [0; 10]);
    while server.peek(&mut peeked).await.unwrap() < 10 {}
    assert_eq!(server.read(&mut read[..4]).await.unwrap(), 4);
    assert_eq!(server.try_read(&mut read[4..]).unwrap(), 6);
    assert_eq!([&peeked, &read], [b"look first"; 2]);
}

async fn vectored_calls_keep_the_order() {
    let (mut client, mut server) = pair().await;
    let parts = ["", "ab", "", "cde"].map(|part| IoSlice::new(part.as_bytes()));
    assert_eq!(client.write_vectored(&parts).await.unwrap(), 5);
    assert_eq!(client.try_write_vectored(&parts).unwrap(), 5);
    drop(client);
    let mut bytes: Vec<u8> = Vec::new();
    loop {
        let mut buf = [0; 4];
        let (head, tail) = buf.split_at_mut(1);
        let mut bufs = [&mut [], head, tail].map(IoSliceMut::new);
        match server.read_vectored(&mut bufs).await.unwrap() {
            0 => break,
            count => bytes.extend(&buf[..count]),
        }
    }
    assert_eq!(bytes, b"abcdeabcde");
}

async fn try_calls_do_not_wait() {
    let (client, server) = pair().await;
    let mut buf = [0; 8];
    assert_eq!(kind(server.try_read(&mut buf)), WouldBlock);
    client.writable().await.unwrap();
    assert_eq!(client.try_write(b"x").unwrap(), 1);
    server.readable().await.unwrap();
    assert_eq!(server.try_read(&mut buf).unwrap(), 1);

    let (sender, receiver) = udp_pair().await;
    assert_eq!(kind(receiver.try_recv(&mut buf)), WouldBlock);
    assert_eq!(sender.try_send(b"yz").unwrap(), 2);
    receiver.readable().await.unwrap();
    assert_eq!(receiver.try_recv(&mut buf).unwrap(), 2);
}

async fn empty_buffers_move_nothing() {
    let (mut client, mut server) = pair().await;
    assert_eq!(client.write(&[]).await.unwrap(), 0);
    assert_eq!(kind(server.try_read(&mut [0])), WouldBlock);
    assert_eq!(kind(server.try_read(&mut [])), WouldBlock);
    client.write_all(b"x").await.unwrap();
    drop(client);
    assert_eq!(server.read(&mut []).await.unwrap(), 0);
    assert_eq!(rest(server).await, b"x");
}

async fn dropping_the_write_half_ends_the_stream() {
    let (client, mut server) = pair().await;
    let (read, mut write) = client.into_split();
    spawn(async move { write.write_all(b"half").await.unwrap() });
    let (from, mut to) = TcpStream::split(&mut server);
    futures::io::copy(from, &mut to).await.unwrap();
    to.close().await.unwrap();
    assert_eq!(rest(read).await, b"half");
}

async fn tokios_traits_carry_a_long_message() {
    use tokio::io::{AsyncReadExt as Read, AsyncWriteExt as Write};

    let (mut client, mut server) = pair().await;
    let (message, mut bytes) = (b"0123456789a".repeat(30_000), Vec::new());
    let send = async {
        Write::write_all(&mut client, &message).await.unwrap();
        Write::shutdown(&mut client).await.unwrap();
    };
    join!(send, Read::read_to_end(&mut server, &mut bytes))
        .1
        .unwrap();
    assert!(bytes == message);
}

async fn every_waiting_accept_is_served() {
    let listener = Rc::new(TcpListener::bind(ANY_PORT).await.unwrap());
    let acceptors = [(); 3].map(|()| {
        let listener = listener.clone();
        spawn(async move { listener.accept().await.unwrap().1 })
    });
    runq_exec::yield_now().await;
    let mut clients = Vec::new();
    for _ in 0..3 {
        clients.push(
            TcpStream::connect(listener.local_addr().unwrap())
                .await
                .unwrap(),
        );
    }
    for acceptor in acceptors {
        let peer = acceptor.await.unwrap();
        clients.retain(|client| client.local_addr().unwrap() != peer);
    }
    assert!(clients.is_empty());
}

async fn poll_methods_keep_only_the_latest_waker() {
    struct Flag(AtomicBool);
    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    let (mut client, server) = pair().await;
    let flag = Arc::new(Flag(false.into()));
    let earlier = Waker::from(flag.clone());
    assert!(
        server
            .poll_peek(&mut Context::from_waker(&earlier), &mut [0])
            .is_pending()
    );
    let latest = poll_fn(|cx| server.poll_peek(cx, &mut [0]));
    let (peeked, written) = join!(biased; latest, client.write_all(b"x"));
    assert_eq!((peeked.unwrap(), written.unwrap()), (1, ()));
    assert!(!flag.0.load(Relaxed));
}

async fn ipv6_listeners_take_both_families() {
    if !has_ipv6().await {
        return eprintln!("skipped: this machine has no IPv6 loopback");
    }
    for (ip, client_ip) in [("::1", "::1"), ("::ffff:127.0.0.1", "127.0.0.1")] {
        let listener = TcpListener::bind((ip, 0)).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let mut client = TcpStream::connect((client_ip, port)).await.unwrap();
        let (server, peer) = listener.accept().await.unwrap();
        assert_eq!(peer.ip().to_string(), ip);
        client.write_all(b"six").await.unwrap();
        drop(client);
        assert_eq!(rest(server).await, b"six");
    }
}

async fn options_are_kept_and_inherited() {
    let socket = TcpSocket::new_v4().unwrap();
    assert!(!socket.nodelay().unwrap() && !socket.keepalive().unwrap());
    socket.set_nodelay(true).unwrap();
    socket.set_keepalive(true).unwrap();
    socket.set_send_buffer_size(50_000).unwrap();
    assert!(socket.keepalive().unwrap() && socket.send_buffer_size().unwrap() >= 50_000);
    socket.bind(any_port()).unwrap();
    let listener = socket.listen(8).unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap())
        .await
        .unwrap();
    assert!(listener.accept().await.unwrap().0.nodelay().unwrap());
    assert_eq!(
        (client.nodelay().unwrap(), client.linger().unwrap()),
        (false, None)
    );
    client.set_ttl(9).unwrap();
    client.set_linger(Some(SECOND)).unwrap();
    assert_eq!(
        (client.ttl().unwrap(), client.linger().unwrap()),
        (9, Some(SECOND))
    );
    assert!(client.take_error().unwrap().is_none());
}

async fn a_long_datagram_loses_its_end() {
    let (sender, receiver) = udp_pair().await;
    sender.send(b"truncated").await.unwrap();
    sender.send(b"next").await.unwrap();
    let mut buf = [0; 5];
    assert_eq!(receiver.peek(&mut buf[..2]).await.unwrap(), 2);
    assert_eq!(
        (receiver.recv(&mut buf).await.unwrap(), &buf),
        (5, b"trunc")
    );
    assert_eq!(
        (receiver.recv(&mut buf).await.unwrap(), &buf),
        (4, b"nextc")
    );
}

async fn datagrams_keep_their_bounds_and_sources() {
    let (sender, receiver) = udp_pair().await;
    let source = sender.local_addr().unwrap();
    for len in [3, 0, 1] {
        sender.send(&[1; 3][..len]).await.unwrap();
    }
    for len in [3, 0, 1] {
        assert_eq!(
            receiver.recv_from(&mut [0; 8]).await.unwrap(),
            (len, source)
        );
    }
    assert_eq!(kind(receiver.peer_addr()), NotConnected);
    let unaddressed = receiver.send(b"x").await.unwrap_err();
    assert_eq!(unaddressed.raw_os_error(), Some(libc::EDESTADDRREQ));
}

async fn an_oversized_datagram_is_refused() {
    let (sender, receiver) = udp_pair().await;
    let mut buf = vec![0; 65_508];
    assert_eq!(
        sender.send(&buf).await.unwrap_err().raw_os_error(),
        Some(libc::EMSGSIZE)
    );
    sender.send(&buf[1..]).await.unwrap();
    assert_eq!(receiver.recv(&mut buf).await.unwrap(), 65_507);
}

async fn a_connected_socket_hears_only_its_peer() {
    let (connected, peer) = udp_pair().await;
    let addr = connected.local_addr().unwrap();
    let stranger = UdpSocket::bind(ANY_PORT).await.unwrap();
    stranger.send_to(b"stranger", addr).await.unwrap();
    peer.send_to(b"peer", addr).await.unwrap();
    assert_eq!(connected.recv(&mut [0; 16]).await.unwrap(), 4);
    assert!(stranger.take_error().unwrap().is_none());
}

async fn a_connected_socket_hears_of_a_closed_port() {
    // A socket that is connected elsewhere keeps the port ours, and closed to the sender.
    let (elsewhere, _its_peer) = udp_pair().await;
    let sender = UdpSocket::bind(ANY_PORT).await.unwrap();
    sender
        .connect(elsewhere.local_addr().unwrap())
        .await
        .unwrap();
    sender.send(b"x").await.unwrap();
    assert_eq!(kind(sender.recv(&mut [0]).await), ConnectionRefused);
    assert_eq!(kind(sender.try_recv(&mut [0])), WouldBlock);
}

async fn a_connected_socket_hears_of_no_other_closed_port() {
    let (elsewhere, _its_peer) = udp_pair().await;
    let (sender, receiver) = udp_pair().await;
    let closed = elsewhere.local_addr().unwrap();
    sender.send_to(b"x", closed).await.unwrap();
    assert_eq!(sender.send(b"yz").await.unwrap(), 2);
    assert_eq!(receiver.recv(&mut [0; 4]).await.unwrap(), 2);
    assert!(sender.take_error().unwrap().is_none());
}

async fn a_socket_connected_to_port_zero_has_no_peer() {
    let (sender, receiver) = udp_pair().await;
    receiver.connect(any_port()).await.unwrap();
    assert_eq!(kind(receiver.peer_addr()), NotConnected);
    sender.send(b"x").await.unwrap();
    assert_eq!(receiver.recv(&mut [0; 4]).await.unwrap(), 1);
}

async fn a_burst_of_small_datagrams_overflows() {
    let (sender, receiver) = udp_pair().await;
    for _ in 0..2000 {
        sender.try_send(&[0; 32]).unwrap();
    }
    receiver.readable().await.unwrap();
    let kept = std::iter::from_fn(|| receiver.try_recv(&mut [0; 32]).ok()).count();
    // Kernels differ a little in what a datagram takes, and machines in the size of the buffer.
    let buffer = std::fs::read_to_string("/proc/sys/net/core/rmem_default");
    if buffer.is_ok_and(|size| size.trim() == "212992") {
        assert!((200..=300).contains(&kept), "{kept}");
    }
}

async fn a_socket_bound_in_one_family_cannot_reach_the_other() {
    if !has_ipv6().await {
        return eprintln!("skipped: this machine has no IPv6 loopback");
    }
    for (own, other, error) in [
        ("[::1]:0", "[::ffff:127.0.0.1]:0", libc::ENETUNREACH),
        ("[::ffff:127.0.0.1]:0", "[::1]:0", libc::EAFNOSUPPORT),
    ] {
        let (sender, receiver) = (UdpSocket::bind(own).await, UdpSocket::bind(other).await);
        let (sender, receiver) = (sender.unwrap(), receiver.unwrap());
        let addr = receiver.local_addr().unwrap();
        let plain = SocketAddr::new(addr.ip().to_canonical(), addr.port());
        let listener = TcpListener::bind(other).await.unwrap();
        let socket = TcpSocket::new_v6().unwrap();
        socket.bind(own.parse().unwrap()).unwrap();
        let errors = [
            sender.send_to(b"x", addr).await.unwrap_err(),
            sender.send_to(b"x", plain).await.unwrap_err(),
            sender.connect(addr).await.unwrap_err(),
            socket
                .connect(listener.local_addr().unwrap())
                .await
                .unwrap_err(),
        ];
        assert_eq!(errors.map(|it| it.raw_os_error()), [Some(error); 4]);
    }
}

async fn an_address_of_the_wrong_family_is_refused() {
    if !has_ipv6().await {
        return eprintln!("skipped: this machine has no IPv6 loopback");
    }
    for (open, other, error) in [
        (TcpSocket::new_v6 as fn() -> _, ANY_PORT, libc::EINVAL),
        (TcpSocket::new_v4, "[::1]:0", libc::EAFNOSUPPORT),
    ] {
        let listener = TcpListener::bind(other).await.unwrap();
        let socket = open().unwrap();
        let errors = [
            socket.bind(other.parse().unwrap()).unwrap_err(),
            socket
                .connect(listener.local_addr().unwrap())
                .await
                .unwrap_err(),
        ];
        assert_eq!(errors.map(|it| it.raw_os_error()), [Some(error); 2]);
    }
}

async fn an_abort_after_both_ends_leaves_no_error() {
    let (mut client, mut server) = pair().await;
    client.close().await.unwrap();
    server.close().await.unwrap();
    assert_eq!([rest(&mut client).await, rest(&mut server).await], [b""; 2]);
    server.set_zero_linger().unwrap();
    drop(server);
    runq_exec::time::sleep(MS).await;
    assert!(client.take_error().unwrap().is_none());
}

async fn an_empty_write_waits_for_room() {
    let (mut client, server) = pair().await;
    while fill(&client) > 0 {}
    assert!(client.write(&[]).now_or_never().is_none());
    let nothing = [IoSlice::new(&[])];
    assert!(client.write_vectored(&nothing).now_or_never().is_none());
    assert_eq!(client.try_write(&[]).unwrap(), 0);
    let writer = spawn(async move { client.write(&[]).await.unwrap() });
    rest(server).await;
    assert_eq!(writer.await.unwrap(), 0);
}

fn bound(addr: SocketAddr, reuses: bool) -> std::io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(reuses)?;
    socket.bind(addr).map(|()| socket)
}

async fn an_accepted_stream_keeps_its_port_in_use() {
    for reused in [false, true] {
        let socket = bound("127.0.0.3:0".parse().unwrap(), reused).unwrap();
        let listener = socket.listen(1).unwrap();
        let addr = listener.local_addr().unwrap();
        let _client = TcpStream::connect(addr).await.unwrap();
        let _server = listener.accept().await.unwrap();
        drop(listener);
        assert_eq!(kind(bound(addr, false)), AddrInUse);
        // A child process of another test may hold a copy of the listener for a moment.
        for _ in 0..1000 {
            if !reused || bound(addr, true).is_ok() {
                break;
            }
            runq_exec::time::sleep(MS).await;
        }
        assert_eq!(bound(addr, true).is_ok(), reused);
    }
}

async fn sockets_that_reuse_an_address_share_it_until_one_listens() {
    let first = bound("127.0.0.4:0".parse().unwrap(), true).unwrap();
    let addr = first.local_addr().unwrap();
    let listener = bound(addr, true).unwrap().listen(1).unwrap();
    let _client = TcpStream::connect(addr).await.unwrap();
    listener.accept().await.unwrap();
    assert_eq!(kind(first.listen(1)), AddrInUse);
    assert_eq!(kind(bound(addr, true)), AddrInUse);
}

async fn a_linger_is_kept_in_whole_seconds() {
    let (client, _server) = pair().await;
    client.set_linger(Some(MS * 1500)).unwrap();
    assert_eq!(client.linger().unwrap(), Some(SECOND));
}

async fn a_reset_leaves_a_start_of_a_long_reply() {
    let (mut client, server) = pair().await;
    let reply = b"0123456789a".repeat(20_000);
    let written = server.try_write(&reply).unwrap();
    assert!(written >= 16 * 1024);
    server.set_zero_linger().unwrap();
    drop(server);
    let mut bytes = Vec::new();
    assert_eq!(kind(client.read_to_end(&mut bytes).await), ConnectionReset);
    assert!(bytes.len() >= 10_000 && reply[..written].starts_with(&bytes));
}
