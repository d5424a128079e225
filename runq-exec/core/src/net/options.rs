//! The options that several socket types have. Each macro reaches the backend through `self.0`.

macro_rules! ttl_options {
    ($Socket:ident) => {
        impl $Socket {
            /// The time to live of outgoing packets (`IP_TTL`).
            pub fn ttl(&self) -> std::io::Result<u32> {
                self.0.option(|os| os.ttl_v4(), |it| it.ttl)
            }

            /// Sets the time to live of outgoing packets (`IP_TTL`).
            pub fn set_ttl(&self, ttl: u32) -> std::io::Result<()> {
                self.0.option(|os| os.set_ttl_v4(ttl), |it| it.ttl = ttl)
            }
        }
    };
}

macro_rules! tcp_options {
    ($Socket:ident) => {
        impl $Socket {
            /// Whether small writes are sent at once (`TCP_NODELAY`).
            pub fn nodelay(&self) -> std::io::Result<bool> {
                self.0.option(|os| os.tcp_nodelay(), |it| it.nodelay)
            }

            /// Sends small writes at once, without waiting to merge them (`TCP_NODELAY`).
            pub fn set_nodelay(&self, on: bool) -> std::io::Result<()> {
                (self.0).option(|os| os.set_tcp_nodelay(on), |it| it.nodelay = on)
            }

            /// How long closing waits for unsent bytes (`SO_LINGER`).
            pub fn linger(&self) -> std::io::Result<Option<std::time::Duration>> {
                self.0.option(|os| os.linger(), |it| it.linger)
            }

            /// Sets `SO_LINGER`. With more than zero, dropping the stream can block the whole
            /// executor.
            pub fn set_linger(&self, linger: Option<std::time::Duration>) -> std::io::Result<()> {
                (self.0).option(|os| os.set_linger(linger), |it| it.set_linger(linger))
            }

            /// Makes dropping the stream discard unsent bytes and reset the connection.
            pub fn set_zero_linger(&self) -> std::io::Result<()> {
                self.set_linger(Some(std::time::Duration::ZERO))
            }
        }
    };
}

/// Adds the options of IP sockets that a simulation refuses.
macro_rules! ip_options {
    ($Socket:ident) => {
        impl $Socket {
            /// The type of service of outgoing IPv4 packets (`IP_TOS`).
            pub fn tos_v4(&self) -> std::io::Result<u32> {
                self.0.os_option("`IP_TOS`", |socket| socket.tos_v4())
            }

            /// Sets the type of service of outgoing IPv4 packets (`IP_TOS`).
            pub fn set_tos_v4(&self, tos: u32) -> std::io::Result<()> {
                self.0
                    .os_option("`IP_TOS`", |socket| socket.set_tos_v4(tos))
            }

            /// The traffic class of outgoing IPv6 packets (`IPV6_TCLASS`).
            pub fn tclass_v6(&self) -> std::io::Result<u32> {
                self.0
                    .os_option("`IPV6_TCLASS`", |socket| socket.tclass_v6())
            }

            /// Sets the traffic class of outgoing IPv6 packets (`IPV6_TCLASS`).
            pub fn set_tclass_v6(&self, class: u32) -> std::io::Result<()> {
                self.0
                    .os_option("`IPV6_TCLASS`", |socket| socket.set_tclass_v6(class))
            }

            /// The name of the interface that it is tied to (`SO_BINDTODEVICE`). Linux only.
            #[cfg(target_os = "linux")]
            pub fn device(&self) -> std::io::Result<Option<Vec<u8>>> {
                self.0
                    .os_option("`SO_BINDTODEVICE`", |socket| socket.device())
            }

            /// Ties it to the interface with this name, or to none. Linux only.
            #[cfg(target_os = "linux")]
            pub fn bind_device(&self, interface: Option<&[u8]>) -> std::io::Result<()> {
                self.0
                    .os_option("`SO_BINDTODEVICE`", |socket| socket.bind_device(interface))
            }
        }
    };
}

pub(super) use {ip_options, tcp_options, ttl_options};
