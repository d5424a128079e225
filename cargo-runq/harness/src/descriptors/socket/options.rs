//! The options that a socket keeps. Each is listed here only if the simulation acts on it, or if it
//! changes nothing that a program on loopback could see.

use std::cell::RefCell;
use std::ffi::c_int;
use std::time::Duration;

use libc::{
    AF_INET6, AF_UNIX, EINVAL, IPPROTO_IP as IP, IPPROTO_IPV6 as IPV6, IPPROTO_TCP as TCP,
    IPPROTO_UDP as UDP, SOL_SOCKET as SOCKET,
};
use runq_exec_sim::world::Patience;
use rustc_hash::FxHashMap;

use super::address::field;
use crate::descriptors::error::{Result, fail, not_modelled, require};
use crate::descriptors::file::{Events, IN};

/// The default of `net.core.wmem_max` and `rmem_max`, and of a buffer that is not TCP's.
const BUFFER: c_int = 212_992;
/// How long TCP goes on resending, with the default of `net.ipv4.tcp_retries2`.
const RETRANSMITS: Duration = Duration::from_millis(924_600);

#[derive(Clone, Copy)]
enum Form {
    Flag,
    /// A number within these bounds.
    Between(c_int, c_int),
    /// From this up to 255. A value of -1 asks for the default.
    Byte(c_int),
    /// A size, which Linux doubles, and raises to this.
    Buffer(c_int),
    Linger,
    Timeout,
    Device,
}

/// Its form, and its default if that is a number.
fn describe(level: c_int, name: c_int, is_tcp: bool) -> Option<(Form, c_int)> {
    use Form::*;
    use libc::*;
    let buffer = |of_tcp| if is_tcp { of_tcp } else { BUFFER };
    Some(match (level, name) {
        (SOCKET, SO_REUSEADDR | SO_REUSEPORT | SO_KEEPALIVE | SO_BROADCAST | SO_OOBINLINE)
        | (IP, IP_PKTINFO | IP_RECVTOS)
        | (IPV6, IPV6_V6ONLY | IPV6_RECVPKTINFO | IPV6_RECVTCLASS | IPV6_DONTFRAG)
        | (TCP, TCP_NODELAY)
        | (UDP, UDP_GRO) => (Flag, 0),
        (IP, IP_MULTICAST_LOOP) | (IPV6, IPV6_MULTICAST_LOOP) | (TCP, TCP_QUICKACK) => (Flag, 1),
        (SOCKET, SO_SNDBUF) => (Buffer(4608), buffer(16_384)),
        (SOCKET, SO_RCVBUF) => (Buffer(2304), buffer(131_072)),
        (SOCKET, SO_LINGER) => (Linger, 0),
        (SOCKET, SO_RCVTIMEO | SO_SNDTIMEO) => (Timeout, 0),
        (SOCKET, SO_BINDTODEVICE) => (Device, 0),
        (IP, IP_TTL) => (Byte(1), 64),
        (IPV6, IPV6_UNICAST_HOPS) => (Byte(0), 64),
        (IP, IP_TOS) | (IPV6, IPV6_TCLASS) => (Byte(0), 0),
        (IP, IP_MULTICAST_TTL) | (IPV6, IPV6_MULTICAST_HOPS) => (Byte(0), 1),
        (IP, IP_MTU_DISCOVER) | (IPV6, IPV6_MTU_DISCOVER) => (Between(0, 5), 1),
        (TCP, TCP_KEEPIDLE) => (Between(1, 32_767), 7200),
        (TCP, TCP_KEEPINTVL) => (Between(1, 32_767), 75),
        (TCP, TCP_KEEPCNT) => (Between(1, 127), 9),
        (TCP, TCP_USER_TIMEOUT | TCP_FASTOPEN) => (Between(0, c_int::MAX), 0),
        (UDP, UDP_SEGMENT) => (Between(0, 65_535), 0),
        _ => return None,
    })
}

/// The number at the start of `bytes`.
pub fn int(bytes: &[u8]) -> Result<c_int> {
    field(bytes, 0).map(c_int::from_ne_bytes)
}

#[derive(Clone)]
pub struct Options {
    pub family: c_int,
    pub kind: c_int,
    /// Zero for a Unix socket.
    pub protocol: c_int,
    /// By level and name.
    values: RefCell<FxHashMap<(c_int, c_int), Vec<u8>>>,
}

impl Options {
    pub fn new(family: c_int, kind: c_int, protocol: c_int) -> Self {
        Self {
            family,
            kind,
            protocol,
            values: RefCell::default(),
        }
    }

    /// Fails with `absent` if an IP socket has no such level.
    fn find(&self, level: c_int, name: c_int, absent: c_int) -> Result<(Form, c_int)> {
        match level {
            SOCKET => {}
            _ if self.family == AF_UNIX => return fail(libc::EOPNOTSUPP),
            IPV6 => require(self.family == AF_INET6, absent)?,
            TCP | UDP => require(self.protocol == level, absent)?,
            _ => {}
        }
        match describe(level, name, self.protocol == TCP) {
            Some(known) => Ok(known),
            None => not_modelled(format!("the socket option {name} of level {level}")),
        }
    }

