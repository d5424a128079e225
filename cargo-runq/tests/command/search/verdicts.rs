//! The search, on the projects in `tests/search` and `tests/clients`.

use std::io::Write;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::{Lines, project, search, search_with};
use crate::fixture::{Fixture, Ran, eventually, run};

/// Each test that is named `racy` was found, and each other passed all its schedules.
#[track_caller]
pub fn assert_only_racy_fail((ran, lines): &(Ran, Lines), schedules: u64) {
    for (name, line) in lines {
        match name.ends_with("racy") {
            true => assert_eq!(line["outcome"], "failed", "{line}"),
            false => assert!(
                line["outcome"] == "passed" && line["schedules"] == schedules,
                "{line}\n{}",
                ran.stderr
            ),
        }
    }
    ran.never_says("Not repeatable").never_says("left out");
}

#[test]
#[ignore = "builds a project"]
fn every_race_is_found_and_shrunk_and_no_fixed_twin_fails() {
    let project = project();
    assert_only_racy_fail(&search(&project, "--test races --schedules 200"), 200);
    for seed in 1..3 {
        let found = search(
            &project,
            &format!("--test races --schedules 50 --seed {seed} racy"),
        );
        assert_only_racy_fail(&found, 50);
        for (name, line) in &found.1 {
            let most = match name.trim_end_matches("::racy") {
                "two_preemptions" | "parent_notifies" => 2,
                "four_at_once" => 4,
                "limit_of_three" => 7,
                _ => 1,
            };
            assert!(line["deviations"].as_u64().unwrap() <= most, "{line}");
        }
    }
}

#[test]
#[ignore = "builds a project"]
fn slow_no_correct_test_fails_a_long_search() {
    let project = project();
    for words in [
        "--test races fixed",
        "--test correct",
        "--test correct --multi-thread",
    ] {
        assert_only_racy_fail(
            &search(&project, &format!("{words} --schedules 1000")),
            1000,
        );
    }
}

#[test]
#[ignore = "builds a project"]
fn slow_optimisation_hides_no_race() {
    let words =
        "--config profile.dev.package.searched.opt-level=3 --test races --schedules 1000 racy";
    assert_only_racy_fail(&search(&project(), words), 1000);
}

#[test]
#[ignore = "builds a project"]
fn a_report_names_the_lines_of_a_race() {
    let project = project();
    let source = project.read("tests/races/tasks.rs");
    let line = |text| 1 + source.lines().position(|it| it.contains(text)).unwrap();
    let (ran, _) = search(&project, "--test races two_locks::racy");
    let gap = [line("let _first"), line("let _second")];
    let preempts_at = |line| format!("preempt task#1 at tests/races/tasks.rs:{line}");
    assert!(
        gap.iter().any(|it| ran.stderr.contains(&preempts_at(it))),
        "{}",
        ran.stderr
    );
    ran.exits(1)
        .says("deadlock")
        .says(&format!("at tests/races/tasks.rs:{}:", gap[1]))
        .says("replay: cargo runq test --test races --replay runq2-");
}

#[test]
#[ignore = "builds a project"]
fn correct_code_with_threads_passes_simulated() {
    let project = project();
    for options in ["--seed 1", "--multi-thread"] {
        let found = search(
            &project,
            &format!("--test correct --schedules 100 {options}"),
        );
        assert_only_racy_fail(&found, 100);
        found.0.exits(0);
    }
}

#[test]
#[ignore = "builds a project"]
fn each_way_to_end_has_its_verdict() {
    let (ran, lines) = search(&project(), "--test verdicts --schedules 300");
    for (name, line) in lines.iter().filter(|it| it.1["outcome"] != "ignored") {
        let expected = name.split_once("::").unwrap().0;
        let key = if line["outcome"] == "failed" {
            "kind"
        } else {
            "outcome"
        };
        assert_eq!(line[key], expected, "{line}\n{}", ran.stderr);
        let has_reason = expected == "unsimulated";
        assert_eq!(line["reason"].is_string(), has_reason, "{line}");
        assert_eq!(
            line["token"].is_string(),
            !has_reason && expected != "passed",
            "{line}"
        );
    }
    ran.exits(1)
        .says("has overflowed its stack")
        .says(":13, and nobody awaited it: nobody waits for this")
        .says("try `--multi-thread`")
        .says("a schedule took 24 h")
        .says("it is simulated")
        .says("it uses a netlink socket, which is not modelled")
        .says("a wait on a named pipe")
        .never_says("it tries to reach")
        .never_says("Not repeatable");
    assert_eq!(ran.stderr.matches("it is Instant").count(), 1);
}

