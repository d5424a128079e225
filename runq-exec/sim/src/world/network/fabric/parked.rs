//! Sockets that have been handed to std. Each stays open for as long as its shadow does.

use std::fs;
use std::path::PathBuf;

use runq_exec_core::seam::net::{Inode, Protocol};

use super::{Fabric, Socket, SocketId};

#[derive(Default)]
pub(super) struct Parked {
    sockets: Vec<(Inode, SocketId)>,
    /// Whether a shadow has been closed without being given back.
    has_lost_one: bool,
}

impl Fabric {
    pub fn park(&mut self, id: SocketId, shadow: Inode) {
        self.parked.sockets.push((shadow, id));
    }

    pub fn unpark(&mut self, shadow: Inode) -> Option<(SocketId, Protocol)> {
        let index = self.parked.sockets.iter().position(|it| it.0 == shadow)?;
        let (_, id) = self.parked.sockets.remove(index);
        Some((id, self.socket(id).protocol))
    }

    pub fn close_unless_parked(&mut self, id: SocketId) -> Option<Socket> {
        let is_parked = self.parked.sockets.iter().any(|it| it.1 == id);
        (!is_parked).then(|| self.close(id))
    }

    /// Whether a socket has gone to std and not come back.
    pub fn has_stray_socket(&self) -> bool {
        self.parked.has_lost_one || !self.parked.sockets.is_empty()
    }

    /// Closes the sockets whose shadows have been closed, and hands them back.
    pub fn close_abandoned(&mut self) -> Vec<Socket> {
        let is_needed = !self.parked.sockets.is_empty();
        let Some(open) = is_needed.then(open_files).flatten() else {
            return Vec::new();
        };
        let is_closed = |it: &mut (Inode, _)| !open.contains(&format!("socket:[{}]", it.0).into());
        let closed: Vec<_> = self.parked.sockets.extract_if(.., is_closed).collect();
        self.parked.has_lost_one |= !closed.is_empty();
        closed.into_iter().map(|(_, id)| self.close(id)).collect()
    }
}

/// What each of the process's descriptors leads to. A shadow may have been duplicated, so its own
/// number would not tell.
fn open_files() -> Option<Vec<PathBuf>> {
    let entries = fs::read_dir("/proc/self/fd").ok()?.flatten();
    Some(
        entries
            .flat_map(|entry| fs::read_link(entry.path()))
            .collect(),
    )
}
