//! The `kv` program, on loopback and real files.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use hyper::Method;
use runq_exec::block_on;
use runq_exec::time::{Duration, timeout};
use runq_exec_examples::kv::request;
use runq_exec_tests::with_deadline;

const KV: &str = env!("CARGO_BIN_EXE_kv");

/// Dropping it is `kill -9`.
struct Process {
    child: Child,
    address: String,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Process {
    /// It listens on a free port, and waits to be told its peers.
    fn start(data: &Path) -> Self {
        let mut command = Command::new(KV);
        command
            .args(["--listen", "0", "--peers", "-", "--data"])
            .arg(data);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let (child, address) = (command.spawn().unwrap(), String::new());
        let mut process = Self { child, address };
        let stdout = BufReader::new(process.child.stdout.take().unwrap());
        let line = with_deadline(|| stdout.lines().next()).unwrap().unwrap();
        process.address = line.strip_prefix("listening on ").unwrap().to_owned();
        process
    }

    fn call(&self, method: Method, value: &'static str) -> (u16, String) {
        let response = request(&self.address, method, "/kv/fruit", value);
        let response = block_on(async { timeout(Duration::from_secs(60), response).await });
        let (status, body) = response.unwrap().unwrap();
        (status.as_u16(), String::from_utf8(body.into()).unwrap())
    }
}

fn start_cluster(data: &Path) -> [Process; 3] {
    let mut nodes = ["a", "b", "c"].map(|name| Process::start(&data.join(name)));
    for own in 0..3 {
        let [one, other] = [1, 2].map(|step| nodes[(own + step) % 3].address.clone());
        writeln!(nodes[own].child.stdin.take().unwrap(), "{one}, {other}").unwrap();
    }
    nodes
}

#[test]
fn a_write_outlives_the_processes_that_took_it() {
    let data = tempfile::tempdir().unwrap();
    let [a, b, c] = start_cluster(data.path());
    assert_eq!(a.call(Method::PUT, "pear").0, 204);
    drop(a);
    assert_eq!(b.call(Method::GET, ""), (200, "pear".into()));
    assert_eq!(c.call(Method::PUT, "fig").0, 204);
    drop(b);
    let (code, reason) = c.call(Method::GET, "");
    assert!(code == 503 && reason.contains("no majority"), "{reason}");
    drop(c);

    let [a, _b, _c] = start_cluster(data.path());
    assert_eq!(a.call(Method::GET, ""), (200, "fig".into()));
}

#[test]
fn a_mistake_in_the_arguments_is_named() {
    let data = tempfile::tempdir().unwrap();
    let running = Process::start(&data.path().join("taken"));
    let in_use = format!("--listen {} --peers - --data d", running.address);
    for (arguments, code, cause) in [
        ("--listen 0 --data d", 2, "'--peers'"),
        (
            "--listen here --peers - --data d",
            2,
            "--listen: \"here\" is not a port",
        ),
        (
            "--listen 0 --peers 1,,2 --data d",
            2,
            "--peers: \"\" is not a port",
        ),
        (
            "--listen 0 --peers 1,127.0.0.1:1 --data d",
            2,
            "listed twice",
        ),
        ("--listen 1 --peers 1,2 --data d", 2, "is this node"),
        (
            "--listen 0 --peers - --data d --loud",
            2,
            "\"--loud\" is unknown",
        ),
        (
            "--listen 0 --peers - --data taken",
            1,
            "another node is using it",
        ),
        (
            "--listen 0 --peers - --data d",
            1,
            "--peers: \"\" is not a port",
        ),
        (&in_use, 1, "in use"),
    ] {
        let mut command = Command::new(KV);
        command.args(arguments.split(' ')).current_dir(&data);
        let output = with_deadline(move || command.output()).unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{stderr}");
        assert!(stderr.lines().next().unwrap().contains(cause), "{stderr}");
    }
}
