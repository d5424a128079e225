//! An axum router under `wrk`.

use crate::harness::{Better, Entry, Meter, OURS, Row, Section};
use crate::workloads::http::{Load, Server, has_wrk, on_runq_exec, on_tokio, under_wrk};

const CONNECTIONS: usize = 64;

pub fn section() -> Section {
    let title = "HTTP";
    if !has_wrk() {
        eprintln!("note: the `http` rows are left out, because `wrk` is not installed");
        return Section {
            title,
            rows: Vec::new(),
        };
    }
    let rate = Row {
        better: Better::Higher,
        ..row("rate", "throughput", |load| load.requests_a_second)
    };
    let p99 = row("p99", "p99 latency", |load| load.p99_micros);
    let rows = vec![rate.unit("requests/s"), p99.unit("µs")];
    Section { title, rows }
}

/// A row's operations are the seconds for which `wrk` runs.
fn row(id: &str, label: &str, figure: fn(Load) -> f64) -> Row {
    let entry = |runtime, server: Server| {
        Entry::new(runtime, move |seconds| {
            figure(under_wrk(server, CONNECTIONS, seconds))
        })
    };
    let label = format!("axum, {label}");
    Row::new(format!("http/{id}"), label, Meter::Time, 1)
        .entries([entry(OURS, on_runq_exec), entry("tokio", on_tokio)])
        .rounds(9)
}
