//! An axum router under `wrk`, on runq-exec and on tokio.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Command;
use std::thread;

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use futures::FutureExt;
use futures::channel::oneshot;

/// Serves the router until the channel closes.
pub type Server = fn(TcpListener, oneshot::Receiver<()>);

/// What `wrk` saw.
#[derive(Debug, PartialEq)]
pub struct Load {
    pub requests: u64,
    pub requests_a_second: f64,
    pub p99_micros: f64,
}

fn router() -> Router {
    let hello = get(async || "Hello, World!");
    Router::new().route("/", hello).with_state(())
}

pub fn on_runq_exec(listener: TcpListener, stop: oneshot::Receiver<()>) {
    let listener = runq_exec::net::TcpListener::from_std(listener).expect("cannot register");
    let server = runq_exec::hyper::serve(listener, router());
    let server = server.with_graceful_shutdown(stop.map(drop));
    runq_exec::block_on(server.into_future()).expect("the server failed");
}

pub fn on_tokio(listener: TcpListener, stop: oneshot::Receiver<()>) {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().expect("tokio did not start");
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener).expect("cannot register");
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = axum::serve(listener, router()).with_graceful_shutdown(stop.map(drop));
        server.await.expect("the server failed");
    });
}

pub fn has_wrk() -> bool {
    Command::new("wrk").arg("--version").output().is_ok()
}

/// Runs `server` on a thread of its own, and `wrk` against it.
pub fn under_wrk(server: Server, connections: usize, seconds: u64) -> Load {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("cannot listen");
    listener.set_nonblocking(true).expect("cannot set up");
    let address = listener.local_addr().expect("the listener has no address");
    let (stop, stopped) = oneshot::channel();
    let thread = thread::spawn(move || server(listener, stopped));
    let load = wrk(address, connections, seconds);
    drop(stop);
    thread.join().expect("the server panicked");
    load
}

pub fn wrk(address: SocketAddr, connections: usize, seconds: u64) -> Load {
    let output = Command::new("wrk")
        .args(["--latency", "--threads", "1"])
        .args(["--connections", &connections.to_string()])
        .args(["--duration", &seconds.to_string()])
        .arg(format!("http://{address}/"))
        .output()
        .expect("cannot run wrk");
    let report = [output.stdout, output.stderr].concat();
    let report = String::from_utf8_lossy(&report);
    parse(&report).unwrap_or_else(|| panic!("wrk saw errors, or gave no figures:\n{report}"))
}

fn parse(report: &str) -> Option<Load> {
    let field = |label| {
        let mut lines = report.lines();
        lines.find_map(|line| Some(line.trim().strip_prefix(label)?.trim()))
    };
    if field("Socket errors").or(field("Non-2xx")).is_some() {
        return None;
    }
    let p99 = field("99%")?;
    let mut units = [("us", 1.0), ("ms", 1e3), ("s", 1e6)].into_iter();
    let (number, scale) = units.find_map(|(unit, scale)| Some((p99.strip_suffix(unit)?, scale)))?;
    let (requests, _) = report
        .lines()
        .find_map(|it| it.split_once(" requests in "))?;
    Some(Load {
        requests: requests.trim().parse().ok()?,
        requests_a_second: field("Requests/sec:")?.parse().ok()?,
        p99_micros: number.parse::<f64>().ok()? * scale,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_counts_only_without_errors() {
        let report = "     90%  812.00us\n     99%    1.50ms\n  \
                      2469 requests in 2.00s, 1.00MB read\nRequests/sec:  1234.50\n";
        let load = Load {
            requests: 2469,
            requests_a_second: 1234.5,
            p99_micros: 1500.0,
        };
        assert_eq!(parse(report), Some(load));
        let failed = format!("{report}  Non-2xx or 3xx responses: 3\n");
        assert_eq!(parse(&failed), None);
    }
}
