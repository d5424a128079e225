//! Socket addresses, and the calls that take or return one.

use crate::datagrams::linked;
use crate::streams::{connected, dial, listener};
use crate::support::*;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

#[derive(Clone, Debug, PartialEq)]
pub enum Addr {
    Ip(SocketAddr),
    /// `sun_path`, as far as the address's length reaches.
    Unix(Vec<u8>),
    Unspec,
    /// The call gave a length of zero.
    Absent,
}

/// A `sockaddr_storage` as bytes.
#[repr(C, align(8))]
pub struct Raw {
    pub bytes: [u8; 128],
    pub len: socklen_t,
}

impl Raw {
    pub fn room(len: socklen_t) -> Self {
        Self {
            bytes: [0xaa; 128],
            len,
        }
    }

    pub fn ptr(&mut self) -> *mut sockaddr {
        (&raw mut self.bytes).cast()
    }

    pub fn parse(&self) -> Addr {
        let bytes = &self.bytes[..self.len as usize];
        let Some(family) = bytes.first_chunk() else {
            return Addr::Absent;
        };
        let port = u16::from_be_bytes([self.bytes[2], self.bytes[3]]);
        match (u16::from_ne_bytes(*family).into(), self.len) {
            (AF_UNIX, _) => Addr::Unix(bytes[2..].to_vec()),
            (AF_INET, 16) => Addr::Ip((*bytes[4..].first_chunk::<4>().unwrap(), port).into()),
            (AF_INET6, 28) => Addr::Ip((*bytes[8..].first_chunk::<16>().unwrap(), port).into()),
            _ => panic!("not an address: {bytes:?}"),
        }
    }
}

impl Addr {
    pub fn raw(&self) -> Raw {
        let (family, body) = match self {
            Self::Ip(SocketAddr::V4(a)) => (
                AF_INET,
                [&a.port().to_be_bytes()[..], &a.ip().octets(), &[0; 8]].concat(),
            ),
            Self::Ip(SocketAddr::V6(a)) => {
                let port = a.port().to_be_bytes();
                (
                    AF_INET6,
                    [&port[..], &[0; 4], &a.ip().octets(), &[0; 4]].concat(),
                )
            }
            Self::Unix(path) => (AF_UNIX, path.clone()),
            Self::Unspec => (AF_UNSPEC, vec![0; 14]),
            Self::Absent => return Raw::room(0),
        };
        let bytes = [&(family as u16).to_ne_bytes()[..], &body].concat();
        let mut raw = Raw::room(bytes.len() as _);
        raw.bytes[..bytes.len()].copy_from_slice(&bytes);
        raw
    }

    pub fn ip(&self) -> SocketAddr {
        let Self::Ip(addr) = self else {
            panic!("not IP: {self:?}")
        };
        *addr
    }

    /// An IPv4 address as an IPv6 socket sees it.
    pub fn mapped(&self) -> Self {
        let SocketAddr::V4(addr) = self.ip() else {
            panic!("not IPv4: {self:?}")
        };
        Self::Ip((addr.ip().to_ipv6_mapped(), addr.port()).into())
    }

    pub fn unmapped(&self) -> Self {
        Self::Ip((self.ip().ip().to_canonical(), self.ip().port()).into())
    }
}

/// An address to bind: port 0 on loopback, or a fresh abstract name.
pub fn loopback(family: c_int) -> Addr {
    match family {
        AF_INET => Addr::Ip((Ipv4Addr::LOCALHOST, 0).into()),
        AF_INET6 => Addr::Ip((Ipv6Addr::LOCALHOST, 0).into()),
        _ => Addr::Unix(format!("\0{}", unique_name()).into()),
    }
}

impl Fd {
    fn bind_raw(&self, mut raw: Raw) -> Res {
        sys!(bind(self.0, raw.ptr(), raw.len))
    }

    pub fn bind(&self, addr: &Addr) -> Res {
        self.bind_raw(addr.raw())
    }

    pub fn connect(&self, addr: &Addr) -> Res {
        let mut raw = addr.raw();
        sys!(connect(self.0, raw.ptr(), raw.len))
    }

    pub fn name_raw(&self, room: socklen_t) -> Res<Raw> {
        let mut raw = Raw::room(room);
        sys!(getsockname(self.0, raw.ptr(), &mut raw.len)).map(|_| raw)
    }

    fn peer_raw(&self, room: socklen_t) -> Res<Raw> {
        let mut raw = Raw::room(room);
        sys!(getpeername(self.0, raw.ptr(), &mut raw.len)).map(|_| raw)
    }

    pub fn name(&self) -> Addr {
        self.name_raw(128).unwrap().parse()
    }

    pub fn peer(&self) -> Res<Addr> {
        self.peer_raw(128).map(|raw| raw.parse())
    }
}

#[track_caller]
fn assert_cut_to_four_bytes(cut: Raw, whole: Raw) {
    assert_eq!(cut.len, whole.len);
    assert_eq!(cut.bytes[..4], whole.bytes[..4]);
    assert_eq!(cut.bytes[4..], [0xaa; 124]);
}

