//! Starts a server on a free loopback port, and stops it with a signal.

use std::io::{BufRead, BufReader, read_to_string};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use runq_exec_tests::with_deadline;
use rustix::process::{Pid, Signal, kill_process};

use crate::{Outcome, run};

pub struct Server {
    process: Process,
    stdout: BufReader<ChildStdout>,
    address: SocketAddr,
}

/// Does not outlive a test that fails.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Server {
    pub fn start(program: &str, options: &[&str]) -> Self {
        let mut command = Command::new(program);
        command.args(options).arg("0");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = Process(command.spawn().unwrap());
        let mut stdout = BufReader::new(process.0.stdout.take().unwrap());
        let (line, stdout) = with_deadline(move || {
            let mut line = String::new();
            stdout.read_line(&mut line).unwrap();
            (line, stdout)
        });
        let address = line.trim().strip_prefix("listening on ").expect(&line);
        let address: SocketAddr = address.parse().unwrap();
        assert_eq!(address.ip().to_string(), "127.0.0.1");
        Server {
            process,
            stdout,
            address,
        }
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        let deadline = Some(Duration::from_secs(60));
        stream.set_read_timeout(deadline).unwrap();
        stream.set_write_timeout(deadline).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }

    /// Waits for the server to end.
    pub fn outcome(mut self) -> Outcome {
        let (stdout, stderr) = (self.stdout, self.process.0.stderr.take().unwrap());
        let (stdout, stderr) = with_deadline(|| (read_to_string(stdout), read_to_string(stderr)));
        Outcome {
            code: self.process.0.wait().unwrap().code(),
            stdout: stdout.unwrap(),
            stderr: stderr.unwrap(),
        }
    }
}

const CHAT: &str = env!("CARGO_BIN_EXE_chat");
const ECHO: &str = env!("CARGO_BIN_EXE_echo");

#[test]
fn a_bad_argument_is_named() {
    for (program, arguments, cause) in [
        (CHAT, "nowhere", "\"nowhere\" is not a port"),
        (ECHO, "65536", "\"65536\" is not a port"),
        (ECHO, "0 0", "at most one address"),
        (CHAT, "--loud 0", "\"--loud\" is unknown"),
        (CHAT, "0 --idle", "--idle: "),
        (CHAT, "--idle 0 0", "seconds above 0"),
        (CHAT, "--idle NaN 0", "seconds above 0"),
        (ECHO, "--threads 0 0", "from 1 to 1024"),
    ] {
        let arguments: Vec<_> = arguments.split(' ').map(Path::new).collect();
        let outcome = run(program, &arguments);
        assert_eq!(outcome.code, Some(2), "{arguments:?}");
        let message = outcome.stderr.lines().next().unwrap();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_address_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    for program in [CHAT, ECHO] {
        let outcome = run(program, &[Path::new(&address)]);
        assert_eq!(outcome.code, Some(1));
        let is_named = outcome.stderr.contains(&address) && outcome.stderr.contains("in use");
        assert!(is_named, "{}", outcome.stderr);
    }
}