#[test]
#[ignore = "builds a project"]
fn a_wait_that_the_search_cannot_see_runs_for_real() {
    let words = "--test verdicts --watchdog 500ms -- --ignored a_spin_on_plain_memory";
    let (ran, lines) = search(&project(), words);
    let line = &lines["unsimulated::a_spin_on_plain_memory"];
    assert_eq!(line["outcome"], "unsimulated", "{line}");
    ran.exits(0).says("stuck: ");
}

#[test]
#[ignore = "builds a project"]
fn a_test_that_skips_an_absent_server_also_runs_for_real() {
    let (project, server) = (project(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = server.local_addr().unwrap().port().to_string();
    thread::spawn(move || {
        for answer in [b"y", b"n"] {
            server.accept().unwrap().0.write_all(answer).unwrap();
        }
    });
    let words = "--test verdicts --schedules 5 -- --ignored connects_or_skips";
    let search = || search_with(&project, words, &[("SEARCHED_PORT", port.as_ref())]).0;
    search()
        .exits(0)
        .says("PASS")
        .says("one real run has passed");
    search().exits(1).says("a wrong answer");
}

#[test]
#[ignore = "builds a project"]
fn tests_that_share_out_ports_through_a_static_pass() {
    let (project, free) = (project(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = free.local_addr().unwrap().port().to_string();
    drop(free);
    let words = "--test verdicts --test-threads 2 -- --ignored takes_a_port";
    let (ran, _) = search_with(&project, words, &[("SEARCHED_PORT", port.as_ref())]);
    ran.exits(0).says("2 unsimulated");
}

#[test]
#[ignore = "builds a project"]
fn a_test_that_counts_allocations_never_fails() {
    search(&project(), "--test allocator")
        .0
        .exits(0)
        .says("counts the search's allocations");
}

#[test]
#[ignore = "builds a project"]
fn a_preloaded_allocator_frees_its_own_blocks() {
    // It shifts each block, so glibc's `free` would reject them.
    const ALLOCATOR: &str = "
        #include <string.h>
        void *__libc_malloc(size_t), *__libc_realloc(void *, size_t), __libc_free(void *);
        static void *shift(char *block) { return block ? (char *)memset(block, 7, 16) + 16 : 0; }
        void *malloc(size_t size) { return shift(__libc_malloc(size + 16)); }
        void *calloc(size_t n, size_t size) { return memset(shift(__libc_malloc(n * size + 16)), 0, n * size); }
        void *realloc(char *it, size_t size) { return shift(__libc_realloc(it ? it - 16 : 0, size + 16)); }
        int posix_memalign(void **it, size_t align, size_t size) {
            void *__libc_memalign(size_t, size_t);
            align = align < 16 ? 16 : align;
            *it = (char *)__libc_memalign(align, size + align) + align;
            memset((char *)*it - 16, 0, 16);
            return 0;
        }
        void free(char *it) { if (it && it[-1] == 7) __libc_free(it - 16); }";
    let (project, folder) = (project(), tempfile::tempdir().unwrap());
    let [source, library] = ["shifted.c", "shifted.so"].map(|it| folder.path().join(it));
    fs::write(&source, ALLOCATOR).unwrap();
    let mut compiler = Command::new("cc");
    run(compiler
        .args(["-w", "-shared", "-fPIC", "-o"])
        .args([&library, &source]))
    .exits(0);
    let runner = format!("env LD_PRELOAD={}", library.display());
    let variable = (
        "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER",
        runner.as_ref(),
    );
    let words = "--test races --schedules 50 load_then_store";
    assert_only_racy_fail(&search_with(&project, words, &[variable]), 50);
}

#[test]
#[ignore = "builds a project"]
fn tokens_replay_in_new_commands() {
    let project = project();
    let (_, lines) = search(
        &project,
        "--test verdicts --test races -- panic:: livelock:: abort lock_twice::racy",
    );
    for (name, line) in lines.iter().filter(|(_, line)| line["token"].is_string()) {
        let token = line["token"].as_str().unwrap();
        let (ran, again) = search(
            &project,
            &format!("--test verdicts --test races --replay {token}"),
        );
        assert_eq!(Vec::from_iter(again.keys()), [name]);
        assert_eq!(again[name]["kind"], line["kind"], "{}", ran.stderr);
    }
}

#[test]
#[ignore = "builds a project"]
fn a_replay_sees_the_same_orders_numbers_and_times() {
    let project = project();
    let sampled = |ran: &Ran| {
        let line = ran.stderr.lines().find(|it| it.contains("sampled ["));
        line.expect(&ran.stderr).to_owned()
    };
    let (found, lines) = search(&project, "--test verdicts everything_at_once");
    let token = lines["panic::everything_at_once"]["token"]
        .as_str()
        .unwrap();
    let (again, _) = search(&project, &format!("--test verdicts --replay {token}"));
    assert_eq!(sampled(&again), sampled(&found));
}

#[test]
#[ignore = "builds a project"]
fn a_stored_token_of_a_process_replays() {
    let token = "runq2-mpxbor3bdqf7pwxuiybeaaiaaaaqr2fh26yfm6u2biamwyc";
    let (ran, _) = search(&project(), &format!("--test verdicts --replay {token}"));
    ran.exits(1).says("the second branch won twice");
}

#[test]
#[ignore = "builds a project"]
fn a_failure_that_needs_multi_thread_says_so() {
    let (ran, _) = search(
        &project(),
        "--test verdicts --multi-thread tasks_keep_their_order",
    );
    ran.exits(1).says("it may be the test that assumes");
}

#[test]
#[ignore = "builds a project"]
fn jitter_leaves_a_paused_clock_alone() {
    let words = "--test verdicts --jitter 5ms --schedules 300 bytes_are_never_late";
    assert_only_racy_fail(&search(&project(), words), 300);
}

#[test]
#[ignore = "builds a project"]
fn shards_cover_what_one_search_does() {
    let project = project();
    let found = |shard: &str| {
        let words = format!("--test races --schedules 100 --shard {shard} two_preemptions");
        let lines = search(&project, &words).1;
        let schedules = lines["two_preemptions::fixed"]["schedules"]
            .as_u64()
            .unwrap();
        (schedules, lines["two_preemptions::racy"]["token"].clone())
    };
    let (whole, parts) = (found("1/1"), ["1/3", "2/3", "3/3"].map(found));
    assert_eq!(parts.iter().map(|it| it.0).sum::<u64>(), whole.0);
    assert!(whole.1.is_string() && parts.iter().any(|it| it.1 == whole.1));
}

#[test]
#[ignore = "builds a project"]
fn commands_that_run_at_once_all_preempt() {
    let project = project();
    let start = |_| {
        let mut command = project.command("test --test races load_then_store::racy");
        command.stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in Vec::from_iter((0..8).map(start)) {
        Ran::from(child.wait_with_output().unwrap())
            .exits(1)
            .says("preempt task#");
    }
}

#[test]
#[ignore = "builds a project"]
fn ctrl_c_ends_a_search_and_leaves_nothing() {
    let (project, folder) = (project(), tempfile::tempdir().unwrap());
    project.runq("test --no-run").exits(0);
    let mut command = project.command("test --test verdicts --watchdog 1h --max-time 1h stuck");
    let child = command
        .env("TMPDIR", folder.path())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let processes = || {
        let mark = format!("TMPDIR={}", folder.path().display());
        let variables = |it: fs::DirEntry| fs::read(it.path().join("environ")).ok();
        let all = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(variables);
        all.filter(|it| String::from_utf8_lossy(it).contains(&format!("{mark}/runq-")))
            .count()
    };
    // The binary that forks, and a schedule.
    eventually(|| (processes() == 2).then_some(()));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Ran::from(child.wait_with_output().unwrap()).says("1 not finished");
    eventually(|| (processes() == 0).then_some(()));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
#[ignore = "builds a project"]
fn slow_clients_and_servers_run_simulated_and_races_in_handlers_are_found() {
    let project = Fixture::checked_in("tests/clients");
    // That test meets the bug in hyper-util that docs/findings.md describes.
    let skipped = "--skip racy --skip http2_requests_share";
    let found = search(
        &project,
        &format!("--features search --schedules 200 -- {skipped}"),
    );
    assert_only_racy_fail(&found, 200);
    assert_only_racy_fail(
        &search(&project, "--features search --schedules 1000 racy"),
        1000,
    );
}

#[test]
#[ignore = "builds a project"]
fn a_stack_overflow_is_named_though_the_harness_is_not_optimised() {
    let project = Fixture::app(
        "",
        "fn main() {}
         fn descend(depth: u64) -> u64 { if depth == 0 { 0 } else { descend(depth + 1) + 1 } }
         #[test] fn own() { descend(1); }
         #[test] fn another() { _ = std::thread::spawn(|| descend(1)).join(); }",
    );
    let ran = project.runq("test --no-preempt");
    ran.exits(1).never_says("signal 11");
    assert_eq!(ran.stderr.matches("has overflowed its stack").count(), 2);
}
