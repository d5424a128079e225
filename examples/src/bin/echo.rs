//! An echo server with one executor on each core.
//!
//! Every thread has its own listener on the same port (`SO_REUSEPORT`), and Linux spreads the
//! connections among them. The threads share nothing but the tag that stops them.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::{io, thread};

use futures_util::AsyncWriteExt;
use runq_exec::net::{TcpListener, TcpSocket, TcpStream};
use runq_exec::tag::{Tags, Wait};
use runq_exec::{block_on, select, spawn};
use runq_exec_examples::{accept_all, announce_until_stopped, arguments};

const USAGE: &str = "\
Usage: echo [--threads N] [ADDRESS]

Sends back whatever it receives over TCP, until Ctrl-C or SIGTERM.

  ADDRESS      a port, or an IP address and a port (default: 127.0.0.1:7007; port 0 picks one)
  --threads N  the number of executors, from 1 to 1024 (default: one for each core)";

#[derive(Clone, PartialEq, Eq, Hash)]
struct Stop;

fn main() -> ExitCode {
    let (threads, address) = arguments(USAGE, "--threads", parse_threads, 7007);
    let threads = threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
    match run(address, threads) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: cannot serve on {address}: {error}");
            ExitCode::FAILURE
        }
    }
}

fn parse_threads(text: &str) -> Result<usize, &'static str> {
    match text.trim().parse() {
        Ok(threads @ 1..=1024) => Ok(threads),
        _ => Err("expected a whole number from 1 to 1024"),
    }
}

fn run(mut address: SocketAddr, threads: usize) -> io::Result<()> {
    let tags = Tags::new();
    let mut workers = Vec::new();
    for _ in 0..threads {
        // A socket belongs to no executor until it is polled, so it can be made here.
        let listener = listen(address)?;
        // After port 0, the others must join the port that the first one was given.
        address = listener.local_addr()?;
        // A wait counts from its creation, so a thread that is slow to start misses nothing.
        let stop = tags.wait(Stop);
        workers.push(thread::Builder::new().spawn(|| block_on(serve(listener, stop)))?);
    }

    block_on(announce_until_stopped(address))?;
    tags.signal(&Stop);
    for (index, worker) in workers.into_iter().enumerate() {
        let connections = worker.join().expect("a worker panicked");
        println!("connections on thread {index}: {connections}");
    }
    Ok(())
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseport(true)?;
    socket.bind(address)?;
    socket.listen(1024)
}

/// Returns the number of connections. Those still open close when the executor is dropped.
async fn serve(listener: TcpListener, stop: Wait<Stop>) -> u64 {
    let mut connections = 0;
    let accepting = accept_all(listener, |stream, peer| {
        connections += 1;
        spawn(async move {
            if let Err(error) = echo(stream).await {
                eprintln!("{peer}: {error}");
            }
        });
    });
    select! {
        _ = stop => {}
        _ = accepting => {}
    }
    connections
}

async fn echo(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (reader, mut writer) = stream.split();
    futures_util::io::copy(reader, &mut writer).await?;
    writer.close().await
}
