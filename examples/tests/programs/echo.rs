use std::io::{Read, Write};
use std::net::Shutdown;
use std::thread;

use rustix::process::Signal;

use crate::server::Server;

const ECHO: &str = env!("CARGO_BIN_EXE_echo");

#[test]
fn the_threads_share_one_port() {
    let server = Server::start(ECHO, &["--threads", "3"]);
    let clients: Vec<_> = (0..120).map(|_| server.connect()).collect();
    for (index, mut client) in clients.iter().enumerate() {
        client.write_all(&[index as u8; 64]).unwrap();
    }
    for (index, mut client) in clients.iter().enumerate() {
        let mut reply = [0; 64];
        client.read_exact(&mut reply).unwrap();
        assert_eq!(reply, [index as u8; 64]);
    }

    server.signal(Signal::TERM);
    let outcome = server.outcome();
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    let count = |line: &str| line.rsplit(' ').next().unwrap().parse().unwrap();
    let counts: Vec<usize> = outcome.stdout.lines().map(count).collect();
    assert_eq!((counts.len(), counts.iter().sum()), (3, clients.len()));
    if cfg!(target_os = "linux") {
        assert!(!counts.contains(&0), "{counts:?}");
    }
}

#[test]
fn a_long_stream_comes_back_whole_after_a_half_close() {
    let server = Server::start(ECHO, &[]);
    let client = server.connect();
    let sent: Vec<u8> = (0..1 << 20).flat_map(u64::to_le_bytes).collect();
    let mut received = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            (&client).write_all(&sent).unwrap();
            client.shutdown(Shutdown::Write).unwrap();
        });
        (&client).read_to_end(&mut received).unwrap();
    });
    assert!(received == sent, "{} bytes came back", received.len());
}

#[test]
fn ctrl_c_stops_it_as_soon_as_it_has_printed_its_address() {
    let server = Server::start(ECHO, &[]);
    server.signal(Signal::INT);
    let outcome = server.outcome();
    assert_eq!(outcome.code, Some(0));
    let cores = thread::available_parallelism().unwrap().get();
    assert_eq!(outcome.stdout.lines().count(), cores);
}
