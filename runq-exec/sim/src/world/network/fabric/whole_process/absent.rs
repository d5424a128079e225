//! Stands in for what the fabric keeps of a whole process, in a build that simulates none.

use std::fmt::Display;

use super::{Fabric, Socket, SocketId};

impl Fabric {
    pub fn note_unreached(&mut self, _target: &dyn Display, _port: Option<u16>) {}

    pub fn note_bound(&mut self, _port: u16) {}

    pub fn is_parked(&self, _: SocketId) -> bool {
        false
    }

    pub fn close_abandoned(&mut self) -> Vec<Socket> {
        Vec::new()
    }
}
