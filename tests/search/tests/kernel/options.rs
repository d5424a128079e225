//! Socket options. Defaults that come from a sysctl are left out.

use crate::streams::{connected, dial, listener};
use crate::support::*;

impl Fd {
    pub fn set<T>(&self, level: c_int, name: c_int, value: T) -> Res {
        let len = size_of::<T>() as socklen_t;
        sys!(setsockopt(
            self.0,
            level,
            name,
            (&raw const value).cast(),
            len
        ))
    }

    /// Reads over `value`, which must be plain integers, and returns the length too.
    pub fn get_into<T>(&self, level: c_int, name: c_int, mut value: T) -> Res<(T, socklen_t)> {
        let mut len = size_of::<T>() as socklen_t;
        sys!(getsockopt(
            self.0,
            level,
            name,
            (&raw mut value).cast(),
            &mut len
        ))?;
        Ok((value, len))
    }

    pub fn get(&self, level: c_int, name: c_int) -> Res<c_int> {
        self.get_into(level, name, -1).map(|(value, _)| value)
    }

    pub fn error(&self) -> c_int {
        self.get(SOL_SOCKET, SO_ERROR).unwrap()
    }

    fn round_trip(&self, level: c_int, name: c_int, value: c_int) -> Res<c_int> {
        self.set(level, name, value)?;
        self.get(level, name)
    }
}

fn tcp() -> Fd {
    socket(AF_INET, SOCK_STREAM)
}

all_families!(
    fn a_socket_knows_its_type_and_domain(f: c_int) {
        for kind in [SOCK_STREAM, SOCK_DGRAM] {
            let a = socket(f, kind | SOCK_NONBLOCK);
            assert_eq!(a.get(SOL_SOCKET, SO_TYPE), Ok(kind));
            assert_eq!(a.get(SOL_SOCKET, SO_DOMAIN), Ok(f));
        }
    }

    fn only_a_listener_accepts_connections(f: c_int) {
        let all = [listener(f), bound(f, SOCK_STREAM), connected(f).1];
        let accepts = all.map(|a| a.get(SOL_SOCKET, SO_ACCEPTCONN));
        assert_eq!(accepts, [Ok(1), Ok(0), Ok(0)]);
    }

    fn switches_start_off_and_read_back_as_one(f: c_int) {
        let a = socket(f, SOCK_STREAM);
        for name in [SO_KEEPALIVE, SO_REUSEADDR, SO_BROADCAST, SO_OOBINLINE] {
            assert_eq!(a.get(SOL_SOCKET, name), Ok(0));
            assert_eq!(a.round_trip(SOL_SOCKET, name, 7), Ok(1));
            assert_eq!(a.round_trip(SOL_SOCKET, name, 0), Ok(0));
        }
    }

    fn buffer_sizes_are_doubled(f: c_int) {
        let a = socket(f, SOCK_STREAM);
        assert_eq!(a.round_trip(SOL_SOCKET, SO_RCVBUF, 8192), Ok(16384));
        assert_eq!(a.round_trip(SOL_SOCKET, SO_SNDBUF, 10000), Ok(20000));
    }
);

ip_families!(
    fn the_protocol_follows_from_the_type(f: c_int) {
        let protocol = |kind| socket(f, kind).get(SOL_SOCKET, SO_PROTOCOL);
        assert_eq!(protocol(SOCK_STREAM), Ok(IPPROTO_TCP));
        assert_eq!(protocol(SOCK_DGRAM), Ok(IPPROTO_UDP));
    }

    fn nodelay_starts_off(f: c_int) {
        let (a, b) = connected(f);
        assert_eq!(a.round_trip(IPPROTO_TCP, TCP_NODELAY, 5), Ok(1));
        assert_eq!(b.get(IPPROTO_TCP, TCP_NODELAY), Ok(0));
    }

    fn an_accepted_socket_inherits_the_listeners_options(f: c_int) {
        let server = listener(f);
        let options = [
            (IPPROTO_TCP, TCP_NODELAY, 1, 1),
            (IPPROTO_TCP, TCP_KEEPIDLE, 77, 77),
            (SOL_SOCKET, SO_KEEPALIVE, 1, 1),
            (SOL_SOCKET, SO_RCVBUF, 8192, 16384),
        ];
        for (level, name, value, _) in options {
            server.set(level, name, value).unwrap();
        }
        let (_client, accepted) = (dial(&server), server.accepted());
        for (level, name, _, value) in options {
            assert_eq!(accepted.get(level, name), Ok(value));
        }
    }
);

#[test]
fn keepalive_times_round_trip_and_must_be_positive() {
    for name in [TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT] {
        assert_eq!(tcp().round_trip(IPPROTO_TCP, name, 42), Ok(42));
        assert_eq!(tcp().set(IPPROTO_TCP, name, 0), Err(EINVAL));
    }
}

