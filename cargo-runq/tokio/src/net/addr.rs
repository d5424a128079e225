//! Turns what the caller wrote into socket addresses.

use std::io;
use std::net::{self, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use runq_exec_core::net as native;
pub(super) use runq_exec_core::seam::runtime::net::try_each;
use sealed::{Private, Target, ToSocketAddrsPriv};

/// A socket address, several, or a host name with a port.
pub trait ToSocketAddrs: ToSocketAddrsPriv {}

mod sealed {
    use std::net::SocketAddr;

    use runq_exec_core::seam::runtime::net::Lookup;

    pub trait ToSocketAddrsPriv {
        fn runq_target(&self, _: Private) -> Target;
    }

    pub struct Private;

    pub enum Target {
        One(SocketAddr),
        Many(Vec<SocketAddr>),
        Name(Lookup),
    }
}

pub async fn lookup_host<T: ToSocketAddrs>(
    host: T,
) -> io::Result<impl Iterator<Item = SocketAddr>> {
    let target = host.runq_target(Private);
    let (one, many) = match target {
        Target::One(addr) => (Some(addr), Vec::new()),
        Target::Many(addrs) => (None, addrs),
        Target::Name(lookup) => (None, lookup.await?),
    };
    Ok(one.into_iter().chain(many))
}

/// Without a `port`, that is in the name. Outside a simulation it asks std, whose rules and errors
/// are tokio's.
async fn resolve(name: String, port: Option<u16>) -> io::Result<Vec<SocketAddr>> {
    if runq_exec_core::seam::runtime::is_simulated() {
        return Ok(match port {
            Some(port) => native::lookup_host((name, port)).await?.collect(),
            None => native::lookup_host(name).await?.collect(),
        });
    }
    let look_up = move || match port {
        Some(port) => net::ToSocketAddrs::to_socket_addrs(&(name, port)),
        None => net::ToSocketAddrs::to_socket_addrs(&name),
    };
    crate::task::spawn_blocking(move || Ok(look_up()?.collect())).await?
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
        Err(_) => Target::Name(Box::pin(resolve(host.into(), Some(port)))),
    }
}

fn parse(text: &str) -> Target {
    match text.parse() {
        Ok(addr) => Target::One(addr),
        Err(_) => Target::Name(Box::pin(resolve(text.into(), None))),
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
    str, String => |text| parse(text);
    &[SocketAddr] => |addrs| Target::Many(addrs.to_vec());
}

impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {}

impl<T: ToSocketAddrsPriv + ?Sized> ToSocketAddrsPriv for &T {
    fn runq_target(&self, _: Private) -> Target {
        (**self).runq_target(Private)
    }
}
