//! What UDP and Unix datagram sockets do alike.

use crate::support::*;

/// Two bound sockets.
pub fn two(family: c_int) -> (Fd, Fd) {
    (bound(family, SOCK_DGRAM), bound(family, SOCK_DGRAM))
}

/// Two sockets that are connected to each other.
pub fn linked(family: c_int) -> (Fd, Fd) {
    let (a, b) = two(family);
    assert_eq!((a.connect(&b.name()), b.connect(&a.name())), (Ok(0), Ok(0)));
    (a, b)
}

all_families!(
    fn a_datagram_names_its_sender(f: c_int) {
        let (a, b) = two(f);
        assert_eq!(a.send_to("hello", &b.name()), Ok(5));
        assert_eq!(b.recv_from(), (b"hello".into(), a.name()));
    }

    fn boundaries_are_kept(f: c_int) {
        let (a, b) = linked(f);
        assert_eq!((a.write("ab"), a.writev(&["c", "d"])), (Ok(2), Ok(2)));
        assert_eq!((b.next(8), b.next(8)), (got("ab"), got("cd")));
    }

    fn a_short_read_discards_the_rest(f: c_int) {
        let (a, b) = linked(f);
        a.put("abcd");
        assert_eq!(b.next(2), got("ab"));
        assert_eq!(b.recv(8, MSG_DONTWAIT), Err(EAGAIN));
    }

    fn an_empty_datagram_is_delivered(f: c_int) {
        let (a, b) = linked(f);
        assert_eq!(a.write(""), Ok(0));
        assert_eq!((b.recv_from(), b.ready()), ((vec![], a.name()), POLLOUT));
    }

    fn an_empty_recv_consumes_a_datagram_and_an_empty_read_does_not(f: c_int) {
        let (a, b) = linked(f);
        a.put("x");
        assert_eq!((b.next(0), b.ready()), (got(""), POLLIN | POLLOUT));
        assert_eq!((b.recv(0, 0), b.ready()), (got(""), POLLOUT));
    }

    fn a_short_peek_leaves_the_whole_datagram(f: c_int) {
        let (a, b) = linked(f);
        a.put("abcd");
        assert_eq!((b.recv(2, MSG_PEEK), b.next(8)), (got("ab"), got("abcd")));
    }

    fn waitall_takes_only_one_datagram(f: c_int) {
        let (a, b) = linked(f);
        a.put("ab");
        assert_eq!(b.recv(8, MSG_WAITALL), got("ab"));
    }

    fn fionread_gives_the_length_of_the_next_datagram(f: c_int) {
        let (a, b) = linked(f);
        assert_eq!(
            (b.queued(), a.write("abc"), a.write("d")),
            (Ok(0), Ok(3), Ok(1))
        );
        b.wait(POLLIN);
        assert_eq!(b.queued(), Ok(3));
    }

    fn a_new_socket_is_only_writable(f: c_int) {
        let a = socket(f, SOCK_DGRAM | SOCK_NONBLOCK);
        assert_eq!((a.ready(), a.read(1)), (POLLOUT, Err(EAGAIN)));
    }

    fn a_socket_can_send_to_itself(f: c_int) {
        let a = bound(f, SOCK_DGRAM);
        a.send_to("x", &a.name()).unwrap();
        assert_eq!(a.recv_from(), (b"x".into(), a.name()));
    }

    fn an_address_overrides_the_peer(f: c_int) {
        let ((a, b), c) = (linked(f), bound(f, SOCK_DGRAM));
        a.send_to("x", &c.name()).unwrap();
        assert_eq!((c.next(8), b.ready()), (got("x"), POLLOUT));
    }

    fn connecting_again_changes_the_peer(f: c_int) {
        let ((a, _b), c) = (linked(f), bound(f, SOCK_DGRAM));
        assert_eq!(a.connect(&c.name()), Ok(0));
        a.put("x");
        assert_eq!(c.next(8), got("x"));
    }

    fn connecting_to_no_family_disconnects(f: c_int) {
        let (a, _b) = linked(f);
        assert_eq!((a.connect(&Addr::Unspec), a.peer()), (Ok(0), Err(ENOTCONN)));
    }

    fn there_is_no_listening_or_accepting(f: c_int) {
        let a = bound(f, SOCK_DGRAM);
        assert_eq!(
            (a.listen(), a.accept4(0)),
            (Err(EOPNOTSUPP), Err(EOPNOTSUPP))
        );
    }

    fn shutting_down_writes_breaks_sends(f: c_int) {
        let (a, b) = linked(f);
        assert_eq!((a.shutdown(SHUT_WR), a.write("x")), (Ok(0), Err(EPIPE)));
        assert_eq!(b.ready(), POLLOUT);
    }

    fn shutting_down_reads_ends_only_a_blocking_read(f: c_int) {
        let (a, _b) = linked(f);
        a.shutdown(SHUT_RD).unwrap();
        assert_eq!(a.ready(), POLLIN | POLLOUT | POLLRDHUP);
        assert_eq!((a.read(1), a.recv(1, MSG_DONTWAIT)), (got(""), Err(EAGAIN)));
    }

    fn a_datagram_wakes_a_blocked_reader(f: c_int) {
        let (a, b) = linked(f);
        let reader = spawn(move || b.read(8));
        a.put("abc");
        assert_eq!(reader.join().unwrap(), got("abc"));
    }

    fn a_receive_timeout_ends_a_read(f: c_int) {
        let a = bound(f, SOCK_DGRAM);
        a.set(SOL_SOCKET, SO_RCVTIMEO, val(BRIEF)).unwrap();
        assert_eq!(a.read(1), Err(EAGAIN));
    }
);
