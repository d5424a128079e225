//! Other crates on runq-exec, on real sockets and real time. `docs/migrating.md` lists the results.

mod futures_family;
mod smol_family;
mod support;
mod tokio_family;
mod web;
