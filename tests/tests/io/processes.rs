use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use futures::{AsyncReadExt, AsyncWriteExt, poll};
use runq_exec::block_on;
use runq_exec::process::{Child, Command};
use runq_exec_tests::{in_child_process, with_deadline};

use crate::support::{once_waiting, use_up_descriptors};

fn run(test: impl AsyncFnOnce() + Send + 'static) {
    with_deadline(|| block_on(test()));
}

fn piped(script: &str) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    command
}

#[test]
fn output_reads_two_pipes_that_both_overflow() {
    run(async || {
        let script = "head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero; exit 3";
        let output = piped(script).output().await.unwrap();
        assert_eq!(
            (output.stdout.len(), output.stderr.len()),
            (200_000, 300_000)
        );
        assert_eq!(output.status.code(), Some(3));
        let error = Command::new("/no/such/program").status().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
    });
}

#[test]
fn one_child_feeds_another_until_its_input_is_closed() {
    run(async || {
        let mut first = piped("cat").spawn().unwrap();
        let link = Stdio::try_from(first.stdout.take().unwrap()).unwrap();
        let second = piped("tr a-z A-Z").stdin(link).spawn().unwrap();
        let mut input = first.stdin.take().unwrap();
        input.write_all(b"quiet").await.unwrap();
        input.close().await.unwrap();
        assert_eq!(second.wait_with_output().await.unwrap().stdout, b"QUIET");
        assert_eq!(
            input.write(b"x").await.unwrap_err().kind(),
            ErrorKind::BrokenPipe
        );
        assert!(first.wait().await.unwrap().success());
    });
}

#[test]
fn a_wait_may_be_dropped_and_repeated_on_another_executor() {
    with_deadline(|| {
        let mut child = piped("exec cat").spawn().unwrap();
        let _input = child.stdin.take();
        block_on(async { assert!(poll!(Box::pin(child.wait())).is_pending()) });
        assert!(child.id().is_some() && child.try_wait().unwrap().is_none());
        block_on(child.kill()).unwrap();
        assert_eq!(
            block_on(child.wait()).unwrap().signal(),
            Some(libc::SIGKILL)
        );
        assert_eq!(child.id(), None);
        child.start_kill().unwrap();
    });
}

#[test]
fn a_dropped_child_is_killed_only_on_request_and_leaves_no_zombie() {
    run(async || {
        for (kill, expected) in [(false, "alive"), (true, "")] {
            let mut child: Child = piped("exec cat").kill_on_drop(kill).spawn().unwrap();
            let pid = rustix::process::Pid::from_raw(child.id().unwrap() as i32).unwrap();
            let (mut input, mut output) =
                (child.stdin.take().unwrap(), child.stdout.take().unwrap());
            drop(child);
            let _may_be_dead = input.write_all(b"alive").await;
            drop(input);
            let mut text = String::new();
            output.read_to_string(&mut text).await.unwrap();
            assert_eq!(text, expected);
            while rustix::process::test_kill_process(pid).is_ok() {
                std::thread::yield_now();
            }
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn one_thread_reaps_every_dropped_child() {
    in_child_process(|| {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let before = threads();
        let orphan = |mut child: Child| (child.id().unwrap(), child.stdin.take());
        let start = |_| orphan(piped("exec cat").spawn().unwrap());
        let (ids, inputs): (Vec<_>, Vec<_>) = (0..20).map(start).unzip();
        assert_eq!(threads(), before + 1);
        drop(inputs);
        let exists = |id| std::fs::exists(format!("/proc/{id}")).unwrap();
        while ids.iter().any(exists) || threads() > before {
            std::thread::yield_now();
        }
    });
}

#[test]
fn a_wait_needs_no_free_descriptor() {
    in_child_process(|| {
        // One is enough to watch the child, but not for a reactor.
        for free in [0, 1] {
            let mut child = piped("exec cat").spawn().unwrap();
            let (input, mut all) = (child.stdin.take(), use_up_descriptors());
            all.truncate(all.len() - free);
            let status = block_on(once_waiting(child.wait(), || drop(input)));
            assert!(status.unwrap().success());
        }
    });
}

#[test]
fn the_standard_streams_carry_bytes() {
    use runq_exec::io::{stderr, stdin, stdout};
    run(async || {
        if std::env::var_os("RUNQ_TEST_ECHO").is_some() {
            futures::io::copy(stdin(), &mut stdout()).await.unwrap();
            let mut errors = stderr();
            errors.write_all(b"done").await.unwrap();
            errors.flush().await.unwrap();
            // Unlike `exit`, this does not flush for us.
            // SAFETY: `_exit` has no preconditions.
            unsafe { libc::_exit(0) };
        }
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "processes::the_standard_streams_carry_bytes"]);
        command.env("RUNQ_TEST_ECHO", "1").stdin(Stdio::piped());
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(b"no newline")
            .await
            .unwrap();
        let output = child.wait_with_output().await.unwrap();
        assert!(output.stdout.ends_with(b"no newline"), "{output:?}");
        assert_eq!(output.stderr, b"done");
    });
}
