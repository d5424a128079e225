//! What TCP and Unix streams do alike.

use crate::addresses::Raw;
use crate::signals::undisturbed;
use crate::support::*;

pub fn listener(family: c_int) -> Fd {
    let server = bound(family, SOCK_STREAM);
    server.listen().unwrap();
    server
}

pub fn dial(server: &Fd) -> Fd {
    let [family, kind] = [SO_DOMAIN, SO_TYPE].map(|name| server.get(SOL_SOCKET, name).unwrap());
    let client = socket(family, kind);
    client.connect(&server.name()).unwrap();
    client
}

/// The client's end and the server's.
pub fn connected(family: c_int) -> (Fd, Fd) {
    let server = listener(family);
    (dial(&server), server.accepted())
}

impl Fd {
    pub fn listen(&self) -> Res {
        sys!(listen(self.0, 16))
    }

    pub fn accept4(&self, flags: c_int) -> Res<Fd> {
        sys!(accept4(self.0, null_mut(), null_mut(), flags)).map(Fd::own)
    }

    /// Waits for a connection, and checks the address that `accept` gives for it.
    pub fn accepted(&self) -> Fd {
        self.wait(POLLIN);
        let mut from = Raw::room(128);
        let fd = Fd::own(sys!(accept(self.0, from.ptr(), &mut from.len)).unwrap());
        assert_eq!(fd.peer(), Ok(from.parse()));
        fd
    }

    pub fn shutdown(&self, how: c_int) -> Res {
        sys!(shutdown(self.0, how))
    }
}

/// Long enough that at least half of it passes, whatever the kernel's tick.
const TIMEOUT: Duration = Duration::from_millis(20);

