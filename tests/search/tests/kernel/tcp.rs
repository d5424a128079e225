//! What is particular to TCP.

use crate::streams::{connected, dial, listener};
use crate::support::*;

const BROKEN: c_short = POLLIN | POLLOUT | POLLRDHUP | POLLHUP | POLLERR;

impl Fd {
    /// Closes with a linger time of zero.
    pub fn reset(self) {
        let abort = linger {
            l_onoff: 1,
            l_linger: 0,
        };
        self.set(SOL_SOCKET, SO_LINGER, abort).unwrap();
    }
}

/// A socket whose nonblocking connect has come to an end, one way or the other.
fn attempt(family: c_int, server: &Fd) -> Fd {
    let a = socket(family, SOCK_STREAM | SOCK_NONBLOCK);
    assert_eq!(a.connect(&server.name()), Err(EINPROGRESS));
    a.wait(POLLOUT);
    a
}

/// A socket whose peer's reset has arrived.
fn after_reset(family: c_int) -> Fd {
    let (a, b) = connected(family);
    b.reset();
    // The error is set a moment before the hangup.
    eventually(|| a.ready() == BROKEN);
    a
}

fn sharing(family: c_int, option: c_int) -> Fd {
    let a = socket(family, SOCK_STREAM);
    a.set(SOL_SOCKET, option, 1).unwrap();
    a
}

/// Two sockets that are bound to one address.
fn twins(family: c_int, option: c_int) -> (Fd, Fd) {
    let (a, b) = (sharing(family, option), sharing(family, option));
    assert_eq!(a.bind(&loopback(family)), Ok(0));
    assert_eq!(b.bind(&a.name()), Ok(0));
    (a, b)
}

fn ipv6(only: c_int) -> Fd {
    let a = socket(AF_INET6, SOCK_STREAM);
    a.set(IPPROTO_IPV6, IPV6_V6ONLY, only).unwrap();
    a
}

