//! One thread's queues and slots, as plain data, and every change to them.
//!
//! Nothing here runs a user's code. Whatever might (a strip, a task, a waker) is handed back to
//! the caller, or left in `deferred_wakers`, to be dealt with once the forest is no longer borrowed.
//!
//! `data` declares `Forest`, out of `slots`, `queues`, `node`, `ranked`, `joiners`, `turn`, `wait`
//! and `key_map`. Its methods are in `members`, `continuation`, `tree`, `cursor`, `order` and
//! `kill`.

mod continuation;
mod cursor;
mod data;
mod joiners;
mod key_map;
mod kill;
mod members;
mod node;
mod order;
mod queues;
mod ranked;
mod slots;
mod tree;
mod turn;
mod wait;

pub(super) use continuation::Continuation;
pub(super) use data::{BareStrip, Forest};
pub(super) use node::{End, Node, Place};
pub(crate) use node::{Policy, QueueExecutor};
pub(super) use order::Reach;
pub(super) use slots::{Marks, ReadyList, Slot, State};
pub(super) use tree::{MAX_DEPTH, Refusal};
pub use turn::Turn;
pub(super) use turn::{Charge, nanos};
pub use wait::WaitNote;
pub(super) use wait::Waits;