#[test]
fn the_ttl_is_between_1_and_255() {
    let ttls = [0, 1, 255, 256].map(|ttl| tcp().round_trip(IPPROTO_IP, IP_TTL, ttl));
    assert_eq!(ttls, [Err(EINVAL), Ok(1), Ok(255), Err(EINVAL)]);
}

#[test]
fn the_hop_limit_may_be_zero() {
    let a = socket(AF_INET6, SOCK_DGRAM);
    let hops = [0, 255, 256].map(|n| a.round_trip(IPPROTO_IPV6, IPV6_UNICAST_HOPS, n));
    assert_eq!(hops, [Ok(0), Ok(255), Err(EINVAL)]);
}

#[test]
fn tcp_drops_the_ecn_bits_of_the_tos_and_udp_keeps_them() {
    let udp = socket(AF_INET, SOCK_DGRAM);
    assert_eq!(udp.get(IPPROTO_IP, IP_TOS), Ok(0));
    assert_eq!(udp.round_trip(IPPROTO_IP, IP_TOS, 0x13), Ok(0x13));
    assert_eq!(tcp().round_trip(IPPROTO_IP, IP_TOS, 0x13), Ok(0x10));
}

#[test]
fn path_mtu_discovery_round_trips() {
    let a = socket(AF_INET, SOCK_DGRAM);
    let set = |mode| a.round_trip(IPPROTO_IP, IP_MTU_DISCOVER, mode);
    assert_eq!(set(IP_PMTUDISC_PROBE), Ok(IP_PMTUDISC_PROBE));
    assert_eq!(set(99), Err(EINVAL));
}

#[test]
fn linger_starts_off_and_round_trips() {
    let a = tcp();
    assert_eq!(a.get_into(SOL_SOCKET, SO_LINGER, [-1; 2]), Ok(([0, 0], 8)));
    a.set(SOL_SOCKET, SO_LINGER, [1, 5]).unwrap();
    assert_eq!(a.get_into(SOL_SOCKET, SO_LINGER, [-1; 2]), Ok(([1, 5], 8)));
}

#[test]
fn timeouts_start_at_zero_and_round_trip() {
    let a = tcp();
    for name in [SO_RCVTIMEO, SO_SNDTIMEO] {
        let get = || a.get_into(SOL_SOCKET, name, val(HOUR)).unwrap().0;
        assert_eq!((get().tv_sec, get().tv_usec), (0, 0));
        a.set(SOL_SOCKET, name, val(Duration::from_secs(3)))
            .unwrap();
        assert_eq!((get().tv_sec, get().tv_usec), (3, 0));
    }
}

#[test]
fn a_million_microseconds_are_out_of_domain() {
    let timeout = timeval {
        tv_sec: 0,
        tv_usec: 1_000_000,
    };
    assert_eq!(tcp().set(SOL_SOCKET, SO_RCVTIMEO, timeout), Err(EDOM));
}

#[test]
fn duplicates_share_options() {
    let a = tcp();
    a.dup().unwrap().set(SOL_SOCKET, SO_KEEPALIVE, 1).unwrap();
    assert_eq!(a.get(SOL_SOCKET, SO_KEEPALIVE), Ok(1));
}

#[test]
fn a_short_value_is_invalid() {
    assert_eq!(tcp().set(SOL_SOCKET, SO_KEEPALIVE, 1u8), Err(EINVAL));
    assert_eq!(tcp().set(SOL_SOCKET, SO_LINGER, 1), Err(EINVAL));
}

#[test]
fn getsockopt_gives_the_length_that_it_wrote() {
    let long = tcp().get_into(SOL_SOCKET, SO_TYPE, [-1; 2]);
    assert_eq!(long, Ok(([SOCK_STREAM, -1], 4)));
    assert_eq!(tcp().get_into(SOL_SOCKET, SO_ERROR, 9u8), Ok((0, 1)));
}

#[test]
fn unknown_and_read_only_options_are_refused() {
    assert_eq!(tcp().get(SOL_SOCKET, 9999), Err(ENOPROTOOPT));
    assert_eq!(tcp().set(IPPROTO_TCP, 9999, 1), Err(ENOPROTOOPT));
    assert_eq!(tcp().set(SOL_SOCKET, SO_TYPE, 1), Err(ENOPROTOOPT));
}

#[test]
fn an_option_of_another_protocol_is_refused() {
    let (udp, unix) = (socket(AF_INET, SOCK_DGRAM), socket(AF_UNIX, SOCK_STREAM));
    assert_eq!(udp.set(IPPROTO_TCP, TCP_NODELAY, 1), Err(ENOPROTOOPT));
    assert_eq!(udp.get(IPPROTO_TCP, TCP_NODELAY), Err(EOPNOTSUPP));
    assert_eq!(unix.set(IPPROTO_TCP, TCP_NODELAY, 1), Err(EOPNOTSUPP));
    assert_eq!(tcp().set(IPPROTO_IPV6, IPV6_V6ONLY, 1), Err(ENOPROTOOPT));
}
