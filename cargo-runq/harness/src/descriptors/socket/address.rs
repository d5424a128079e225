//! The bytes of a `sockaddr`.

use std::ffi::c_int;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use libc::{AF_INET, AF_INET6, AF_UNIX};

use crate::descriptors::error::{Error, Result, fail, require};

/// The field of `N` bytes at `start`.
pub fn field<const N: usize>(bytes: &[u8], start: usize) -> Result<[u8; N]> {
    let field = bytes.get(start..).and_then(<[u8]>::first_chunk);
    field.copied().ok_or(Error::Number(libc::EINVAL))
}

pub fn family(address: &[u8]) -> Result<c_int> {
    Ok(u16::from_ne_bytes(field(address, 0)?).into())
}

pub fn read_ip(address: &[u8]) -> Result<SocketAddr> {
    let port = u16::from_be_bytes(field(address, 2)?);
    match family(address)? {
        AF_INET if address.len() < size_of::<libc::sockaddr_in>() => fail(libc::EINVAL),
        AF_INET => Ok((Ipv4Addr::from(field::<4>(address, 4)?), port).into()),
        AF_INET6 => Ok((Ipv6Addr::from(field::<16>(address, 8)?), port).into()),
        _ => fail(libc::EAFNOSUPPORT),
    }
}

pub fn write_ip(address: SocketAddr) -> Vec<u8> {
    let (family, rest) = match address {
        SocketAddr::V4(it) => (AF_INET, [&it.ip().octets()[..], &[0; 8]].concat()),
        SocketAddr::V6(it) => (AF_INET6, [&[0; 4][..], &it.ip().octets(), &[0; 4]].concat()),
    };
    let (family, port) = ((family as u16).to_ne_bytes(), address.port().to_be_bytes());
    [&family[..], &port, &rest].concat()
}

/// A path, an abstract name with its leading zero, or nothing.
pub fn read_unix(address: &[u8]) -> Result<&[u8]> {
    let fits = address.len() <= size_of::<libc::sockaddr_un>();
    require(fits && family(address)? == AF_UNIX, libc::EINVAL)?;
    Ok(match &address[2..] {
        name @ [0, ..] => name,
        path => path.split(|byte| *byte == 0).next().unwrap_or_default(),
    })
}

pub fn write_unix(name: &[u8]) -> Vec<u8> {
    let is_path = name.first().is_some_and(|it| *it != 0);
    let family = (AF_UNIX as u16).to_ne_bytes();
    [&family[..], name, if is_path { &[0] } else { &[] }].concat()
}
