//! hyper and axum on the executor, over real sockets and simulated ones.

#![cfg(unix)]

mod accepting;
mod requests;
mod shutdown;
mod streams;
mod support;
mod timeouts;
mod upgrades;
