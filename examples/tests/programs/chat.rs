use std::io::{BufRead, BufReader, Write, read_to_string};
use std::net::{Shutdown, TcpStream};

use rustix::process::Signal;

use crate::server::Server;

const CHAT: &str = env!("CARGO_BIN_EXE_chat");

/// With [`flood_line`], far more than the backlog and the kernel's buffers hold.
const FLOOD: usize = 16_000;

struct Client(BufReader<TcpStream>);

impl Client {
    fn connect(server: &Server) -> Self {
        let mut client = Client(BufReader::new(server.connect()));
        assert_eq!(client.line(), "* what is your name?");
        client
    }

    fn join(server: &Server, name: &str) -> Self {
        let mut client = Client::connect(server);
        client.send(format!("{name}\n"));
        assert_eq!(client.line(), format!("* <{name}> joined"));
        client
    }

    fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.strip_suffix('\n').expect("it hung up").to_owned()
    }

    fn rest(self) -> String {
        read_to_string(self.0).unwrap()
    }
}

/// Ann and Bob, who have heard all there is.
fn pair(server: &Server) -> (Client, Client) {
    let mut ann = Client::join(server, "ann");
    let bob = Client::join(server, "bob");
    assert_eq!(ann.line(), "* <bob> joined");
    (ann, bob)
}

fn flood_line(number: usize) -> String {
    format!("{number:01000}")
}

/// Ann hears each of her lines, whatever the others do.
fn flood(ann: &mut Client) {
    for number in 0..FLOOD {
        ann.send(flood_line(number) + "\n");
        assert_eq!(ann.line(), format!("<ann> {}", flood_line(number)));
    }
}

#[test]
fn everyone_hears_lines_and_departures() {
    let server = Server::start(CHAT, &[]);
    let (mut ann, mut bob) = pair(&server);
    bob.send("hello\nno line ending");
    bob.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(
        bob.rest(),
        "<bob> hello\n<bob> no line ending\n* goodbye: end of input\n"
    );
    assert_eq!(ann.line(), "<bob> hello");
    assert_eq!(ann.line(), "<bob> no line ending");
    assert_eq!(ann.line(), "* <bob> left");
}

#[test]
fn half_a_line_survives_a_line_from_someone_else() {
    let server = Server::start(CHAT, &[]);
    let (mut ann, mut bob) = pair(&server);
    bob.send("first\nsec");
    assert_eq!(bob.line(), "<bob> first");
    ann.send("meanwhile\n");
    assert_eq!(bob.line(), "<ann> meanwhile");
    bob.send("ond\n");
    assert_eq!(bob.line(), "<bob> second");
}

#[test]
fn crlf_and_a_bom_are_accepted_and_control_characters_are_not_relayed() {
    let server = Server::start(CHAT, &[]);
    let mut ann = Client::connect(&server);
    ann.send("\u{feff} ann \r\n\r\nhé\r\n");
    ann.send(b"a\rb\x1b[2J\xff\n");
    assert_eq!(ann.line(), "* <ann> joined");
    assert_eq!(ann.line(), "<ann> hé");
    assert_eq!(ann.line(), "<ann> a\u{fffd}b\u{fffd}[2J\u{fffd}");
}

#[test]
fn a_line_past_the_limit_is_refused_without_waiting_for_its_end() {
    let server = Server::start(CHAT, &[]);
    let longest = "x".repeat(1024);
    for excess in ["x\n", &"x".repeat(100_000)] {
        let mut ann = Client::join(&server, "ann");
        ann.send(format!("{longest}\r\n{longest}{excess}"));
        assert_eq!(ann.line(), format!("<ann> {longest}"));
        assert_eq!(ann.rest(), "* goodbye: a line is over 1024 bytes\n");
    }
}

#[test]
fn a_silent_client_is_told_why_it_is_disconnected() {
    let server = Server::start(CHAT, &["--idle", "0.05"]);
    let client = Client::connect(&server);
    assert_eq!(client.rest(), "* goodbye: idle for 50ms\n");
}

#[test]
fn a_slow_reader_holds_nobody_up_and_is_told_exactly_what_it_missed() {
    let server = Server::start(CHAT, &[]);
    let (mut ann, mut bob) = pair(&server);
    flood(&mut ann);
    let (mut next, mut gaps) = (0, 0);
    while next < FLOOD {
        let line = bob.line();
        if let Some(missed) = line.strip_prefix("* too slow; lines missed: ") {
            next += missed.parse::<usize>().unwrap();
            gaps += 1;
        } else {
            assert_eq!(line, format!("<ann> {}", flood_line(next)));
            next += 1;
        }
    }
    assert!(gaps > 0);
}

#[test]
fn either_signal_delivers_what_was_said_and_then_a_farewell() {
    const FAREWELL: &str = "* goodbye: the server is shutting down\n";
    for signal in [Signal::INT, Signal::TERM] {
        let server = Server::start(CHAT, &[]);
        let (mut ann, bob) = pair(&server);
        let nameless = Client::connect(&server);
        ann.send("last words\n");
        assert_eq!(ann.line(), "<ann> last words");

        server.signal(signal);
        assert_eq!(ann.rest(), FAREWELL);
        assert_eq!(bob.rest(), format!("<ann> last words\n{FAREWELL}"));
        assert_eq!(nameless.rest(), FAREWELL);
        let outcome = server.outcome();
        assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    }
}

#[test]
fn a_client_that_never_reads_does_not_prevent_shutdown() {
    let server = Server::start(CHAT, &[]);
    let (mut ann, _bob) = pair(&server);
    flood(&mut ann);
    server.signal(Signal::TERM);
    assert_eq!(ann.rest(), "* goodbye: the server is shutting down\n");
    let outcome = server.outcome();
    assert_eq!(outcome.code, Some(0));
    assert_eq!(outcome.stderr, "clients cut off with lines unsent: 1\n");
}
