//! Sockets that have been handed to std. Each stays open for as long as its placeholder descriptor.

use std::fs;
use std::path::{Path, PathBuf};

use runq_exec_core::seam::net::Protocol;

use crate::world::network::fabric::{Fabric, Socket, SocketId};

impl Fabric {
    pub fn park(&mut self, id: SocketId, placeholder: PathBuf) {
        self.process.parked.push((placeholder, id));
    }

    pub fn unpark(&mut self, placeholder: &Path) -> Option<(SocketId, Protocol)> {
        let parked = &mut self.process.parked;
        let (_, id) = parked.remove(parked.iter().position(|it| it.0 == placeholder)?);
        Some((id, self.socket(id).protocol))
    }

    pub fn is_parked(&self, id: SocketId) -> bool {
        self.process.parked.iter().any(|it| it.1 == id)
    }

    /// Whether a socket has gone to std and not come back.
    pub fn has_stray_socket(&self) -> bool {
        self.process.has_lost_socket || !self.process.parked.is_empty()
    }

    /// Closes the sockets whose placeholders have been closed, and hands them back.
    pub fn close_abandoned(&mut self) -> Vec<Socket> {
        let parked = &mut self.process.parked;
        let Some(open) = (!parked.is_empty()).then(open_files).flatten() else {
            return Vec::new();
        };
        let closed: Vec<_> = parked.extract_if(.., |it| !open.contains(&it.0)).collect();
        self.process.has_lost_socket |= !closed.is_empty();
        closed.into_iter().map(|(_, id)| self.close(id)).collect()
    }
}

/// What each of the process's descriptors leads to. A placeholder may have been duplicated, so its
/// own number would not tell.
fn open_files() -> Option<Vec<PathBuf>> {
    let entries = fs::read_dir("/proc/self/fd").ok()?.flatten();
    Some(entries.flat_map(|it| fs::read_link(it.path())).collect())
}
