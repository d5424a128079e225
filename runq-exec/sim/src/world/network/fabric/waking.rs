//! Who waits on a socket, and who is woken.

use std::mem::take;
use std::task::Waker;

use runq_exec_core::seam::net::{Direction, Waiter};

use super::{Fabric, Notice, SocketId};

/// The readers that one event wakes. With one, the search could not vary which of them wins. With
/// all, a datagram would cost a poll of each. Tokens count polls, so they depend on this number.
const BATCH: usize = 16;

impl Fabric {
    /// Hands back the waker that it replaces, to be dropped outside the lock.
    pub fn watch(
        &mut self,
        id: SocketId,
        direction: Direction,
        waiter: Waiter,
        waker: Option<Waker>,
    ) -> Option<Waker> {
        // An observer may want another kind of readiness than the socket has.
        if waker.is_some() && !matches!(waiter, Waiter::Observer(_)) && self.is_ready(id, direction)
        {
            self.woken.extend(waker);
            return None;
        }
        self.socket(id).waiters[direction as usize].replace(waiter, waker)
    }

    pub fn wake(&mut self, id: SocketId, direction: Direction) {
        self.notify(|| Notice::Event(id, direction));
        match direction {
            Direction::Read => self.wake_readers(id, BATCH),
            // Each may be waiting for room at another receiver.
            Direction::Write => {
                self.sockets[id.key].waiters[direction as usize].take_all(&mut self.woken);
            }
        }
    }

    pub fn wake_both(&mut self, id: SocketId) {
        self.wake(id, Direction::Read);
        self.wake(id, Direction::Write);
    }

    /// Wakes more readers of the sockets that those woken so far have left ready. An idle run wakes
    /// them all, since the earlier ones may be paused, or may never poll their calls again.
    pub fn wake_more_readers(&mut self, is_idle: bool) {
        for id in take(&mut self.crowded) {
            if self.find(id).is_some() && self.is_ready(id, Direction::Read) {
                self.wake_readers(id, if is_idle { usize::MAX } else { BATCH });
            }
        }
    }

    fn wake_readers(&mut self, id: SocketId, most: usize) {
        let readers = &mut self.sockets[id.key].waiters[Direction::Read as usize];
        readers.take(most, &mut self.woken);
        if readers.has_calls() {
            self.crowded.insert(id);
        }
    }
}
