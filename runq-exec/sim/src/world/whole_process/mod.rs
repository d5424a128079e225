//! What the simulation of a whole process asks of the world.

use std::net::IpAddr;

use runq_exec_core::seam::net as simulated;

use super::network::Outside;
use super::state::World;

impl World {
    /// Gives sockets shadows, and simulates Unix sockets. Call it before there is a host or a socket.
    pub fn simulate_whole_process(&self) {
        self.network.simulate_whole_process();
    }

    /// The address of `localhost`, of a host, or written out in `name`.
    pub fn resolve(&self, name: &str) -> Option<IpAddr> {
        let look_up = || simulated::Network::resolve(&*self.network, name).ok();
        name.parse().ok().or_else(look_up)
    }

    /// What the network has met that lies outside the simulation.
    pub fn outside(&self) -> Outside {
        self.network.outside()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
