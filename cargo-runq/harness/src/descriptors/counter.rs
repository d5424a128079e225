//! eventfd(2).

use std::cell::Cell;

use super::error::{Result, fail, require};
use super::file::{Events, File, IN, Kind, Message, OUT, Outgoing, State, only_if};

const LARGEST: u64 = u64::MAX - 1;

pub struct Counter {
    state: State,
    value: Cell<u64>,
    is_semaphore: bool,
}

impl Counter {
    pub fn new(value: u64, is_semaphore: bool) -> Self {
        Self {
            state: State::default(),
            value: value.into(),
            is_semaphore,
        }
    }
}

impl File for Counter {
    fn kind(&self) -> Kind {
        Kind::Counter
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn readiness(&self) -> Events {
        only_if(self.value.get() > 0, IN) | only_if(self.value.get() < LARGEST, OUT)
    }

    fn receive(&self, room: usize, _: bool) -> Result<Message<Vec<u8>>> {
        require(room >= 8, libc::EINVAL)?;
        let value = self.value.get();
        require(value > 0, libc::EAGAIN)?;
        let taken = if self.is_semaphore { 1 } else { value };
        self.value.set(value - taken);
        self.state.notify(OUT);
        Ok(taken.to_ne_bytes().to_vec().into())
    }

    fn send(&self, message: &mut Outgoing<'_>) -> Result<usize> {
        let added = message.copy(0, 9).try_into().map(u64::from_ne_bytes);
        let Ok(added @ ..=LARGEST) = added else {
            return fail(libc::EINVAL);
        };
        require(added <= LARGEST - self.value.get(), libc::EAGAIN)?;
        self.value.update(|value| value + added);
        self.state.notify(IN);
        Ok(8)
    }
}