    pub fn get(&self, level: c_int, name: c_int) -> Result<Vec<u8>> {
        let absent = match self.family {
            AF_INET6 => libc::ENOPROTOOPT,
            _ => libc::EOPNOTSUPP,
        };
        let (form, default) = self.find(level, name, absent)?;
        let value = self.values.borrow().get(&(level, name)).cloned();
        Ok(value.unwrap_or_else(|| match form {
            Form::Linger => vec![0; size_of::<libc::linger>()],
            Form::Timeout => vec![0; size_of::<libc::timeval>()],
            Form::Device => Vec::new(),
            _ => default.to_ne_bytes().into(),
        }))
    }

    pub fn set(&self, level: c_int, name: c_int, value: &[u8]) -> Result<()> {
        let (form, default) = self.find(level, name, libc::ENOPROTOOPT)?;
        let given = || match value {
            [byte] if level == IP => Ok((*byte).into()),
            _ => int(value),
        };
        let within = |least, most| {
            let number = given()?;
            require((least..=most).contains(&number), EINVAL).map(|()| number)
        };
        let bytes = |number: c_int| Vec::from(number.to_ne_bytes());
        let value = match form {
            Form::Flag => bytes((given()? != 0).into()),
            Form::Between(least, most) => bytes(within(least, most)?),
            // TCP keeps the two bits of ECN to itself.
            Form::Byte(_) if (level, name) == (IP, libc::IP_TOS) => {
                bytes(given()? & if self.protocol == TCP { 0xfc } else { 0xff })
            }
            Form::Byte(_) if given()? == -1 => bytes(default),
            Form::Byte(least) => bytes(within(least, 255)?),
            Form::Buffer(least) => {
                let asked = given()?.cast_unsigned().min(BUFFER as u32);
                bytes(least.max(2 * asked as c_int))
            }
            Form::Linger => [bytes((given()? != 0).into()), field::<4>(value, 4)?.into()].concat(),
            Form::Timeout => {
                let micros = i64::from_ne_bytes(field(value, 8)?);
                require((0..1_000_000).contains(&micros), libc::EDOM)?;
                field::<16>(value, 0)?.into()
            }
            Form::Device => match value.split(|byte| *byte == 0).next() {
                None | Some(b"") => Vec::new(),
                Some(b"lo") => b"lo\0".into(),
                Some(_) => return not_modelled("a network interface other than loopback"),
            },
        };
        self.values.borrow_mut().insert((level, name), value);
        Ok(())
    }

    /// The number that it has been set to.
    pub fn given(&self, level: c_int, name: c_int) -> Option<c_int> {
        int(self.values.borrow().get(&(level, name))?).ok()
    }

    pub fn is_on(&self, level: c_int, name: c_int) -> bool {
        self.given(level, name) == Some(1)
    }

    /// The size of `SO_SNDBUF` or `SO_RCVBUF`, unless the socket is TCP's.
    pub fn buffer(&self, name: c_int) -> usize {
        self.given(SOCKET, name).unwrap_or(BUFFER) as usize
    }

    pub fn linger(&self) -> Option<Duration> {
        let seconds = field(self.values.borrow().get(&(SOCKET, libc::SO_LINGER))?, 4).ok()?;
        let linger = Duration::from_secs(u32::from_ne_bytes(seconds).into());
        self.is_on(SOCKET, libc::SO_LINGER).then_some(linger)
    }

    /// How long TCP waits for a peer that does not answer. See tcp(7).
    pub fn patience(&self) -> Patience {
        let number = |name| {
            let default = || Some(describe(TCP, name, true)?.1);
            self.given(TCP, name).or_else(default).unwrap_or(0) as u64
        };
        let [idle, interval] =
            [libc::TCP_KEEPIDLE, libc::TCP_KEEPINTVL].map(|it| Duration::from_secs(number(it)));
        let own =
            Some(Duration::from_millis(number(libc::TCP_USER_TIMEOUT))).filter(|it| !it.is_zero());
        let probed = match own {
            Some(limit) => limit.max(idle + interval),
            None => idle + interval * number(libc::TCP_KEEPCNT) as u32,
        };
        Patience {
            after_sending: Some(own.unwrap_or(RETRANSMITS)),
            while_idle: self.is_on(SOCKET, libc::SO_KEEPALIVE).then_some(probed),
        }
    }

    pub fn timeout(&self, awaited: Events) -> Option<Duration> {
        let name = match awaited {
            IN => libc::SO_RCVTIMEO,
            _ => libc::SO_SNDTIMEO,
        };
        let values = self.values.borrow();
        let part = |at| {
            Some(i64::from_ne_bytes(
                field(values.get(&(SOCKET, name))?, at).ok()?,
            ))
        };
        let (seconds, micros) = (part(0)?, part(8)?);
        let timeout = Duration::new(seconds.max(0) as u64, micros as u32 * 1000);
        (seconds < 0 || !timeout.is_zero()).then_some(timeout)
    }
}
