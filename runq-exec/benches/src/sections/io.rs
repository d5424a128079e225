//! Sockets, wakes from other threads, and the executor's own costs while it watches a socket.

use super::executor::{self, BUSY_RING, RING, SPAWN, YIELD};
use crate::harness::{Entry, Meter, Row, Section};
use crate::networked::{Smol, TokioIo, WithSocket};
use crate::runtimes::{AsyncExecutor, Compio, LocalPool, Monoio, RunqExec, Tokio, Workload, entry};
use crate::workloads::echo::Echo;
use crate::workloads::foreign::round_trip;
use crate::workloads::tasks::Channel;

pub fn section() -> Section {
    let rows = vec![
        echo(1, "1 connection", 2_000),
        echo(100, "100 connections", 20_000),
        foreign(
            "io/foreign/bare",
            "no socket",
            [
                round_trip::<RunqExec>(),
                round_trip::<Tokio>(),
                round_trip::<LocalPool>(),
                round_trip::<AsyncExecutor>(),
                round_trip::<Compio<false>>(),
                round_trip::<Compio<true>>(),
                #[cfg(feature = "monoio-sync")]
                round_trip::<Monoio>(),
            ],
        ),
        foreign(
            "io/foreign/socket",
            "socket waiting",
            [
                round_trip::<WithSocket<RunqExec>>(),
                round_trip::<WithSocket<TokioIo>>(),
                round_trip::<WithSocket<Smol>>(),
                #[cfg(feature = "monoio-sync")]
                round_trip::<WithSocket<Monoio>>(),
            ],
        ),
        with_socket("yield", YIELD),
        with_socket("wake", RING),
        with_socket("wake/busy", BUSY_RING),
        with_socket("spawn", SPAWN),
        with_socket("channel", Channel { tasks: 2 }),
        with_socket("channel/busy", Channel { tasks: 100 }),
    ];
    Section { title: "I/O", rows }
}

fn echo(connections: usize, label: &str, ops: u64) -> Row {
    let echo = Echo { connections };
    let label = format!("TCP echo, CPU time, {label}");
    Row::new(format!("io/echo/{connections}"), label, Meter::Time, ops).entries([
        echo.on::<RunqExec>(),
        echo.on::<TokioIo>(),
        echo.on::<Smol>(),
        echo.on::<Monoio>(),
        echo.on_bare_mio(),
    ])
}

fn foreign(id: &str, label: &str, entries: impl IntoIterator<Item = Entry>) -> Row {
    let label = format!("cross-thread round trip, {label}");
    Row::new(id, label, Meter::Time, 2_000).entries(entries)
}

/// The executor's row `id`, with the same size, while a socket is waited on.
fn with_socket(id: &str, workload: impl Workload) -> Row {
    let mut rows = executor::section().rows.into_iter();
    let row = rows.find(|row| row.id == id).expect("no such row");
    Row {
        id: format!("io/core/{id}"),
        label: format!("{}; socket waiting", row.label),
        entries: vec![
            entry::<WithSocket<RunqExec>>(workload, Meter::Time),
            entry::<WithSocket<TokioIo>>(workload, Meter::Time),
            entry::<WithSocket<Smol>>(workload, Meter::Time),
            entry::<WithSocket<Monoio>>(workload, Meter::Time),
        ],
        ..row
    }
}
