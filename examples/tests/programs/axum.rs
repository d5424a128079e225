use std::io::{Read, Write, read_to_string};
use std::net::TcpStream;
use std::process::Command;

use rustix::process::Signal;

use crate::server::Server;

const AXUM: &str = env!("CARGO_BIN_EXE_axum");

fn curl(server: &Server, path: &str, options: &[&str]) -> String {
    let address = server.connect().peer_addr().unwrap();
    let output = Command::new("curl")
        .args(["--disable", "--silent", "--show-error", "--fail"])
        .args(["--noproxy", "*", "--max-time", "60"])
        .args(options)
        .arg(format!("http://{address}{path}"))
        .output()
        .expect("this test needs curl");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn curl_is_answered_in_both_versions() {
    let server = Server::start(AXUM, &[]);
    for (flag, version) in [("--http1.1", "1.1"), ("--http2-prior-knowledge", "2.0")] {
        let greeting = format!("Hello, 127.0.0.1, over HTTP/{version}\n");
        assert_eq!(curl(&server, "/", &[flag]), greeting);
        let body = "word ".repeat(10_000);
        assert!(curl(&server, "/echo", &[flag, "--data-binary", &body]) == body);
    }
    server.signal(Signal::TERM);
    assert_eq!(server.outcome().code, Some(0));
}

/// Sends half a body, and reads until it comes back.
fn request_in_flight(server: &Server) -> TcpStream {
    let mut stream = server.connect();
    stream
        .write_all(b"POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\n<")
        .unwrap();
    let mut byte = [0];
    while &byte != b"<" {
        stream.read_exact(&mut byte).unwrap();
    }
    stream
}

#[test]
fn a_request_in_flight_outlasts_the_signal() {
    let server = Server::start(AXUM, &[]);
    let (silent, mut busy) = (server.connect(), request_in_flight(&server));
    server.signal(Signal::INT);
    assert_eq!(read_to_string(silent).unwrap(), "");
    busy.write_all(b">").unwrap();
    assert_eq!(read_to_string(busy).unwrap(), ">");
    assert_eq!(server.outcome().code, Some(0));
}

#[test]
fn the_wait_for_requests_has_a_limit() {
    let server = Server::start(AXUM, &["--grace", "0"]);
    let _stuck = request_in_flight(&server);
    server.signal(Signal::TERM);
    let outcome = server.outcome();
    assert_eq!(outcome.code, Some(1));
    assert!(outcome.stderr.contains("still in flight"));
}
