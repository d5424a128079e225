//! One unchanged tokio program, built by `cargo runq` and by cargo.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::harness::{Better, Entry, Meter, OURS, Row, Section, rounds};
use crate::workloads::{http, redis};

/// The name that the program knows each by, and its label.
pub const WORKLOADS: [(&str, &str); 6] = [
    ("spawn", "spawn and join"),
    ("yield", "yield, 100 tasks"),
    ("mpsc", "`mpsc` message, 50 pairs"),
    ("mutex", "`Mutex` handover, 100 tasks"),
    ("axum", "axum under `wrk`"),
    ("redis", "mini-redis"),
];

/// Each build's column, and its folder.
const BUILDS: [(&str, &str); 2] = [(OURS, "runq/release"), ("tokio", "release")];

const CONNECTIONS: usize = 64;

pub fn section() -> Section {
    let title = "Unchanged tokio code";
    if !(http::has_wrk() && BUILDS.iter().all(|(_, folder)| program(folder).exists())) {
        eprintln!("note: the `tokio` rows are left out; they need `wrk`, and `run` to build them");
        let rows = Vec::new();
        return Section { title, rows };
    }
    let rows = ["current", "multi"].map(|flavor| WORKLOADS.map(|it| row(flavor, it)));
    let rows = rows.into_iter().flatten().collect();
    Section { title, rows }
}

fn program(folder: &str) -> PathBuf {
    let target = Path::new(env!("CARGO_MANIFEST_DIR")).join("tokio/target");
    target.join(folder).join("tokio-program")
}

fn row(flavor: &'static str, (workload, label): (&'static str, &str)) -> Row {
    let id = format!("tokio/{flavor}/{workload}");
    let row = Row::new(
        id,
        format!("{label}; {flavor}-thread"),
        Meter::Time,
        100_000,
    );
    let command = move |folder| {
        let mut command = Command::new(program(folder));
        command.args([flavor, workload]);
        command
    };
    let load: fn(SocketAddr, u64) -> f64 = match workload {
        "axum" => |address, seconds| http::wrk(address, CONNECTIONS, seconds).requests_a_second,
        "redis" => |address, seconds| redis::requests_a_second(address, CONNECTIONS, seconds),
        _ => {
            return row.entries(BUILDS.map(|(name, folder)| {
                Entry::new(name, move |ops| {
                    rounds::printed_by(command(folder).arg(ops.to_string()))
                })
            }));
        }
    };
    let entries = BUILDS.map(|(name, folder)| {
        Entry::new(name, move |seconds| {
            while_serving(command(folder), |address| load(address, seconds))
        })
    });
    let (better, ops) = (Better::Higher, 1);
    Row { better, ops, ..row }
        .unit("requests/s")
        .rounds(8)
        .entries(entries)
}

/// The server prints its address, and stops when its input is closed.
fn while_serving(mut server: Command, load: impl FnOnce(SocketAddr) -> f64) -> f64 {
    let server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut server = server.expect("cannot start the server");
    let mut lines = BufReader::new(server.stdout.take().expect("it is piped")).lines();
    let address = lines.next().and_then(|line| line.ok()?.parse().ok());
    let figure = address.map(load);
    let status = server.wait().expect("cannot wait for the server");
    assert!(status.success(), "the server failed: {status}");
    figure.expect("the server printed no address")
}
