//! One unchanged tokio program, built by `cargo runq` and by cargo.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::harness::{Better, Entry, Meter, OURS, Row, Sample, Section, rounds};
use crate::workloads::spinners::beside_spinners;
use crate::workloads::{http, redis};

/// The last part of a row's id, its label and its kind.
type Workload = (&'static str, &'static str, Kind);

#[derive(Clone, Copy)]
enum Kind {
    /// With the operations that take tokio a tenth of a second or so. The kernel counts a running
    /// thread's processor time in ticks, so a much shorter sample would miss some.
    Timed(u64),
    Axum,
    AxumP99,
    Redis,
    Blocked,
    Idle,
}

#[rustfmt::skip]
const WORKLOADS: [Workload; 18] = [
    ("spawn", "spawn and join", Kind::Timed(300_000)),
    ("yield", "yield, 100 tasks", Kind::Timed(2_000_000)),
    ("request", "request and reply, 1 pair", Kind::Timed(300_000)),
    ("requests", "request and reply, 40 pairs", Kind::Timed(500_000)),
    ("mpsc", "`mpsc` message, 50 pairs", Kind::Timed(1_000_000)),
    ("mutex", "`Mutex` handover, 100 tasks", Kind::Timed(500_000)),
    ("await", "spawn and await in a loop", Kind::Timed(300_000)),
    ("outside", "spawn from outside the runtime", Kind::Timed(200_000)),
    ("heavy", "every second task heavy", Kind::Timed(8_000)),
    ("split", "a reader and a writer for each connection", Kind::Timed(10_000)),
    ("block-on", "`block_on` round trip", Kind::Timed(5_000)),
    ("axum", "axum under `wrk`", Kind::Axum),
    ("axum/p99", "axum under `wrk`, p99 latency", Kind::AxumP99),
    ("redis", "mini-redis", Kind::Redis),
    ("blocked/tasks", "p99 delay of tasks, beside one that blocks", Kind::Blocked),
    ("blocked/timers", "p99 delay of timers, beside a task that blocks", Kind::Blocked),
    ("blocked/connections", "p99 delay of connections, beside a task that blocks", Kind::Blocked),
    ("idle", "processor time when idle", Kind::Idle),
];

/// The workloads that the current-thread runtime has too.
const CURRENT: [&str; 6] = ["spawn", "yield", "mpsc", "mutex", "axum", "redis"];

/// Each build's column, and its folder.
const BUILDS: [(&str, &str); 2] = [(OURS, "runq/release"), ("tokio", "release")];

const CONNECTIONS: usize = 64;

/// Which runtime is measured, and whether other programs want its cores.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Current,
    Multi,
    Busy,
}

pub fn sections() -> [Section; 3] {
    let can_run = http::has_wrk() && BUILDS.iter().all(|(_, folder)| program(folder).exists());
    if !can_run {
        eprintln!("note: the `tokio` rows are left out; they need `wrk`, and `run` to build them");
    }
    let section = |title, setting| {
        let has = |(id, ..): &Workload| setting != Setting::Current || CURRENT.contains(id);
        let workloads = WORKLOADS.into_iter().filter(|it| can_run && has(it));
        let rows = workloads.map(|it| row(setting, it)).collect();
        Section { title, rows }
    };
    [
        section("Unchanged tokio code, current-thread", Setting::Current),
        section("Unchanged tokio code, multi-thread", Setting::Multi),
        section(
            "Unchanged tokio code, multi-thread on busy cores",
            Setting::Busy,
        ),
    ]
}

fn program(folder: &str) -> PathBuf {
    let target = Path::new(env!("CARGO_MANIFEST_DIR")).join("tokio/target");
    target.join(folder).join("tokio-program")
}

fn row(setting: Setting, (id, label, kind): Workload) -> Row {
    // The operations of a `Blocked` row are blocks, and those of a server or `Idle` are seconds.
    let (unit, better, ops, rounds) = match kind {
        Kind::Timed(ops) => ("ns", Better::Lower, ops, 15),
        Kind::Axum | Kind::Redis => ("requests/s", Better::Higher, 1, 8),
        Kind::AxumP99 => ("µs", Better::Lower, 1, 8),
        Kind::Blocked => ("µs", Better::Lower, 4, 5),
        Kind::Idle => ("µs/s", Better::Lower, 1, 5),
    };
    let (group, flavor, rounds) = match setting {
        Setting::Current => ("current", "current", rounds),
        Setting::Multi => ("multi", "multi", rounds),
        // Samples take longer there, so there are fewer.
        Setting::Busy => ("busy", "multi", (rounds * 3 / 5).max(5)),
    };
    let entries = BUILDS.map(|(name, folder)| {
        Entry::new(name, move |ops| {
            let take = || sample(Command::new(program(folder)).arg(flavor), id, kind, ops);
            match setting {
                Setting::Busy => beside_spinners(take),
                Setting::Current | Setting::Multi => take(),
            }
        })
    });
    let row = Row::new(format!("tokio/{group}/{id}"), label, Meter::Time, ops);
    let row = Row { better, ..row };
    row.unit(unit).rounds(rounds).entries(entries)
}

fn sample(program: &mut Command, id: &str, kind: Kind, ops: u64) -> Sample {
    let wrk = |address| http::wrk(address, CONNECTIONS, ops);
    match kind {
        Kind::Axum => while_serving(program.arg("axum"), |address| {
            let load = wrk(address);
            (load.requests_a_second, load.requests)
        }),
        Kind::AxumP99 => while_serving(program.arg("axum"), |address| {
            let load = wrk(address);
            (load.p99_micros, load.requests)
        }),
        Kind::Redis => while_serving(program.arg("redis"), |address| {
            redis::load(address, CONNECTIONS, ops)
        }),
        Kind::Timed(_) | Kind::Blocked | Kind::Idle => {
            rounds::printed_by(program.args([id, &ops.to_string()]))
        }
    }
}

/// The server prints its address. When its input is closed, it prints its processor time and stops.
/// `load` gives the figure and the number of requests.
fn while_serving(server: &mut Command, load: impl FnOnce(SocketAddr) -> (f64, u64)) -> Sample {
    let server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut server = server.expect("cannot start the server");
    let lines = BufReader::new(server.stdout.take().expect("it is piped")).lines();
    let mut lines = lines.map_while(Result::ok);
    let load = lines.next().and_then(|line| line.parse().ok()).map(load);
    let status = server.wait().expect("cannot wait for the server");
    assert!(status.success(), "the server failed: {status}");
    let (figure, requests) = load.expect("the server printed no address");
    let cpu = lines.next().and_then(|line| line.parse::<f64>().ok());
    let cpu = Some(cpu.expect("the server printed no processor time") / requests as f64);
    Sample { figure, cpu }
}