all_families!(
    fn each_end_names_the_other(f: c_int) {
        let (a, b) = connected(f);
        assert_eq!(a.peer(), Ok(b.name()));
        assert_eq!(b.peer(), Ok(a.name()));
    }

    fn an_accepted_socket_has_the_listeners_name(f: c_int) {
        let server = listener(f);
        let _client = dial(&server);
        assert_eq!(server.accepted().name(), server.name());
    }

    fn only_a_connected_socket_has_a_peer(f: c_int) {
        assert_eq!(socket(f, SOCK_STREAM).peer(), Err(ENOTCONN));
        assert_eq!(bound(f, SOCK_DGRAM).peer(), Err(ENOTCONN));
        assert_eq!(listener(f).peer(), Err(ENOTCONN));
    }

    fn getsockname_cuts_the_name_and_gives_its_whole_length(f: c_int) {
        let a = listener(f);
        assert_cut_to_four_bytes(a.name_raw(4).unwrap(), a.name().raw());
    }

    fn getpeername_cuts_the_name_and_gives_its_whole_length(f: c_int) {
        let (a, b) = connected(f);
        assert_cut_to_four_bytes(a.peer_raw(4).unwrap(), b.name().raw());
    }

    fn a_socket_binds_only_once(f: c_int) {
        assert_eq!(bound(f, SOCK_STREAM).bind(&loopback(f)), Err(EINVAL));
        assert_eq!(bound(f, SOCK_DGRAM).bind(&loopback(f)), Err(EINVAL));
    }

    fn a_bound_address_is_in_use(f: c_int) {
        for kind in [SOCK_STREAM, SOCK_DGRAM] {
            let first = bound(f, kind);
            assert_eq!(socket(f, kind).bind(&first.name()), Err(EADDRINUSE));
        }
    }

    fn a_socket_can_bind_after_a_failed_bind(f: c_int) {
        let (first, second) = (listener(f), socket(f, SOCK_STREAM));
        assert_eq!(second.bind(&first.name()), Err(EADDRINUSE));
        assert_eq!(second.bind(&loopback(f)), Ok(0));
    }

    fn a_connected_datagram_socket_names_its_peer(f: c_int) {
        let (a, b) = linked(f);
        assert_eq!(a.peer(), Ok(b.name()));
    }
);

ip_families!(
    fn an_unbound_socket_is_named_with_zeros(f: c_int) {
        let name = socket(f, SOCK_STREAM).name().ip();
        assert!(name.ip().is_unspecified());
        assert_eq!((name.is_ipv4(), name.port()), (f == AF_INET, 0));
    }

    fn port_zero_picks_a_free_port(f: c_int) {
        let (a, b) = (bound(f, SOCK_STREAM), bound(f, SOCK_STREAM));
        assert_eq!(a.name().ip().ip(), loopback(f).ip().ip());
        assert_ne!(a.name().ip().port(), 0);
        assert_ne!(a.name(), b.name());
    }

    fn bind_rejects_a_short_address(f: c_int) {
        let raw = Raw {
            len: 8,
            ..loopback(f).raw()
        };
        assert_eq!(socket(f, SOCK_STREAM).bind_raw(raw), Err(EINVAL));
    }

    fn bind_takes_the_length_of_a_whole_storage(f: c_int) {
        let raw = Raw {
            len: 128,
            ..loopback(f).raw()
        };
        assert_eq!(socket(f, SOCK_STREAM).bind_raw(raw), Ok(0));
    }

    fn connect_binds_a_loopback_port(f: c_int) {
        let (client, _server) = connected(f);
        assert_eq!(client.name().ip().ip(), loopback(f).ip().ip());
        assert_ne!(client.name().ip().port(), 0);
    }
);

#[test]
fn an_ipv4_socket_rejects_an_ipv6_address() {
    let (a, other) = (socket(AF_INET, SOCK_STREAM), listener(AF_INET6));
    assert_eq!(a.bind(&loopback(AF_INET6)), Err(EAFNOSUPPORT));
    assert_eq!(a.connect(&other.name()), Err(EAFNOSUPPORT));
}

#[test]
fn an_ipv6_stream_finds_an_ipv4_address_too_short() {
    let (a, other) = (socket(AF_INET6, SOCK_STREAM), listener(AF_INET));
    assert_eq!(a.bind(&loopback(AF_INET)), Err(EINVAL));
    assert_eq!(a.connect(&other.name()), Err(EINVAL));
}

#[test]
fn socket_rejects_what_does_not_exist() {
    assert_eq!(sys!(socket(9999, SOCK_STREAM, 0)), Err(EAFNOSUPPORT));
    assert_eq!(sys!(socket(AF_INET, SOCK_STREAM | 0x100, 0)), Err(EINVAL));
    let mismatched = sys!(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP));
    assert_eq!(mismatched, Err(EPROTONOSUPPORT));
}
