//! What the simulated network refuses, and what it does not use.

use std::fmt::Debug;
use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use runq_exec::net::{TcpListener, TcpSocket, TcpStream, UdpSocket, UnixDatagram, UnixStream};
use runq_exec::sim;
use runq_exec::time::sleep;
use runq_exec_tests::{HeapUse, in_child_process};

use crate::support::*;

#[test]
fn no_descriptor_is_opened() {
    in_child_process(|| {
        let count = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let before = count();
        passes(|| async {
            echo_host("server");
            let _held = (pair().await, udp_pair().await);
            let mut stream = TcpStream::connect("server:7").await.unwrap();
            ping(&mut stream).await.unwrap();
            assert_eq!(count(), before);
        });
    });
}

#[track_caller]
fn assert_unsupported<T: Debug>(result: io::Result<T>, what: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_says(&error, &format!("{what} is not simulated"));
}

#[test]
fn what_is_not_simulated_says_so() {
    once(|| async {
        let socket = UdpSocket::bind(ANY_PORT).await.unwrap();
        let group = Ipv4Addr::new(224, 0, 0, 1);
        assert_unsupported(
            socket.join_multicast_v4(group, Ipv4Addr::LOCALHOST),
            "multicast",
        );
        assert_unsupported(socket.set_broadcast(true), "broadcast");
        assert_unsupported(socket.into_std(), "`into_std`");
        assert_unsupported(
            TcpSocket::new_v4().unwrap().set_reuseport(true),
            "`SO_REUSEPORT`",
        );
        assert_unsupported(UnixStream::pair(), "a Unix socket");
        assert_unsupported(UnixDatagram::unbound(), "a Unix socket");
        let real = std::net::TcpListener::bind(ANY_PORT).unwrap();
        assert_unsupported(TcpListener::from_std(real), "a socket of the OS's");
    });
    let failure = sim().check(|| async { assert!(pair().await.0.as_raw_fd() >= 0) });
    assert_says(&failure.unwrap_err(), "descriptor is not simulated");
}

#[test]
fn there_is_nothing_beyond_the_hosts() {
    once(|| async {
        // Go no further unless sockets are simulated.
        assert_unsupported(TcpSocket::new_v4().unwrap().reuseport(), "`SO_REUSEPORT`");
        let gone = sim::host("only", || async {});
        assert_eq!(
            kind(TcpStream::connect("only:80").await),
            ErrorKind::ConnectionRefused
        );
        let unnamed = TcpStream::connect("other:80").await.unwrap_err();
        assert_says(&unnamed, "no `sim::host` has that name");
        assert_eq!(gone.ip().to_string(), "10.0.0.2");
        let unknown = TcpStream::connect("10.0.0.3:80").await.unwrap_err();
        assert_eq!(unknown.kind(), ErrorKind::HostUnreachable);
        assert_says(
            &unknown,
            "no host of the simulation has the address 10.0.0.3",
        );
    });
}

#[test]
fn a_send_buffer_holds_exactly_its_size() {
    passes(|| async {
        let listener = TcpListener::bind(ANY_PORT).await.unwrap();
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_send_buffer_size(10).unwrap();
        let client = socket
            .connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        assert_eq!(client.try_write(&[0; 99]).unwrap(), 10);
        assert!(client.writable().now_or_never().is_none());
        let (server, _) = listener.accept().await.unwrap();
        server.readable().await.unwrap();
        assert_eq!(server.try_read(&mut [0]).unwrap(), 1);
        assert_eq!(client.try_write(&[0; 99]).unwrap(), 1);
    });
}

/// All in one poll, since the run's record grows with each step.
#[track_caller]
fn assert_flat(mut round: impl FnMut()) {
    (0..10_000).for_each(|_| round());
    let heap = HeapUse::of(|| (0..30_000).for_each(|_| round()));
    assert!(heap.peak_bytes < 10_000, "{heap:?}");
}

#[test]
fn memory_stays_flat_over_more_connections_than_there_are_ports() {
    once(|| async {
        assert_flat(|| {
            let (client, server) = pair().now_or_never().unwrap();
            assert_eq!(client.try_write(&[0; 100]).unwrap(), 100);
            assert_eq!(server.try_read(&mut [0; 50]).unwrap(), 50);
        });
    });
}

#[test]
fn a_full_mailbox_drops_datagrams() {
    once(|| async {
        let (sender, _receiver) = udp_pair().await;
        assert_flat(|| assert_eq!(sender.try_send(&[0; 100]).unwrap(), 100));
    });
}

#[test]
fn a_mailbox_keeps_as_many_datagrams_as_linux_does() {
    for (len, kept) in [(32, 256), (198, 166), (1400, 92), (8000, 12), (65_507, 3)] {
        once(|| async {
            let (sender, receiver) = udp_pair().await;
            (0..300).for_each(|_| assert_eq!(sender.try_send(&vec![0; len]).unwrap(), len));
            let received = std::iter::from_fn(|| receiver.try_recv(&mut [0]).ok());
            assert_eq!(received.count(), kept);
        });
    }
}

#[test]
fn abandoned_waits_leave_nothing_on_a_quiet_socket() {
    struct Unique;
    impl Wake for Unique {
        fn wake(self: Arc<Self>) {}
    }

    once(|| async {
        let listener = TcpListener::bind(ANY_PORT).await.unwrap();
        assert_flat(|| {
            let waker = Waker::from(Arc::new(Unique));
            let cx = &mut Context::from_waker(&waker);
            assert!(std::pin::pin!(listener.accept()).poll(cx).is_pending());
            assert!(listener.poll_accept(cx).is_pending());
        });
    });
}

#[test]
fn a_long_exchange_takes_no_more_memory_than_as_many_sleeps() {
    const TRIPS: usize = 10_000;
    let exchange = HeapUse::of(|| {
        once(|| async {
            echo_host("server");
            let mut stream = TcpStream::connect("server:7").await.unwrap();
            for _ in 0..TRIPS {
                ping(&mut stream).await.unwrap();
            }
        })
    });
    let sleeps = HeapUse::of(|| {
        once(|| async {
            for _ in 0..TRIPS * 2 {
                sleep(MS).await;
            }
        })
    });
    let extra = exchange.peak_bytes - sleeps.peak_bytes;
    assert!(extra < 50_000, "{exchange:?} against {sleeps:?}");
}
