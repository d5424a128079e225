//! The control messages that QUIC uses.

use crate::datagrams::{linked, two};
use crate::messages::{Control, ints};
use crate::support::*;
use crate::udp::dual_stack;
use std::net::{Ipv4Addr, Ipv6Addr};

/// Loopback is the first interface of every network namespace.
const LO: c_int = 1;

fn pktinfo(interface: c_int, local: [u8; 4], destination: [u8; 4]) -> Control {
    let data = [&interface.to_ne_bytes()[..], &local, &destination].concat();
    (IPPROTO_IP, IP_PKTINFO, data)
}

fn pktinfo6(addr: Ipv6Addr, interface: c_int) -> Control {
    let data = [&addr.octets()[..], &interface.to_ne_bytes()].concat();
    (IPPROTO_IPV6, IPV6_PKTINFO, data)
}

fn tos(value: c_int) -> Control {
    (IPPROTO_IP, IP_TOS, ints(&[value]))
}

fn class(value: c_int) -> Control {
    (IPPROTO_IPV6, IPV6_TCLASS, ints(&[value]))
}

fn segment(size: u16) -> Control {
    (SOL_UDP, UDP_SEGMENT, size.to_ne_bytes().into())
}

/// Linked sockets, of which the second has these options on.
fn asking(family: c_int, options: &[c_int]) -> (Fd, Fd) {
    let (a, b) = linked(family);
    let level = if family == AF_INET {
        IPPROTO_IP
    } else {
        IPPROTO_IPV6
    };
    for &name in options {
        assert_eq!((b.set(level, name, 1), b.get(level, name)), (Ok(0), Ok(1)));
    }
    (a, b)
}

/// Sends a byte with `control`, and returns the control messages that arrive with it.
fn carried((a, b): &(Fd, Fd), control: &[Control]) -> Vec<Control> {
    assert_eq!(a.sendmsg(&["x"], None, control), Ok(1));
    let m = b.recvmsg(&[8], 256, 0);
    assert_eq!((m.len, m.flags), (1, 0));
    m.control
}

fn ipv4_to_dual_stack() -> (Fd, Fd) {
    let (a, b) = (bound(AF_INET, SOCK_DGRAM), dual_stack());
    a.connect(&b.name().unmapped()).unwrap();
    (a, b)
}

#[test]
fn nothing_arrives_unasked() {
    assert_eq!(carried(&linked(AF_INET), &[tos(2)]), []);
    assert_eq!(carried(&linked(AF_INET6), &[class(2)]), []);
}

#[test]
fn ip_pktinfo_gives_the_interface_and_the_destination() {
    let expected = pktinfo(LO, [127, 0, 0, 1], [127, 0, 0, 1]);
    assert_eq!(carried(&asking(AF_INET, &[IP_PKTINFO]), &[]), [expected]);
}

#[test]
fn ip_pktinfo_chooses_the_source() {
    let ((a, b), source) = (two(AF_INET), [127, 0, 0, 2]);
    a.sendmsg(&["x"], Some(&b.name()), &[pktinfo(0, source, [0; 4])])
        .unwrap();
    assert_eq!(b.recv_from().1.ip(), (source, a.name().ip().port()).into());
}

#[test]
fn ipv6_pktinfo_gives_the_destination_and_the_interface() {
    let ends = asking(AF_INET6, &[IPV6_RECVPKTINFO]);
    let sent = pktinfo6(Ipv6Addr::LOCALHOST, 0);
    assert_eq!(carried(&ends, &[sent]), [pktinfo6(Ipv6Addr::LOCALHOST, LO)]);
}

#[test]
fn the_tos_is_sent_as_an_int_and_arrives_as_a_byte() {
    let ends = asking(AF_INET, &[IP_RECVTOS]);
    assert_eq!(carried(&ends, &[tos(2)]), [(IPPROTO_IP, IP_TOS, vec![2])]);
    assert_eq!(carried(&ends, &[]), [(IPPROTO_IP, IP_TOS, vec![0])]);
}

#[test]
fn a_messages_tos_overrides_the_sockets() {
    let ends = asking(AF_INET, &[IP_RECVTOS]);
    ends.0.set(IPPROTO_IP, IP_TOS, 0x21).unwrap();
    assert_eq!(carried(&ends, &[tos(3)])[0].2, [3]);
    assert_eq!(carried(&ends, &[])[0].2, [0x21]);
}

#[test]
fn the_traffic_class_arrives_as_an_int() {
    let ends = asking(AF_INET6, &[IPV6_RECVTCLASS]);
    assert_eq!(carried(&ends, &[class(2)]), [class(2)]);
    assert_eq!(carried(&ends, &[]), [class(0)]);
}

