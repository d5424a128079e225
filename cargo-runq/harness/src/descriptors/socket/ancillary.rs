//! The ancillary data of a UDP datagram.

use std::ffi::c_int;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use libc::{
    IP_PKTINFO, IP_RECVTOS, IP_TOS, IPPROTO_IP as IP, IPPROTO_IPV6 as IPV6, IPPROTO_UDP as UDP,
    IPV6_PKTINFO, IPV6_RECVPKTINFO, IPV6_RECVTCLASS, IPV6_TCLASS, UDP_SEGMENT,
};
use runq_exec_sim::world::Datagram;

use super::address::field;
use super::options::{Options, int};
use crate::descriptors::error::{Result, fail, not_modelled};
use crate::descriptors::file::Control;

/// The index of the loopback interface.
const LOOPBACK: [u8; 4] = 1_u32.to_ne_bytes();

/// How one call's datagrams are sent.
pub struct Sending {
    /// The type of service, or traffic class.
    pub class: u8,
    /// The size of the datagrams that the bytes are cut into, or zero.
    pub segment: usize,
    /// The address that the sender has asked to send from.
    pub source: Option<IpAddr>,
}

impl Sending {
    /// Linux passes over what is meant for the other family than the destination's.
    pub fn new(options: &Options, controls: &[Control], is_ipv4: bool) -> Result<Self> {
        let class = if is_ipv4 {
            (IP, IP_TOS)
        } else {
            (IPV6, IPV6_TCLASS)
        };
        let mut sending = Self {
            class: options.given(class.0, class.1).unwrap_or(0) as u8,
            segment: options.given(UDP, UDP_SEGMENT).unwrap_or(0) as usize,
            source: None,
        };
        for Control { level, kind, data } in controls {
            match (*level, *kind) {
                (IP, IP_TOS) if is_ipv4 && data.len() == 1 => sending.class = data[0],
                pair if pair == class => match int(data)? {
                    -1 if !is_ipv4 => {}
                    number => sending.class = number.try_into().or(fail(libc::EINVAL))?,
                },
                (IP, IP_PKTINFO) if is_ipv4 => {
                    sending.source = Some(Ipv4Addr::from(field::<4>(data, 4)?).into());
                }
                (IPV6, IPV6_PKTINFO) => {
                    sending.source = Some(Ipv6Addr::from(field::<16>(data, 0)?).to_canonical());
                }
                (UDP, UDP_SEGMENT) if data.len() != 2 => return fail(libc::EINVAL),
                (UDP, UDP_SEGMENT) => sending.segment = u16::from_ne_bytes(field(data, 0)?).into(),
                (IP, IP_TOS | IP_PKTINFO) | (IPV6, IPV6_TCLASS) => {}
                _ => return not_modelled(format!("ancillary data {kind} of level {level}")),
            }
        }
        sending.source.take_if(|it| it.is_unspecified());
        Ok(sending)
    }
}

/// What a receiver with these options is told of `datagram`, in Linux's order.
pub fn describe(options: &Options, datagram: &Datagram) -> Vec<Control> {
    let mut controls = Vec::new();
    let mut add = |level, option, kind, parts: &[&[u8]]| {
        if options.is_on(level, option) {
            let data = parts.concat();
            controls.push(Control { level, kind, data });
        }
    };
    match datagram.destination.ip() {
        IpAddr::V4(ip) => {
            let (mapped, ip) = (ip.to_ipv6_mapped().octets(), ip.octets());
            add(IPV6, IPV6_RECVPKTINFO, IPV6_PKTINFO, &[&mapped, &LOOPBACK]);
            add(IP, IP_PKTINFO, IP_PKTINFO, &[&LOOPBACK, &ip, &ip]);
            add(IP, IP_RECVTOS, IP_TOS, &[&[datagram.class]]);
        }
        IpAddr::V6(ip) => {
            let (ip, class) = (ip.octets(), c_int::from(datagram.class).to_ne_bytes());
            add(IPV6, IPV6_RECVPKTINFO, IPV6_PKTINFO, &[&ip, &LOOPBACK]);
            add(IPV6, IPV6_RECVTCLASS, IPV6_TCLASS, &[&class]);
        }
    }
    controls
}
