//! Turns what the caller wrote into socket addresses.

use std::io;
use std::net::{self, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

pub(super) use runq_exec_core::seam::runtime::net::try_each;
use sealed::{Private, Target, ToSocketAddrsPriv};

/// A socket address, several, or a host name with a port.
pub trait ToSocketAddrs: ToSocketAddrsPriv {}

mod sealed {
    use std::net::SocketAddr;

    pub trait ToSocketAddrsPriv {
        fn runq_target(&self, _: Private) -> Target;
    }

    pub struct Private;

    pub enum Target {
        One(SocketAddr),
        Many(Vec<SocketAddr>),
        Text(String),
        Name(String, u16),
    }
}

pub async fn lookup_host<T: ToSocketAddrs>(
    host: T,
) -> io::Result<impl Iterator<Item = SocketAddr>> {
    let target = host.runq_target(Private);
    // Boxed, so that sending to an address does not need room for a lookup.
    let (one, many) = match target {
        Target::One(addr) => (Some(addr), Vec::new()),
        Target::Many(addrs) => (None, addrs),
        Target::Text(text) => (None, Box::pin(resolve(text)).await?),
        Target::Name(name, port) => (None, Box::pin(resolve((name, port))).await?),
    };
    Ok(one.into_iter().chain(many))
}

/// Outside a simulation it asks std, whose rules and errors are tokio's.
async fn resolve<T>(name: T) -> io::Result<Vec<SocketAddr>>
where
    T: net::ToSocketAddrs + runq_exec_core::net::ToSocketAddrs + Send + 'static,
{
    if runq_exec_core::seam::runtime::is_simulated() {
        return Ok(runq_exec_core::net::lookup_host(name).await?.collect());
    }
    crate::task::spawn_blocking(move || Ok(name.to_socket_addrs()?.collect())).await?
}

pub(super) fn no_addresses() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidInput,
        "could not resolve to any address",
    )
}

fn host_and_port(host: &str, port: u16) -> Target {
    match host.parse() {
        Ok(ip) => Target::One(SocketAddr::new(ip, port)),
        Err(_) => Target::Name(host.into(), port),
    }
}

macro_rules! targets {
    ($($($type:ty),+ => |$value:ident| $target:expr;)+) => {$($(
        impl ToSocketAddrs for $type {}

        impl ToSocketAddrsPriv for $type {
            fn runq_target(&self, _: Private) -> Target {
                let $value = self;
                $target
            }
        }
    )+)+};
}

targets! {
    SocketAddr => |addr| Target::One(*addr);
    SocketAddrV4, SocketAddrV6, (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16)
        => |addr| Target::One((*addr).into());
    (&str, u16) => |pair| host_and_port(pair.0, pair.1);
    (String, u16) => |pair| host_and_port(&pair.0, pair.1);
    str, String => |text| text.parse().map_or_else(|_| Target::Text(text.into()), Target::One);
    &[SocketAddr] => |addrs| Target::Many(addrs.to_vec());
}

impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {}

impl<T: ToSocketAddrsPriv + ?Sized> ToSocketAddrsPriv for &T {
    fn runq_target(&self, _: Private) -> Target {
        (**self).runq_target(Private)
    }
}
