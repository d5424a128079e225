//! What is particular to UDP.

use crate::datagrams::{linked, two};
use crate::epoll::watching;
use crate::support::*;

/// Holds a port that refuses everyone else, by being connected to itself.
fn deaf(family: c_int) -> Fd {
    let a = bound(family, SOCK_DGRAM);
    a.connect(&a.name()).unwrap();
    a
}

/// A socket whose datagram was refused, and the holder of the port that refused it.
fn refused(family: c_int) -> (Fd, Fd) {
    let (a, closed) = (bound(family, SOCK_DGRAM), deaf(family));
    a.connect(&closed.name()).unwrap();
    assert_eq!((a.write("x"), a.wait(POLLIN)), (Ok(1), POLLERR));
    (a, closed)
}

pub fn dual_stack() -> Fd {
    let a = socket(AF_INET6, SOCK_DGRAM);
    a.set(IPPROTO_IPV6, IPV6_V6ONLY, 0).unwrap();
    a.bind(&loopback(AF_INET).mapped()).unwrap();
    a
}

ip_families!(
    fn sending_needs_a_destination(f: c_int) {
        assert_eq!(bound(f, SOCK_DGRAM).write("x"), Err(EDESTADDRREQ));
    }

    fn port_zero_is_no_destination(f: c_int) {
        assert_eq!(bound(f, SOCK_DGRAM).send_to("x", &loopback(f)), Err(EINVAL));
    }

    fn the_first_send_binds_a_port_but_no_address(f: c_int) {
        let (a, b) = (socket(f, SOCK_DGRAM), bound(f, SOCK_DGRAM));
        a.send_to("x", &b.name()).unwrap();
        let (from, name) = (b.recv_from().1.ip(), a.name().ip());
        assert_eq!(
            (from.ip(), from.port()),
            (loopback(f).ip().ip(), name.port())
        );
        assert!(name.ip().is_unspecified());
    }

    fn connect_binds_a_port_and_an_address(f: c_int) {
        let (a, b) = (socket(f, SOCK_DGRAM), bound(f, SOCK_DGRAM));
        a.connect(&b.name()).unwrap();
        a.put("x");
        assert_eq!(b.recv_from().1, a.name());
    }

    fn disconnecting_gives_up_a_port_that_the_kernel_chose(f: c_int) {
        let (a, _b) = linked(f);
        a.connect(&Addr::Unspec).unwrap();
        assert_eq!(a.name(), loopback(f));
    }

    fn the_largest_datagram_fits_and_one_more_byte_does_not(f: c_int) {
        let ((a, b), most) = (linked(f), if f == AF_INET { 65507 } else { 65527 });
        assert_eq!(a.write(pattern(most + 1)), Err(EMSGSIZE));
        assert_eq!(a.write(pattern(most)), Ok(most));
        assert!(b.next(70_000) == Ok(pattern(most)));
    }

    fn a_connected_socket_hears_only_its_peer(f: c_int) {
        let ((a, b), stranger) = (linked(f), bound(f, SOCK_DGRAM));
        assert_eq!(stranger.send_to("no", &b.name()), Ok(2));
        a.put("yes");
        assert_eq!((b.next(8), b.ready()), (got("yes"), POLLOUT));
    }

    fn connecting_keeps_what_a_stranger_sent_before(f: c_int) {
        let ((a, b), stranger) = (two(f), bound(f, SOCK_DGRAM));
        stranger.send_to("early", &b.name()).unwrap();
        b.wait(POLLIN);
        b.connect(&a.name()).unwrap();
        assert_eq!(b.next(8), got("early"));
    }

    fn a_receive_reports_a_refusal_once(f: c_int) {
        let (a, _closed) = refused(f);
        assert_eq!(a.recv(1, MSG_DONTWAIT), Err(ECONNREFUSED));
        assert_eq!(a.recv(1, MSG_DONTWAIT), Err(EAGAIN));
    }

    fn a_send_reports_a_refusal_once(f: c_int) {
        let (a, _closed) = refused(f);
        assert_eq!((a.write("x"), a.write("x")), (Err(ECONNREFUSED), Ok(1)));
    }

    fn so_error_clears_a_refusal(f: c_int) {
        let (a, _closed) = refused(f);
        assert_eq!((a.error(), a.ready()), (ECONNREFUSED, POLLOUT));
    }

    fn a_refusal_is_an_edge(f: c_int) {
        let (a, closed) = (bound(f, SOCK_DGRAM), deaf(f));
        a.connect(&closed.name()).unwrap();
        let ep = watching(&a, EPOLLIN | EPOLLET);
        a.put("x");
        assert_eq!((ep.awaited(), ep.pending()), (vec![(0, EPOLLERR)], vec![]));
    }

    fn an_unconnected_socket_hears_of_no_refusal(f: c_int) {
        let (a, closed) = (bound(f, SOCK_DGRAM), deaf(f));
        assert_eq!(a.send_to("x", &closed.name()), Ok(1));
        assert_eq!((a.poll(POLLIN, 5), a.error()), (0, 0));
    }

    fn a_full_receiver_drops_datagrams_silently(f: c_int) {
        let (a, b) = linked(f);
        b.set(SOL_SOCKET, SO_RCVBUF, 4096).unwrap();
        assert_eq!([(); 32].map(|()| a.write([0; 1000])), [Ok(1000); 32]);
        b.wait(POLLIN);
        let kept = std::iter::from_fn(|| b.recv(1000, MSG_DONTWAIT).ok()).count();
        assert!((1..32).contains(&kept), "kept {kept}");
    }

    fn shutdown_without_a_peer_fails_yet_takes_effect(f: c_int) {
        let a = bound(f, SOCK_DGRAM);
        assert_eq!(a.shutdown(SHUT_RD), Err(ENOTCONN));
        assert_eq!(a.ready(), POLLIN | POLLOUT | POLLRDHUP);
    }

    fn reuseport_gives_a_datagram_to_one_socket(f: c_int) {
        let [a, b] = [(); 2].map(|()| socket(f, SOCK_DGRAM));
        // Set after the bind, or port 0 could pick a port that another process shares.
        a.bind(&loopback(f)).unwrap();
        a.set(SOL_SOCKET, SO_REUSEPORT, 1).unwrap();
        b.set(SOL_SOCKET, SO_REUSEPORT, 1).unwrap();
        assert_eq!(b.bind(&a.name()), Ok(0));
        bound(f, SOCK_DGRAM).send_to("x", &a.name()).unwrap();
        assert_eq!(poll(&[(a.0, POLLIN), (b.0, POLLIN)], PATIENCE).0, Ok(1));
    }
);