#[test]
fn the_sockets_traffic_class_is_the_default() {
    let ends = asking(AF_INET6, &[IPV6_RECVTCLASS]);
    ends.0.set(IPPROTO_IPV6, IPV6_TCLASS, 0x21).unwrap();
    assert_eq!(carried(&ends, &[]), [class(0x21)]);
}

#[test]
fn a_tos_or_class_above_a_byte_is_invalid() {
    for (f, control) in [(AF_INET, tos(256)), (AF_INET6, class(256))] {
        assert_eq!(linked(f).0.sendmsg(&["x"], None, &[control]), Err(EINVAL));
    }
}

#[test]
fn an_ipv4_socket_ignores_ipv6_control_messages() {
    assert_eq!(
        carried(&asking(AF_INET, &[IP_RECVTOS]), &[class(2)])[0].2,
        [0]
    );
}

#[test]
fn pktinfo_comes_before_the_tos() {
    let control = carried(&asking(AF_INET, &[IP_RECVTOS, IP_PKTINFO]), &[]);
    let kinds: Vec<_> = control.iter().map(|message| message.1).collect();
    assert_eq!(kinds, [IP_PKTINFO, IP_TOS]);
}

#[test]
fn without_room_the_control_data_is_lost_and_flagged() {
    let (a, b) = asking(AF_INET, &[IP_PKTINFO]);
    a.put("x");
    let m = b.recvmsg(&[8], 0, 0);
    assert_eq!((m.len, m.flags, m.control), (1, MSG_CTRUNC, vec![]));
}

#[test]
fn a_control_message_is_cut_to_the_room() {
    let (a, b) = asking(AF_INET, &[IP_PKTINFO]);
    a.put("x");
    let m = b.recvmsg(&[8], size_of::<cmsghdr>() + 4, 0);
    assert_eq!(m.control, [(IPPROTO_IP, IP_PKTINFO, ints(&[LO]))]);
    assert_eq!(m.flags, MSG_CTRUNC);
}

#[test]
fn a_dual_stack_socket_gets_a_mapped_pktinfo() {
    let ends = ipv4_to_dual_stack();
    ends.1.set(IPPROTO_IPV6, IPV6_RECVPKTINFO, 1).unwrap();
    let expected = pktinfo6(Ipv4Addr::LOCALHOST.to_ipv6_mapped(), LO);
    assert_eq!(carried(&ends, &[]), [expected]);
}

#[test]
fn a_dual_stack_socket_gets_an_ipv4_tos_only_through_ip_recvtos() {
    let ends = ipv4_to_dual_stack();
    ends.1.set(IPPROTO_IPV6, IPV6_RECVTCLASS, 1).unwrap();
    assert_eq!(carried(&ends, &[tos(2)]), []);
    ends.1.set(IPPROTO_IP, IP_RECVTOS, 1).unwrap();
    assert_eq!(carried(&ends, &[tos(2)]), [(IPPROTO_IP, IP_TOS, vec![2])]);
}

#[test]
fn every_segment_carries_the_tos() {
    let (a, b) = asking(AF_INET, &[IP_RECVTOS]);
    assert_eq!(a.sendmsg(&["abcd"], None, &[tos(1), segment(2)]), Ok(4));
    for _ in 0..2 {
        let m = b.recvmsg(&[8], 64, 0);
        assert_eq!((m.len, m.control), (2, vec![(IPPROTO_IP, IP_TOS, vec![1])]));
    }
}

ip_families!(
    fn a_segmented_send_arrives_as_separate_datagrams(f: c_int) {
        let (a, b) = linked(f);
        assert_eq!(a.sendmsg(&["ab", "cdefg"], None, &[segment(3)]), Ok(7));
        assert_eq!([(); 3].map(|()| b.next(8)), ["abc", "def", "g"].map(got));
    }

    fn the_sockets_segment_size_applies_unless_a_message_says_zero(f: c_int) {
        let (a, b) = linked(f);
        a.set(SOL_UDP, UDP_SEGMENT, 2).unwrap();
        assert_eq!(
            (a.get(SOL_UDP, UDP_SEGMENT), a.write("abc")),
            (Ok(2), Ok(3))
        );
        a.sendmsg(&["def"], None, &[segment(0)]).unwrap();
        assert_eq!([(); 3].map(|()| b.next(8)), ["ab", "c", "def"].map(got));
    }

    fn too_many_segments_are_invalid(f: c_int) {
        let ((a, _b), text) = (linked(f), "x".repeat(1000));
        assert_eq!(a.sendmsg(&[&text], None, &[segment(1)]), Err(EINVAL));
    }

    fn a_segment_size_must_have_two_bytes(f: c_int) {
        let ((a, _b), wide) = (linked(f), (SOL_UDP, UDP_SEGMENT, ints(&[2])));
        assert_eq!(a.sendmsg(&["abcd"], None, &[wide]), Err(EINVAL));
    }
);
