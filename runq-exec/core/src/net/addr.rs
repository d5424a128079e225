//! Turns what the caller wrote into socket addresses.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::pin::Pin;

use super::backend;
use sealed::{Private, Sealed, Target};

/// A socket address, several, or a host name with a port.
///
/// The same types implement it as [std's trait](std::net::ToSocketAddrs), and no others can. Only a
/// host name is sent to another thread. White space around text is ignored.
pub trait ToSocketAddrs: Sealed {}

/// The lookup of a host name. Behind `dyn`, it is not compiled again for each program that has a
/// socket, and sending to an address needs no room for it.
pub type Lookup = Pin<Box<dyn Future<Output = io::Result<Vec<SocketAddr>>> + Send + Sync>>;

#[allow(unnameable_types)]
mod sealed {
    use std::{io, net::SocketAddr};

    pub trait Sealed {
        fn target(&self, _: Private) -> io::Result<Target>;
    }

    /// A bound on the public trait brings `target` into scope. Only this crate can make its argument.
    ///
    /// ```compile_fail,E0061
    /// fn pry(addr: impl runq_exec::net::ToSocketAddrs) {
    ///     let _ = addr.target();
    /// }
    /// ```
    #[derive(Debug)]
    pub struct Private;

    #[expect(missing_debug_implementations)]
    pub enum Target {
        One(SocketAddr),
        Many(Vec<SocketAddr>),
        Name(super::Lookup),
    }
}

/// Gives the addresses that `host` stands for.
///
/// A name goes to the system's resolver, on the threads of [`spawn_blocking`](crate::spawn_blocking).
/// If the future is dropped, a lookup that has started runs to its end, and its answer is discarded.
pub async fn lookup_host<T: ToSocketAddrs>(
    host: T,
) -> io::Result<impl Iterator<Item = SocketAddr>> {
    let target = host.target(Private)?;
    let (one, many) = match target {
        Target::One(addr) => (Some(addr), Vec::new()),
        Target::Many(addrs) => (None, addrs),
        Target::Name(lookup) => (None, lookup.await?),
    };
    Ok(one.into_iter().chain(many))
}

/// Tries each address in turn, and gives the first success or the last error.
pub async fn try_each<T, F: Future<Output = io::Result<T>>>(
    addrs: impl Iterator<Item = SocketAddr>,
    if_empty: fn() -> io::Error,
    mut attempt: impl FnMut(SocketAddr) -> F,
) -> io::Result<T> {
    let mut last_error = None;
    for addr in addrs {
        match attempt(addr).await {
            Ok(done) => return Ok(done),
            Err(error) => last_error = Some(error),
        }
    }
    Err(last_error.unwrap_or_else(if_empty))
}

pub(super) fn no_addresses() -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, "the list of addresses is empty")
}

fn parse(text: &str) -> io::Result<Target> {
    let text = text.trim();
    if let Ok(addr) = text.parse() {
        return Ok(Target::One(addr));
    }
    let invalid = |why| {
        let message = format!("{text:?} is not a socket address: {why}");
        io::Error::new(ErrorKind::InvalidInput, message)
    };
    let (host, port) = text
        .rsplit_once(':')
        .filter(|(host, _)| !host.is_empty())
        .ok_or_else(|| invalid("write it as host:port"))?;
    let port = port
        .parse()
        .map_err(|_| invalid("the port must be a number from 0 to 65535"))?;
    Ok(host_and_port(host, port))
}

fn host_and_port(host: &str, port: u16) -> Target {
    let host = host.trim();
    // A URL's host keeps the brackets around an IPv6 address.
    let unbracketed = host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let host = unbracketed.unwrap_or(host);
    match host.parse() {
        Ok(ip) => Target::One(SocketAddr::new(ip, port)),
        Err(_) => Target::Name(Box::pin(backend::resolve(host.to_owned(), port))),
    }
}

macro_rules! targets {
    ($($($type:ty),+ => |$value:ident| $target:expr;)+) => {$($(
        impl ToSocketAddrs for $type {}

        impl Sealed for $type {
            fn target(&self, _: Private) -> io::Result<Target> {
                let $value = self;
                $target
            }
        }
    )+)+};
}

targets! {
    SocketAddr => |addr| Ok(Target::One(*addr));
    SocketAddrV4, SocketAddrV6 => |addr| Ok(Target::One((*addr).into()));
    (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16) => |pair| Ok(Target::One((*pair).into()));
    (&str, u16) => |pair| Ok(host_and_port(pair.0, pair.1));
    (String, u16) => |pair| Ok(host_and_port(&pair.0, pair.1));
    str, String => |text| parse(text);
    [SocketAddr] => |addrs| Ok(Target::Many(addrs.to_vec()));
}

impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {}

impl<T: ToSocketAddrs + ?Sized> Sealed for &T {
    fn target(&self, _: Private) -> io::Result<Target> {
        (**self).target(Private)
    }
}
