//! What makes a new edge under `EPOLLET`, and what `EPOLLONESHOT` disarms.
//!
//! Streams get one byte at a time, as a longer write may arrive in parts that each make an edge.

use crate::datagrams::linked;
use crate::epoll::{epoll, watching};
use crate::eventfd::counter;
use crate::pipes::{full, holding};
use crate::streams::{connected, dial, listener};
use crate::support::*;
use crate::timerfd::timer;

fn edges(fd: &Fd, events: c_int) -> Fd {
    watching(fd, events | EPOLLET)
}

impl Fd {
    /// Expects these events, once.
    #[track_caller]
    fn edge(&self, events: c_int) {
        assert_eq!(self.awaited(), [(0, events)]);
        self.no_edge();
    }

    #[track_caller]
    fn no_edge(&self) {
        assert_eq!(self.pending(), []);
    }
}

#[test]
fn adding_a_ready_descriptor_is_an_edge() {
    let e = counter(1, 0);
    edges(&e, EPOLLIN).edge(EPOLLIN);
}

#[test]
fn every_eventfd_write_is_an_edge() {
    let e = counter(0, 0);
    let ep = edges(&e, EPOLLIN);
    for n in [1, 1, 0] {
        e.add(n).unwrap();
        ep.edge(EPOLLIN);
    }
}

#[test]
fn edges_between_two_waits_merge() {
    let e = counter(0, 0);
    let ep = edges(&e, EPOLLIN);
    assert_eq!((e.add(1), e.add(1)), (Ok(8), Ok(8)));
    ep.edge(EPOLLIN);
}

#[test]
fn an_edge_is_dropped_if_drained_before_the_wait() {
    let e = counter(0, 0);
    let ep = edges(&e, EPOLLIN);
    assert_eq!((e.add(1), e.count()), (Ok(8), Ok(1)));
    ep.no_edge();
}

#[test]
fn an_eventfd_read_is_an_edge_only_for_writers() {
    let e = counter(2, EFD_SEMAPHORE);
    let (reader, writer) = (edges(&e, EPOLLIN), edges(&e, EPOLLOUT));
    reader.edge(EPOLLIN);
    writer.edge(EPOLLOUT);
    e.count().unwrap();
    reader.no_edge();
    writer.edge(EPOLLOUT);
}

#[test]
fn a_pipe_write_is_an_edge_even_over_unread_data() {
    let (r, w) = pipe();
    let ep = edges(&r, EPOLLIN);
    for _ in 0..2 {
        w.put("x");
        ep.edge(EPOLLIN);
    }
}

#[test]
fn a_pipe_read_is_an_edge_only_if_the_pipe_was_full() {
    let (r, w) = full();
    let ep = edges(&w, EPOLLOUT);
    ep.no_edge();
    r.take(4096).unwrap();
    ep.edge(EPOLLOUT);
    r.take(4096).unwrap();
    ep.no_edge();
}

#[test]
fn closing_the_last_writer_is_an_edge() {
    let (r, w) = holding(1);
    let ep = edges(&r, EPOLLIN);
    ep.edge(EPOLLIN);
    drop(w.dup());
    ep.no_edge();
    drop(w);
    ep.edge(EPOLLIN | EPOLLHUP);
}

#[test]
fn closing_the_reader_is_an_edge() {
    let (r, w) = pipe();
    let ep = edges(&w, EPOLLOUT);
    ep.edge(EPOLLOUT);
    drop(r);
    ep.edge(EPOLLOUT | EPOLLERR);
}

#[test]
fn each_arming_of_a_timer_gives_an_edge() {
    let t = timer(0);
    let ep = edges(&t, EPOLLIN);
    for _ in 0..2 {
        t.arm(BRIEF);
        ep.edge(EPOLLIN);
    }
}

#[test]
fn modifying_makes_an_edge_of_the_present_state() {
    let e = counter(1, 0);
    let ep = edges(&e, EPOLLIN);
    ep.edge(EPOLLIN);
    ep.modify(&e, EPOLLIN | EPOLLET, 0).unwrap();
    ep.edge(EPOLLIN);
}

#[test]
fn each_epoll_gets_its_own_edge() {
    let e = counter(0, 0);
    let both = [edges(&e, EPOLLIN), edges(&e, EPOLLIN)];
    e.add(1).unwrap();
    both.iter().for_each(|ep| ep.edge(EPOLLIN));
}

#[test]
fn edges_beyond_maxevents_wait_their_turn() {
    let (ep, a, b) = (epoll(), counter(1, 0), counter(1, 0));
    ep.watch(&a, EPOLLIN | EPOLLET, 0).unwrap();
    ep.watch(&b, EPOLLIN | EPOLLET, 0).unwrap();
    assert_eq!(ep.events(1, 0), Ok(vec![(0, EPOLLIN)]));
    ep.edge(EPOLLIN);
}

#[test]
fn polling_an_epoll_leaves_its_edge() {
    let e = counter(1, 0);
    let ep = edges(&e, EPOLLIN);
    assert_eq!((ep.ready(), ep.ready()), (POLLIN, POLLIN));
    ep.edge(EPOLLIN);
    assert_eq!(ep.ready(), 0);
}