all_families!(
    fn bytes_flow_both_ways_without_boundaries(f: c_int) {
        let (a, b) = connected(f);
        a.put("ab");
        b.put("xyz");
        a.put("cd");
        assert_eq!((b.take(3), b.take(1)), (got("abc"), got("d")));
        assert_eq!(a.take(3), got("xyz"));
    }

    fn an_idle_stream_is_only_writable(f: c_int) {
        let (a, b) = connected(f);
        assert_eq!((a.ready(), b.ready()), (POLLOUT, POLLOUT));
        assert_eq!(a.nonblocking().read(1), Err(EAGAIN));
    }

    fn a_stream_that_never_connected_has_hung_up(f: c_int) {
        assert_eq!(socket(f, SOCK_STREAM).ready(), POLLOUT | POLLHUP);
    }

    fn socket_sets_its_flags(f: c_int) {
        assert_eq!(
            socket(f, SOCK_STREAM | SOCK_NONBLOCK).modes(),
            (true, false)
        );
        assert_eq!(socket(f, SOCK_STREAM | SOCK_CLOEXEC).modes(), (false, true));
    }

    fn a_listener_is_readable_while_a_connection_waits(f: c_int) {
        let server = listener(f).nonblocking();
        assert_eq!((server.ready(), server.accept4(0)), (0, Err(EAGAIN)));
        let _client = dial(&server);
        assert_eq!(server.wait(POLLIN | POLLOUT), POLLIN);
        server.accepted();
        assert_eq!(server.ready(), 0);
    }

    fn accept_needs_a_listener(f: c_int) {
        assert_eq!(bound(f, SOCK_STREAM).accept4(0), Err(EINVAL));
        assert_eq!(connected(f).0.accept4(0), Err(EINVAL));
    }

    fn accept4_sets_its_flags_and_rejects_others(f: c_int) {
        let server = listener(f);
        let _client = dial(&server);
        assert_eq!(server.accept4(1), Err(EINVAL));
        let accepted = server.accept4(SOCK_NONBLOCK | SOCK_CLOEXEC);
        assert_eq!(accepted.unwrap().modes(), (true, true));
    }

    fn accept_does_not_pass_on_nonblocking(f: c_int) {
        let server = listener(f).nonblocking();
        let _client = dial(&server);
        assert_eq!(server.accepted().modes(), (false, false));
    }

    fn a_connection_wakes_a_blocked_accept(f: c_int) {
        let server = listener(f);
        scope(|s| {
            s.spawn(|| dial(&server).put("hi"));
            assert_eq!(server.accept4(0).unwrap().rest(), got("hi"));
        });
    }

    fn shutdown_wakes_a_blocked_accept(f: c_int) {
        let server = listener(f);
        scope(|s| {
            s.spawn(|| server.shutdown(SHUT_RDWR));
            assert_eq!(server.accept4(0), Err(EINVAL));
        });
    }

    fn listening_again_keeps_the_queue(f: c_int) {
        let server = listener(f);
        dial(&server).put("early");
        assert_eq!(server.listen(), Ok(0));
        assert_eq!(server.accepted().rest(), got("early"));
    }

    fn a_connected_socket_can_neither_listen_nor_connect(f: c_int) {
        let ((a, _b), other) = (connected(f), listener(f));
        assert_eq!(a.listen(), Err(EINVAL));
        assert_eq!(a.connect(&other.name()), Err(EISCONN));
    }

    fn a_refused_socket_can_connect_later(f: c_int) {
        let (server, a) = (bound(f, SOCK_STREAM), socket(f, SOCK_STREAM));
        assert_eq!(a.connect(&server.name()), Err(ECONNREFUSED));
        server.listen().unwrap();
        assert_eq!(a.connect(&server.name()), Ok(0));
    }

    fn closing_a_listener_resets_its_queue(f: c_int) {
        let server = listener(f);
        let client = dial(&server);
        server.wait(POLLIN);
        drop(server);
        assert_eq!(client.next(1), Err(ECONNRESET));
    }

    fn the_end_comes_after_the_data_and_stays(f: c_int) {
        let (a, b) = connected(f);
        a.put("last");
        drop(a);
        assert_eq!((b.rest(), b.read(1)), (got("last"), got("")));
    }

    fn shutting_down_writes_leaves_the_other_way_open(f: c_int) {
        let (a, b) = connected(f);
        assert_eq!(a.shutdown(SHUT_WR), Ok(0));
        assert_eq!((b.next(1), a.write("x")), (got(""), Err(EPIPE)));
        assert_eq!(a.ready(), POLLOUT);
        assert_eq!(b.ready(), POLLIN | POLLOUT | POLLRDHUP);
        b.put("reply");
        assert_eq!(a.take(5), got("reply"));
    }

    fn shutting_down_reads_keeps_what_has_arrived(f: c_int) {
        let (a, b) = connected(f);
        b.put("x");
        a.wait(POLLIN);
        assert_eq!(a.shutdown(SHUT_RD), Ok(0));
        assert_eq!(a.rest(), got("x"));
        assert_eq!(a.ready(), POLLIN | POLLOUT | POLLRDHUP);
    }

    fn shutting_down_both_ways_hangs_up(f: c_int) {
        let (a, _b) = connected(f);
        assert_eq!(a.shutdown(SHUT_RDWR), Ok(0));
        assert_eq!(a.ready(), POLLIN | POLLOUT | POLLRDHUP | POLLHUP);
        assert_eq!((a.read(1), a.write("x")), (got(""), Err(EPIPE)));
    }

    fn a_shutdown_from_each_side_hangs_up(f: c_int) {
        let (a, b) = connected(f);
        assert_eq!((a.shutdown(SHUT_WR), b.shutdown(SHUT_WR)), (Ok(0), Ok(0)));
        assert_eq!((a.wait(0), b.wait(0)), (POLLHUP, POLLHUP));
    }

    fn shutdown_rejects_an_unknown_direction(f: c_int) {
        let (a, _b) = connected(f);
        assert_eq!(a.shutdown(7), Err(EINVAL));
    }

    fn shutdown_wakes_a_blocked_reader_of_the_same_socket(f: c_int) {
        let (a, _b) = connected(f);
        scope(|s| {
            s.spawn(|| a.shutdown(SHUT_RD));
            assert_eq!(a.read(1), got(""));
        });
    }

    fn closing_with_unread_data_resets_the_peer_once(f: c_int) {
        let (a, b) = connected(f);
        a.put("x");
        b.wait(POLLIN);
        drop(b);
        assert_eq!(a.next(1), Err(ECONNRESET));
        assert_eq!((a.read(1), a.write("x")), (got(""), Err(EPIPE)));
    }

    fn peeking_leaves_the_data(f: c_int) {
        let (a, b) = connected(f);
        a.put("abc");
        eventually(|| b.queued() == Ok(3));
        assert_eq!([(); 2].map(|()| b.recv(1, MSG_PEEK)), [got("a"), got("a")]);
        assert_eq!(b.take(3), got("abc"));
    }

    fn dontwait_lasts_for_one_call(f: c_int) {
        let (a, _b) = connected(f);
        assert_eq!((a.recv(1, MSG_DONTWAIT), a.modes().0), (Err(EAGAIN), false));
    }

    fn waitall_joins_several_writes(f: c_int) {
        let (_quiet, (a, b)) = (undisturbed(), connected(f));
        let writer = spawn(move || ["ab", "cd", "ef"].map(|part| a.put(part)));
        assert_eq!(b.recv(5, MSG_WAITALL), got("abcde"));
        writer.join().unwrap();
    }

    fn waitall_stops_at_the_end(f: c_int) {
        let (_quiet, (a, b)) = (undisturbed(), connected(f));
        a.put("ab");
        drop(a);
        assert_eq!(b.recv(5, MSG_WAITALL), got("ab"));
    }

    fn empty_reads_and_writes_do_nothing(f: c_int) {
        let (a, b) = connected(f);
        assert_eq!((a.write(""), b.read(0)), (Ok(0), got("")));
        assert_eq!(b.ready(), POLLOUT);
    }

    fn writev_gathers(f: c_int) {
        let (a, b) = connected(f);
        let n = a.writev(&["ab", "", "cde"]).unwrap();
        a.put(&"abcde"[n..]);
        assert_eq!(b.take(5), got("abcde"));
    }

    fn fionread_counts_the_unread_bytes(f: c_int) {
        let (a, b) = connected(f);
        a.put("abcde");
        eventually(|| b.queued() == Ok(5));
        b.take(2).unwrap();
        assert_eq!((a.queued(), b.queued()), (Ok(0), Ok(3)));
        assert_eq!(listener(f).queued(), Err(EINVAL));
    }

    fn a_receive_timeout_ends_a_read(f: c_int) {
        let (a, _b) = connected(f);
        a.set(SOL_SOCKET, SO_RCVTIMEO, val(TIMEOUT)).unwrap();
        assert_eq!(lasts(TIMEOUT / 2, || a.read(1)), Err(EAGAIN));
    }

    fn a_receive_timeout_ends_an_accept(f: c_int) {
        let server = listener(f);
        server.set(SOL_SOCKET, SO_RCVTIMEO, val(TIMEOUT)).unwrap();
        assert_eq!(lasts(TIMEOUT / 2, || server.accept4(0)), Err(EAGAIN));
    }

    fn a_send_timeout_ends_a_write(f: c_int) {
        let (a, _b) = connected(f);
        a.set(SOL_SOCKET, SO_SNDBUF, 4096).unwrap();
        a.set(SOL_SOCKET, SO_SNDTIMEO, val(TIMEOUT)).unwrap();
        assert_ne!(lasts(TIMEOUT / 2, || a.fill()), 0);
    }

    fn a_megabyte_reaches_another_thread_intact(f: c_int) {
        let (a, b) = connected(f);
        let writer = spawn(move || a.put(pattern(1 << 20)));
        assert!(b.rest() == Ok(pattern(1 << 20)));
        writer.join().unwrap();
    }
);
