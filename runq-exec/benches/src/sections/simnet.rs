//! How fast the simulated network carries messages, beside turmoil.

use std::time::Duration;

use crate::harness::{Better, Entry, Meter, OURS, Row, Section};
use crate::workloads::simnet::{on_runq_exec, on_turmoil};

pub fn section() -> Section {
    let row = |id, label, latency| {
        let mut row = Row::new(id, label, Meter::Time, 20_000)
            .unit("round trips/s")
            .entries([
                Entry::new(OURS, move |trips| on_runq_exec(latency, trips)),
                Entry::new("turmoil", move |trips| on_turmoil(latency, trips)),
            ]);
        row.better = Better::Higher;
        row
    };
    Section {
        title: "Simulated network",
        rows: vec![
            row(
                "simnet/1ms",
                "TCP ping-pong, 1 ms each way",
                Duration::from_millis(1),
            ),
            row("simnet/0ms", "TCP ping-pong, no latency", Duration::ZERO),
        ],
    }
}