#[test]
fn each_inner_event_is_an_edge_of_the_outer_epoll() {
    let e = counter(0, 0);
    let inner = watching(&e, EPOLLIN);
    let outer = edges(&inner, EPOLLIN);
    for _ in 0..2 {
        e.add(1).unwrap();
        outer.edge(EPOLLIN);
    }
}

#[test]
fn one_shot_is_silent_until_modified() {
    let e = counter(1, 0);
    let ep = watching(&e, EPOLLIN | EPOLLONESHOT);
    ep.edge(EPOLLIN);
    e.add(1).unwrap();
    ep.no_edge();
    assert_eq!(ep.watch(&e, EPOLLIN, 0), Err(EEXIST));
    ep.modify(&e, EPOLLIN | EPOLLONESHOT, 0).unwrap();
    ep.edge(EPOLLIN);
}

#[test]
fn a_spent_one_shot_hides_even_a_hangup() {
    let (r, w) = holding(1);
    let ep = watching(&r, EPOLLIN | EPOLLONESHOT);
    ep.edge(EPOLLIN);
    drop(w);
    r.wait(0);
    ep.no_edge();
}

#[test]
fn a_one_shot_is_not_spent_by_an_event_that_was_drained() {
    let e = counter(1, 0);
    let ep = watching(&e, EPOLLIN | EPOLLONESHOT);
    e.count().unwrap();
    ep.no_edge();
    e.add(1).unwrap();
    ep.edge(EPOLLIN);
}

#[test]
fn a_unix_peers_read_is_an_edge_for_the_writer() {
    let (a, b) = connected(AF_UNIX);
    let ep = edges(&a, EPOLLOUT);
    ep.edge(EPOLLOUT);
    a.put("x");
    b.take(1).unwrap();
    ep.edge(EPOLLOUT);
}

all_families!(
    fn new_bytes_are_an_edge_and_a_partial_read_is_not(f: c_int) {
        let (a, b) = connected(f);
        let ep = edges(&b, EPOLLIN);
        for _ in 0..2 {
            a.put("x");
            ep.edge(EPOLLIN);
        }
        b.take(1).unwrap();
        ep.no_edge();
    }

    fn an_edge_reports_everything_that_is_ready(f: c_int) {
        let (a, b) = connected(f);
        let ep = edges(&b, EPOLLIN | EPOLLOUT);
        ep.edge(EPOLLOUT);
        a.put("x");
        ep.edge(EPOLLIN | EPOLLOUT);
    }

    fn a_peers_shutdown_is_one_edge(f: c_int) {
        let (a, b) = connected(f);
        let ep = edges(&b, EPOLLIN | EPOLLRDHUP);
        a.shutdown(SHUT_WR).unwrap();
        ep.edge(EPOLLIN | EPOLLRDHUP);
        assert_eq!(b.read(1), got(""));
        ep.no_edge();
    }

    fn each_connection_is_an_edge_of_the_listener(f: c_int) {
        let server = listener(f);
        let ep = edges(&server, EPOLLIN);
        let _first = dial(&server);
        ep.edge(EPOLLIN);
        let _second = dial(&server);
        ep.edge(EPOLLIN);
        let _accepted = server.accepted();
        ep.no_edge();
    }

    fn room_after_a_refused_write_is_an_edge(f: c_int) {
        let (a, b) = connected(f);
        let a = a.nonblocking();
        a.set(SOL_SOCKET, SO_SNDBUF, 65536).unwrap();
        let ep = edges(&a, EPOLLOUT);
        ep.edge(EPOLLOUT);
        b.take(a.fill()).unwrap();
        assert_eq!(ep.awaited(), [(0, EPOLLOUT)]);
    }

    fn each_datagram_is_an_edge(f: c_int) {
        let (a, b) = linked(f);
        let ep = edges(&b, EPOLLIN);
        for text in ["one", ""] {
            a.send(text, 0).unwrap();
            ep.edge(EPOLLIN);
        }
    }
);

ip_families!(
    fn a_tcp_peers_read_is_no_edge_for_the_writer(f: c_int) {
        let (a, b) = connected(f);
        let ep = edges(&a, EPOLLOUT);
        ep.edge(EPOLLOUT);
        a.put("x");
        b.take(1).unwrap();
        ep.no_edge();
    }

    fn a_tcp_peers_shutdown_is_an_edge_even_for_a_writer(f: c_int) {
        let (a, b) = connected(f);
        let ep = edges(&a, EPOLLOUT);
        ep.edge(EPOLLOUT);
        b.shutdown(SHUT_WR).unwrap();
        ep.edge(EPOLLOUT);
    }

    fn a_finished_connect_is_an_edge(f: c_int) {
        let (server, a) = (listener(f), socket(f, SOCK_STREAM).nonblocking());
        assert_eq!(a.connect(&server.name()), Err(EINPROGRESS));
        edges(&a, EPOLLIN | EPOLLOUT).edge(EPOLLOUT);
    }

    fn a_reset_is_an_edge(f: c_int) {
        let (a, b) = connected(f);
        let ep = edges(&a, EPOLLIN | EPOLLRDHUP);
        b.reset();
        let events = EPOLLIN | EPOLLRDHUP | EPOLLERR | EPOLLHUP;
        assert_eq!(ep.awaited(), [(0, events)]);
    }
);
