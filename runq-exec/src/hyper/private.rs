//! All that this folder needs of the executor's private items.
//!
//! hyper depends on tokio, so `cargo runq` builds the rest of the folder as a crate of its own,
//! which can reach only what is public and what is here.

use std::task::Context;

use crate::choice;
use crate::executor::spawn_current;
use crate::reactor;
use crate::runq::{Unspawned, budget};

#[track_caller]
pub fn spawn_detached(future: impl Future + 'static) {
    spawn_current(&mut Unspawned::Here(future));
}

pub fn refresh_reactor() {
    reactor::refresh();
}

pub fn replays_format_one() -> bool {
    choice::is_format_one()
}

pub fn is_budget_spent() -> bool {
    budget::is_spent()
}

pub fn yield_to_back(cx: &mut Context<'_>) {
    budget::yield_to_back(cx);
}
