//! Runs each example as a user would.

#[cfg(unix)]
mod axum;
#[cfg(unix)]
mod chat;
#[cfg(unix)]
mod echo;
mod game;
mod interleaving;
#[cfg(unix)]
mod server;
#[cfg(unix)]
mod tenants;

use runq_exec_tests::{Outcome, run};
