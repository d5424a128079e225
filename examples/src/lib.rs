//! What the example servers share: arguments, the accept loop and the signals that stop it. Also
//! the [`kv`] service, which both a program and a simulation run.

pub mod kv;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::process;
use std::time::Duration;

use pico_args::Arguments;
use runq_exec::net::{TcpListener, TcpStream};
use runq_exec::{select, signal, time};

/// Reads `[OPTION VALUE] [ADDRESS]`. It exits after `--help`, and on a mistake.
pub fn arguments<T>(
    usage: &str,
    option: &'static str,
    parse: fn(&str) -> Result<T, &'static str>,
    default_port: u16,
) -> (Option<T>, SocketAddr) {
    let mut arguments = Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        println!("{usage}");
        process::exit(0);
    }
    let read = || {
        let value = arguments.opt_value_from_fn(option, parse);
        let value = value.map_err(|error| format!("{option}: {error}"))?;
        let rest = arguments.finish();
        let rest: Vec<_> = rest.iter().map(|word| word.to_string_lossy()).collect();
        if let Some(word) = rest.iter().find(|word| word.starts_with('-')) {
            return Err(format!("the option {word:?} is unknown or repeated"));
        }
        match rest.as_slice() {
            [] => Ok((value, (Ipv4Addr::LOCALHOST, default_port).into())),
            [word] => Ok((value, address(word.trim())?)),
            _ => Err("expected at most one address".to_owned()),
        }
    };
    read().unwrap_or_else(|mistake| {
        eprintln!("error: {mistake}\n\n{usage}");
        process::exit(2)
    })
}

/// Reads a port on loopback, or an IP address and a port.
pub fn address(word: &str) -> Result<SocketAddr, String> {
    let port = word.parse().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    port.or_else(|_| word.parse())
        .map_err(|_| format!("{word:?} is not a port, or an IP address and a port"))
}

/// Prints `address`, and then waits for Ctrl-C or SIGTERM.
pub async fn announce_until_stopped(address: SocketAddr) -> io::Result<()> {
    // These listen from now, so whoever has read the address can stop the server cleanly.
    let (ctrl_c, terminate) = (signal::ctrl_c(), signal::terminate());
    println!("listening on {address}");
    select! {
        stopped = ctrl_c => stopped,
        stopped = terminate => stopped,
    }
}

/// Hands each connection to `serve`. It never ends: drop it to stop accepting.
pub async fn accept_all(listener: TcpListener, mut serve: impl FnMut(TcpStream, SocketAddr)) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => serve(stream, peer),
            Err(error) => {
                eprintln!("cannot accept a connection: {error}");
                // With no descriptor to spare, an immediate retry would only spin.
                time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
