//! An axum application: HTTP/1 and HTTP/2 on one port, and a graceful shutdown with a limit.

use std::io;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use axum::body::Body;
use axum::http::Version;
use axum::routing::{get, post};
use axum::{Extension, Router};
use runq_exec::hyper::{PeerAddr, serve};
use runq_exec::net::TcpListener;
use runq_exec::tag::Tags;
use runq_exec::{spawn, time};
use runq_exec_examples::{announce_until_stopped, arguments};

const USAGE: &str = "\
Usage: axum [--grace SECONDS] [ADDRESS]

Serves HTTP until Ctrl-C or SIGTERM. GET / greets you, and POST /echo sends the body back.

  ADDRESS          a port, or an IP address and a port (default: 127.0.0.1:3000; port 0 picks one)
  --grace SECONDS  how long requests in flight have to finish at the end (default: 30)";

#[derive(Clone, PartialEq, Eq, Hash)]
struct Stop;

#[runq_exec::main]
async fn main() -> ExitCode {
    let (grace, address) = arguments(USAGE, "--grace", parse_seconds, 3000);
    match run(address, grace.unwrap_or(Duration::from_secs(30))).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: serving on {address}: {error}");
            ExitCode::FAILURE
        }
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok();
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, 0 or more")
}

fn app() -> Router {
    Router::new()
        .route("/", get(greet))
        .route("/echo", post(async |body: Body| body))
        // This builds the routes once, and not for each request.
        .with_state(())
}

async fn greet(Extension(PeerAddr(peer)): Extension<PeerAddr>, version: Version) -> String {
    format!("Hello, {}, over {version:?}\n", peer.ip())
}

async fn run(address: SocketAddr, grace: Duration) -> io::Result<()> {
    let listener = TcpListener::bind(address).await?;
    let address = listener.local_addr()?;
    let tags = Tags::new();
    let stop = tags.wait(Stop);
    let server = serve(listener, app()).with_graceful_shutdown(async {
        stop.await;
    });
    let server = spawn(server.into_future());

    announce_until_stopped(address).await?;
    tags.signal(&Stop);
    match time::timeout(grace, server).await {
        Ok(ended) => ended.expect("the server panicked"),
        Err(_) => Err(io::Error::other("requests were still in flight at the end")),
    }
}