ip_families!(
    fn a_nonblocking_connect_ends_writable_without_an_error(f: c_int) {
        let server = listener(f);
        let a = attempt(f, &server);
        assert_eq!((a.ready(), a.error()), (POLLOUT, 0));
        assert_eq!(a.peer(), Ok(server.name()));
    }

    fn connecting_again_reports_the_success_once(f: c_int) {
        let server = listener(f);
        let a = attempt(f, &server);
        assert_eq!(a.connect(&server.name()), Ok(0));
        assert_eq!(a.connect(&server.name()), Err(EISCONN));
    }

    fn a_refusal_waits_in_so_error_until_it_is_read(f: c_int) {
        let a = attempt(f, &bound(f, SOCK_STREAM));
        eventually(|| a.ready() == BROKEN);
        assert_eq!((a.error(), a.error()), (ECONNREFUSED, 0));
        assert_eq!((a.ready(), a.peer()), (BROKEN & !POLLERR, Err(ENOTCONN)));
    }

    fn connecting_again_reports_the_refusal(f: c_int) {
        let closed = bound(f, SOCK_STREAM);
        let a = attempt(f, &closed);
        eventually(|| a.ready() == BROKEN);
        assert_eq!(a.connect(&closed.name()), Err(ECONNREFUSED));
    }

    fn a_read_reports_the_refusal(f: c_int) {
        let a = attempt(f, &bound(f, SOCK_STREAM));
        assert_eq!((a.read(1), a.read(1)), (Err(ECONNREFUSED), got("")));
    }

    fn without_a_connection_reads_and_writes_fail_differently(f: c_int) {
        for a in [socket(f, SOCK_STREAM), listener(f)] {
            assert_eq!((a.read(1), a.write("x")), (Err(ENOTCONN), Err(EPIPE)));
        }
    }

    fn shutdown_needs_a_connection(f: c_int) {
        assert_eq!(socket(f, SOCK_STREAM).shutdown(SHUT_WR), Err(ENOTCONN));
    }

    fn a_listener_cannot_connect(f: c_int) {
        let (a, b) = (listener(f), listener(f));
        assert_eq!(a.connect(&b.name()), Err(EISCONN));
    }

    fn a_bound_client_keeps_its_address(f: c_int) {
        let (server, a) = (listener(f), bound(f, SOCK_STREAM));
        let name = a.name();
        a.connect(&server.name()).unwrap();
        assert_eq!(server.accepted().peer(), Ok(name));
    }

    fn a_peers_close_is_not_a_hangup(f: c_int) {
        let (a, _) = connected(f);
        a.wait(POLLRDHUP);
        assert_eq!(a.ready(), POLLIN | POLLOUT | POLLRDHUP);
        assert!(a.peer().is_ok());
    }

    fn the_first_write_to_a_closed_peer_succeeds(f: c_int) {
        let (a, _) = connected(f);
        assert_eq!((a.next(1), a.write("x")), (got(""), Ok(1)));
        eventually(|| a.ready() == BROKEN);
        assert_eq!((a.read(1), a.error()), (got(""), EPIPE));
        assert_eq!(a.write("x"), Err(EPIPE));
    }

    fn a_zero_linger_resets_the_peer(f: c_int) {
        let a = after_reset(f);
        assert_eq!((a.read(1), a.read(1)), (Err(ECONNRESET), got("")));
        assert_eq!(a.ready(), BROKEN & !POLLERR);
    }

    fn a_write_reports_a_reset_once(f: c_int) {
        let a = after_reset(f);
        assert_eq!((a.write("x"), a.write("x")), (Err(ECONNRESET), Err(EPIPE)));
    }

    fn a_reset_socket_is_no_longer_connected(f: c_int) {
        let a = after_reset(f);
        assert_eq!(a.shutdown(SHUT_WR), Err(ENOTCONN));
        assert_eq!((a.peer(), a.error()), (Err(ENOTCONN), ECONNRESET));
    }

    fn data_that_came_before_a_reset_is_read_first(f: c_int) {
        let (a, b) = connected(f);
        b.put("x");
        a.wait(POLLIN);
        b.reset();
        a.wait(0);
        assert_eq!((a.read(8), a.read(8)), (got("x"), Err(ECONNRESET)));
    }

    fn a_reset_wakes_a_blocked_reader(f: c_int) {
        let (a, b) = connected(f);
        let reader = spawn(move || a.read(1));
        b.reset();
        assert_eq!(reader.join().unwrap(), Err(ECONNRESET));
    }

    fn a_connection_reset_in_the_queue_is_still_accepted(f: c_int) {
        let server = listener(f);
        let client = dial(&server);
        server.wait(POLLIN);
        client.reset();
        assert_eq!(server.accept4(0).unwrap().next(1), Err(ECONNRESET));
    }

    fn data_still_arrives_after_reads_are_shut_down(f: c_int) {
        let (a, b) = connected(f);
        a.shutdown(SHUT_RD).unwrap();
        b.put("x");
        eventually(|| a.queued() == Ok(1));
        assert_eq!((a.rest(), b.ready()), (got("x"), POLLOUT));
    }

    fn sendto_ignores_its_address(f: c_int) {
        let ((a, b), other) = (connected(f), listener(f));
        assert_eq!(a.send_to("x", &other.name()), Ok(1));
        assert_eq!(b.recv_from(), (b"x".into(), Addr::Absent));
    }

    fn a_megabyte_can_be_written_before_any_read(f: c_int) {
        let (a, b) = connected(f);
        a.nonblocking().put(pattern(1 << 20));
        assert!(b.rest() == Ok(pattern(1 << 20)));
    }

    fn reuseaddr_lets_two_bind_but_only_one_listen(f: c_int) {
        let (a, b) = twins(f, SO_REUSEADDR);
        assert_eq!((a.listen(), b.listen()), (Ok(0), Err(EADDRINUSE)));
        assert_eq!(sharing(f, SO_REUSEADDR).bind(&a.name()), Err(EADDRINUSE));
    }

    fn sharing_an_address_needs_the_option_on_both(f: c_int) {
        for option in [SO_REUSEADDR, SO_REUSEPORT] {
            let (plain, (shared, _)) = (bound(f, SOCK_STREAM), twins(f, option));
            assert_eq!(sharing(f, option).bind(&plain.name()), Err(EADDRINUSE));
            assert_eq!(socket(f, SOCK_STREAM).bind(&shared.name()), Err(EADDRINUSE));
        }
    }

    fn a_live_connection_holds_its_port_except_against_reuseaddr(f: c_int) {
        let (server, _) = twins(f, SO_REUSEADDR);
        server.listen().unwrap();
        let (name, _ends) = (server.name(), (dial(&server), server.accepted()));
        drop(server);
        assert_eq!(socket(f, SOCK_STREAM).bind(&name), Err(EADDRINUSE));
        let again = sharing(f, SO_REUSEADDR);
        assert_eq!((again.bind(&name), again.listen()), (Ok(0), Ok(0)));
    }

    fn reuseport_gives_a_connection_to_one_listener(f: c_int) {
        let (a, b) = twins(f, SO_REUSEPORT);
        assert_eq!((a.listen(), b.listen()), (Ok(0), Ok(0)));
        let _client = dial(&a);
        assert_eq!(poll(&[(a.0, POLLIN), (b.0, POLLIN)], PATIENCE).0, Ok(1));
    }

    fn reuseport_falls_to_the_listener_that_is_left(f: c_int) {
        let (a, b) = twins(f, SO_REUSEPORT);
        assert_eq!((a.listen(), b.listen()), (Ok(0), Ok(0)));
        drop(a);
        dial(&b).put("x");
        assert_eq!(b.accepted().rest(), got("x"));
    }
);

#[test]
fn a_dual_stack_listener_sees_an_ipv4_client_as_mapped() {
    let (server, a) = (ipv6(0), socket(AF_INET, SOCK_STREAM));
    server.bind(&loopback(AF_INET).mapped()).unwrap();
    server.listen().unwrap();
    assert_eq!(a.connect(&server.name().unmapped()), Ok(0));
    assert_eq!(server.accepted().peer(), Ok(a.name().mapped()));
}

#[test]
fn a_dual_stack_client_reaches_an_ipv4_listener() {
    let (server, a) = (listener(AF_INET), ipv6(0));
    assert_eq!(a.connect(&server.name().mapped()), Ok(0));
    assert_eq!(server.accepted().peer().unwrap().mapped(), a.name());
}

#[test]
fn a_mapped_address_competes_for_the_ipv4_port() {
    let server = listener(AF_INET);
    assert_eq!(ipv6(0).bind(&server.name().mapped()), Err(EADDRINUSE));
}

#[test]
fn v6only_refuses_mapped_addresses() {
    let server = listener(AF_INET);
    assert_eq!(ipv6(1).bind(&loopback(AF_INET).mapped()), Err(EINVAL));
    assert_eq!(ipv6(1).connect(&server.name().mapped()), Err(ENETUNREACH));
}

#[test]
fn v6only_is_fixed_by_bind() {
    let a = ipv6(1);
    a.bind(&loopback(AF_INET6)).unwrap();
    assert_eq!(a.set(IPPROTO_IPV6, IPV6_V6ONLY, 0), Err(EINVAL));
    assert_eq!(a.get(IPPROTO_IPV6, IPV6_V6ONLY), Ok(1));
}
