//! hyper and axum on the executor, over real sockets and simulated ones.

#![cfg(unix)]

mod accepting;
mod errors;
mod pool;
mod requests;
mod shutdown;
mod slow_peers;
mod streams;
mod support;
mod timeouts;
mod upgrades;
