//! A chat server. Try it with `nc 127.0.0.1 7000` in two terminals.
//!
//! Each connection is a task. The tasks share a [`Room`] through an `Rc`, with no lock and no
//! channel: they read its state, and wait on its tags for that to change.

mod client;
mod room;

use std::io;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::net::TcpListener;
use runq_exec::{select, spawn, time};
use runq_exec_examples::{accept_all, announce_until_stopped, arguments};

use room::Room;

const USAGE: &str = "\
Usage: chat [--idle SECONDS] [ADDRESS]

Relays lines of text among TCP clients, until Ctrl-C or SIGTERM. A client's first line is its name.

  ADDRESS         a port, or an IP address and a port (default: 127.0.0.1:7000; port 0 picks one)
  --idle SECONDS  disconnects a client that sends no line for so long (default: 300)";

/// How long clients have to take their last lines at shutdown.
const GRACE: Duration = Duration::from_secs(3);

#[runq_exec::main]
async fn main() -> ExitCode {
    let (idle, address) = arguments(USAGE, "--idle", parse_seconds, 7000);
    match run(address, idle.unwrap_or(Duration::from_secs(300))).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: cannot serve on {address}: {error}");
            ExitCode::FAILURE
        }
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    match text.trim().parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(duration)) if !duration.is_zero() => Ok(duration),
        _ => Err("expected a number of seconds above 0 and below 2^64"),
    }
}

async fn run(address: SocketAddr, idle: Duration) -> io::Result<()> {
    let listener = TcpListener::bind(address).await?;
    let address = listener.local_addr()?;
    let room = Rc::new(Room::default());
    let accepting = accept_all(listener, |stream, peer| {
        let seat = room.seat();
        spawn(async move {
            if let Err(error) = client::serve(stream, seat, idle).await {
                eprintln!("{peer}: {error}");
            }
        });
    });
    select! {
        stopped = announce_until_stopped(address) => stopped?,
        _ = accepting => {}
    }

    room.close();
    if time::timeout(GRACE, room.emptied()).await.is_err() {
        eprintln!("clients cut off with lines unsent: {}", room.seats());
    }
    Ok(())
}
