//! hyper and axum on the executor, over real sockets and simulated ones.

#![cfg(unix)]

mod requests;
mod support;