#[test]
fn a_dual_stack_socket_talks_with_ipv4_through_mapped_addresses() {
    let (a, b) = (bound(AF_INET, SOCK_DGRAM), dual_stack());
    a.send_to("ping", &b.name().unmapped()).unwrap();
    assert_eq!(b.recv_from(), (b"ping".into(), a.name().mapped()));
    b.send_to("pong", &a.name().mapped()).unwrap();
    assert_eq!(a.recv_from(), (b"pong".into(), b.name().unmapped()));
}

#[test]
fn a_dual_stack_socket_takes_a_plain_ipv4_destination() {
    let a = bound(AF_INET, SOCK_DGRAM);
    assert_eq!(dual_stack().send_to("x", &a.name()), Ok(1));
    assert_eq!(a.next(8), got("x"));
}

#[test]
fn v6only_cannot_send_to_ipv4() {
    let (a, b) = (socket(AF_INET6, SOCK_DGRAM), bound(AF_INET, SOCK_DGRAM));
    a.set(IPPROTO_IPV6, IPV6_V6ONLY, 1).unwrap();
    assert_eq!(a.send_to("x", &b.name().mapped()), Err(ENETUNREACH));
}

#[test]
fn an_ipv4_socket_cannot_send_to_ipv6() {
    let (a, b) = (bound(AF_INET, SOCK_DGRAM), bound(AF_INET6, SOCK_DGRAM));
    assert_eq!(a.send_to("x", &b.name()), Err(EAFNOSUPPORT));
}
