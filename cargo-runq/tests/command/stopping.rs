//! However the command ends, it leaves no process and no temporary folder.

use std::fs;
use std::io::Read;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::fixture::{DEADLINE, Fixture, Ran, eventually, run};

/// The second test and its child hold a socket open for as long as they live.
const ENDLESS: &str = r#"
    use std::os::{fd::OwnedFd, unix::net::UnixStream};
    fn main() {}
    #[test] fn a_fails() { panic!("found early") }
    #[test] fn b_hangs() {
        let socket = OwnedFd::from(UnixStream::connect("socket").unwrap());
        let mut child = std::process::Command::new("sh");
        child.args(["-c", "echo; exec sleep 300"]).stdout(socket).status().unwrap();
    }
    #[test] fn c_never_starts() {}
"#;

/// Returns once the second test's child runs.
fn start(project: &Fixture) -> (Child, UnixStream) {
    project.runq("test --real --no-run").exits(0);
    fs::create_dir(project.root.join("tmp")).unwrap();
    let listener = UnixListener::bind(project.root.join("socket")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut command = project.command("test --real --test-threads 1 --report report.jsonl");
    command.env("TMPDIR", project.root.join("tmp"));
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    let (mut socket, _) = eventually(|| listener.accept().ok());
    socket.set_nonblocking(false).unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    socket.read_exact(&mut [0]).unwrap();
    assert_eq!(temporary_files(project), 1);
    (child, socket)
}

fn temporary_files(project: &Fixture) -> usize {
    fs::read_dir(project.root.join("tmp")).unwrap().count()
}

#[test]
#[ignore = "builds a project"]
fn ctrl_c_stops_every_process_and_prints_what_was_found() {
    for signal in [Signal::INT, Signal::TERM] {
        let project = Fixture::app("", ENDLESS);
        let (child, mut socket) = start(&project);
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(socket.read(&mut [0]).unwrap(), 0);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal.as_raw()));
        let ran = Ran::from(output);
        ran.says("found early")
            .says("STOPPED")
            .says("1 failed, 2 not finished");
        assert_eq!(Vec::from_iter(project.report().into_keys()), ["a_fails"]);
        assert_eq!(temporary_files(&project), 0);
    }
}

#[test]
#[ignore = "builds a project"]
fn a_kill_leaves_nothing_either() {
    let project = Fixture::app("", ENDLESS);
    let (mut child, mut socket) = start(&project);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    eventually(|| (temporary_files(&project) == 0).then_some(()));
    assert!(!project.root.join("Cargo.lock").exists());
}

#[test]
#[ignore = "builds a project"]
fn a_run_outlasts_an_install_of_the_command() {
    let project = Fixture::app("", "fn main() {} #[test] fn passes() {}");
    let path = project.root.with_file_name("cargo-runq");
    let (built, path) = (env!("CARGO_BIN_EXE_cargo-runq"), path.to_str().unwrap());
    // A file that this process wrote could still be open in another test's child.
    run(project.program("cp", "").args([built, path])).exits(0);
    let script = format!(
        "fn main() {{
            std::fs::copy({built:?}, \"{path}.new\").unwrap();
            std::fs::rename(\"{path}.new\", {path:?}).unwrap();
        }}"
    );
    project.file("build.rs", &script);
    let ran = run(&mut project.program(path, "test --real"));
    ran.exits(0).says("1 passed");
}
