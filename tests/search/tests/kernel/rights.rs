//! Descriptors passed over Unix sockets.

use crate::eventfd::counter;
use crate::messages::{Message, ints};
use crate::support::*;
use crate::unix::{KINDS, pair};

fn pass(over: &Fd, text: &str, fds: &[c_int]) -> Res {
    over.sendmsg(&[text], None, &[(SOL_SOCKET, SCM_RIGHTS, ints(fds))])
}

fn passed(message: &Message) -> Vec<Fd> {
    let [(SOL_SOCKET, SCM_RIGHTS, data)] = &message.control[..] else {
        panic!("{message:?}")
    };
    data.chunks(4)
        .map(|n| Fd(c_int::from_ne_bytes(n.try_into().unwrap())))
        .collect()
}

#[test]
fn passed_descriptors_arrive_in_order_and_share_status_flags() {
    for (a, b) in KINDS.map(pair) {
        let (e, file) = (counter(7, EFD_NONBLOCK | EFD_CLOEXEC), Folder::new().open());
        assert_eq!(pass(&a, "x", &[e.0, file.0]), Ok(1));
        let fds = passed(&b.recvmsg(&[1], 64, 0));
        assert_eq!((fds[0].modes(), fds[0].count()), ((true, false), Ok(7)));
        assert_eq!((e.count(), fds[1].write("abc")), (Err(EAGAIN), Ok(3)));
    }
}

#[test]
fn a_descriptor_in_flight_stays_open() {
    let ((a, b), (r, w)) = (pair(SOCK_STREAM), pipe());
    pass(&a, "x", &[w.0]).unwrap();
    drop(w);
    assert_eq!(r.ready(), 0);
    passed(&b.recvmsg(&[1], 64, 0))[0].put("hi");
    assert_eq!(r.rest(), got("hi"));
}

#[test]
fn a_plain_read_or_a_close_discards_a_passed_descriptor() {
    for discard in [|b: Fd| b.take(1).ok().map(|_| b), |_| None] {
        let ((a, b), (r, w)) = (pair(SOCK_STREAM), pipe());
        pass(&a, "x", &[w.0]).unwrap();
        drop(w);
        let _kept = discard(b);
        assert_eq!(r.next(1), got(""));
    }
}

#[test]
fn descriptors_beyond_the_room_are_dropped_and_flagged() {
    let ((a, b), e) = (pair(SOCK_DGRAM), counter(0, 0));
    pass(&a, "x", &[e.0; 3]).unwrap();
    let m = b.recvmsg(&[1], size_of::<cmsghdr>() + 8, 0);
    assert_eq!((passed(&m).len(), m.flags), (2, MSG_CTRUNC));
}

#[test]
fn cmsg_cloexec_marks_the_received_descriptor() {
    let ((a, b), e) = (pair(SOCK_STREAM), counter(0, 0));
    pass(&a, "x", &[e.0]).unwrap();
    let fds = passed(&b.recvmsg(&[1], 64, MSG_CMSG_CLOEXEC));
    assert_eq!(fds[0].modes(), (false, true));
}

#[test]
fn a_stream_read_stops_after_passed_descriptors() {
    let ((a, b), e) = (pair(SOCK_STREAM), counter(0, 0));
    pass(&a, "x", &[e.0]).unwrap();
    a.put("yz");
    let m = b.recvmsg(&[8], 64, 0);
    assert_eq!((m.len, passed(&m).len()), (1, 1));
}

#[test]
fn passing_a_bad_descriptor_sends_nothing() {
    let (a, b) = pair(SOCK_STREAM);
    assert_eq!((pass(&a, "x", &[BAD.0]), b.ready()), (Err(EBADF), POLLOUT));
}
