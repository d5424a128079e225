#!/usr/bin/env python3
"""Searches each test on the release that had its bug and on the one that fixed it.

It prints a table for this project, for `weak` and for `storage`, and fails unless every bug is found
and every fixed release passes. It needs `cargo runq`, or the build of it that CARGO_RUNQ names, and
works on copies of the projects under the target directory.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Bug(NamedTuple):
    crate: str  # Also the name of the test's file.
    buggy: str
    fixed: str
    test: str


BUGS = [
    Bug("bb8", "0.8.3", "0.8.4", "a_broken_connection_is_replaced"),
    Bug("bb8", "0.8.5", "0.8.6", "a_broken_connection_is_replaced_across_threads"),
    Bug("bb8", "0.8.5", "0.8.6", "two_callers_open_two_connections"),
    Bug("flume", "0.10.14", "0.11.0", "a_message_outlives_its_sender"),
    Bug("h2", "0.4.5", "0.4.6", "oversized_headers_are_an_error"),
    Bug("h2", "0.4.19", "0.4.20", "the_connection_ends_with_its_last_handle"),
    Bug("hyper-util", "0.1.20", "0.1.21", "a_cancelled_caller_does_not_fail_another"),
    Bug("hyper-util", "0.1.21", "0.1.22", "callers_reconnect_after_a_closed_connection"),
    Bug("moka", "0.12.13", "0.12.14", "computations_on_one_key_take_turns"),
    Bug("ractor", "0.10.3", "0.10.4", "stop_and_wait_waits_for_post_stop"),
    Bug("tokio-graceful", "0.1.4", "0.1.5", "a_task_hears_of_the_shutdown"),
    Bug("tokio-util", "0.7.11", "0.7.12", "removing_the_last_item_ends_the_wait"),
    Bug("tokio-util", "0.7.18", "0.7.19", "an_item_that_is_reset_to_the_past_expires"),
    Bug("tokio-util", "0.7.19", "0.7.20", "clearing_the_queue_ends_the_wait"),
    Bug("tower", "0.4.12", "0.4.13", "the_last_service_under_a_key_replaces_the_others"),
]
WEAK_BUGS = [
    Bug("arc-swap", "1.5.0", "1.5.1", "a_value_is_read_during_an_update"),
    Bug("arc-swap", "1.8.2", "1.9.0", "many_values_are_read_during_an_update"),
    Bug("crossfire", "2.0.17", "2.0.18", "a_receiver_gets_a_request"),
    Bug("oneshot", "0.1.11", "0.1.12", "a_message_that_nobody_wants_comes_back"),
    Bug("thread_local", "1.1.3", "1.1.4", "values_are_summed_while_threads_add_theirs"),
    Bug("tokio", "1.47.1", "1.47.2", "a_task_gets_both_of_its_replies"),
]
STORAGE_BUGS = [
    Bug("atomicwrites", "0.2.4", "0.2.5", "a_file_is_whole_or_absent"),
    Bug("fjall", "3.1.6", "3.1.7", "a_batch_is_kept"),
    Bug("fjall", "3.1.8", "3.1.9", "a_batch_after_another_is_kept"),
    Bug("lsm-tree", "2.8.0", "2.9.0", "a_flushed_key_is_kept"),
    Bug("raft-engine", "0.3.0", "0.4.0", "each_recovered_entry_can_be_read"),
    Bug("redb", "4.1.0", "4.2.0", "a_database_that_grows_can_be_opened"),
]


class Project(NamedTuple):
    folder: Path
    bugs: list[Bug]
    schedules: int
    options: list[str]
    control: list[str]  # The options of a weaker search, which shows what a bug needs.
    heading: str


PROJECTS = [
    Project(HERE, BUGS, 1000, [], ["--no-preempt"], "`--no-preempt`"),
    # tokio's bug is in its runtime, and the other tests have no runtime to swap.
    Project(HERE / "weak", WEAK_BUGS, 5000, ["--no-swap", "--weak-memory"], ["--no-swap"], "No `--weak-memory`"),
    # Its manifest gives faults to fjall's tests. The others cut the power.
    Project(HERE / "storage", STORAGE_BUGS, 1000, [], ["--faults=none"], "No `--faults`"),
]


def builds(bugs):
    """The fewest sets of releases that cover the bugs. A build holds one release of each crate."""
    releases = {}
    for bug in bugs:
        releases.setdefault(bug.crate, {}).update(dict.fromkeys([bug.buggy, bug.fixed]))
    for index in range(max(map(len, releases.values()))):
        yield {crate: list(them)[index] for crate, them in releases.items() if index < len(them)}


def pin(releases):
    manifest = Path("Cargo.toml").read_text()
    for crate, version in releases.items():
        pattern = rf'^({crate} = {{ version = "=)[^"]+'
        manifest, count = re.subn(pattern, rf"\g<1>{version}", manifest, flags=re.M)
        if count != 1:
            sys.exit(f"Cargo.toml has no exact version of {crate}")
    Path("Cargo.toml").write_text(manifest)
    subprocess.run(["cargo", "fetch", "--quiet"], check=True)


def targets(bugs):
    return [f"--test={crate}" for crate in sorted({bug.crate for bug in bugs})]


def search(bugs, *options):
    """Each bug's line of the report."""
    report = Path("report.jsonl").resolve()
    report.unlink(missing_ok=True)
    command = [os.environ.get("CARGO_RUNQ", "cargo"), "runq", "test", "--report", report, *options, *targets(bugs)]
    command += ["--", "--exact"]
    ended = subprocess.run(command + [bug.test for bug in bugs], stdout=sys.stderr)
    if ended.returncode not in (0, 1):
        sys.exit("`cargo runq test` could not run the tests")
    lines = {it["test"]: it for it in map(json.loads, report.read_text().splitlines())}
    return {bug: lines[bug.test] for bug in bugs}


def plain_failures(bugs, runs):
    """How many runs of each test fail on tokio itself, each in a new process."""
    command = ["cargo", "test", "--no-run", "--message-format=json-render-diagnostics"]
    built = subprocess.run(command + targets(bugs), stdout=subprocess.PIPE, check=True)
    messages = map(json.loads, built.stdout.splitlines())
    programs = {it["target"]["name"]: it["executable"] for it in messages if it.get("executable")}

    def failures(bug):
        command = [programs[bug.crate], "--exact", bug.test]
        ended = (subprocess.run(command, capture_output=True, timeout=60) for _ in range(runs))
        return sum(it.returncode != 0 for it in ended)

    # A failure spends a second asleep, so the tests run side by side.
    with ThreadPoolExecutor(len(bugs)) as pool:
        return dict(zip(bugs, pool.map(failures, bugs)))


def is_found(line):
    return line["outcome"] == "failed" and "token" in line


def replays(bug, line, options):
    again = search([bug], f"--replay={line['token']}", *options)[bug]
    return again["outcome"] == "failed" and again["kind"] == line["kind"]


def describe(line):
    if is_found(line):
        return f"fails schedule {line['schedules']}"
    return f"passes {line['schedules']}" if line["outcome"] == "passed" else line["outcome"]


def measure(project, bugs, arguments):
    """Prints the project's table, and gives the bugs that were not told apart from their fixes."""
    copy = Path(os.environ["CARGO_TARGET_DIR"]) / project.folder.name
    skipped = shutil.ignore_patterns("target", "hunt", "open", "storage", "weak")
    shutil.copytree(project.folder, copy, ignore=skipped, dirs_exist_ok=True)
    os.chdir(copy)
    manifest = Path("Cargo.toml")
    manifest.write_text(manifest.read_text().replace('path = "', f'path = "{project.folder}/'))

    limit = f"--schedules={arguments.schedules or project.schedules}"
    buggy, fixed, control, plain, replayed = {}, {}, {}, {}, set()
    for releases in builds(bugs):
        pin(releases)
        present = [bug for bug in bugs if releases.get(bug.crate) == bug.buggy]
        gone = [bug for bug in bugs if releases.get(bug.crate) == bug.fixed]
        for bug, line in search(present + gone, limit, *project.options).items():
            (buggy if bug in present else fixed)[bug] = line
        found = [bug for bug in present if is_found(buggy[bug])]
        if arguments.quick:
            missed = [bug.test for bug in present if bug not in found]
            print(f"{len(found)} of {len(present)} bugs were found")
            sys.exit("missed: " + ", ".join(missed) if missed else None)
        replayed |= {bug for bug in found if replays(bug, buggy[bug], project.options)}
        if present:
            control |= search(present, limit, *project.control)
            plain |= plain_failures(present, arguments.runs)

    print(f"| Crate | Buggy, fixed | Test | Buggy | {project.heading} | Fixed | Plain failures |")
    print("|---" * 7 + "|")
    for bug in bugs:
        cells = [bug.crate, f"{bug.buggy}, {bug.fixed}", bug.test]
        cells += [describe(lines[bug]) for lines in (buggy, control, fixed)]
        print("|", " | ".join(cells), f"| {plain[bug]} of {arguments.runs} |")
    print(f"\n{len(replayed)} of {len(bugs)} bugs were replayed from their tokens\n", flush=True)
    return [bug for bug in bugs if bug not in replayed or fixed[bug]["outcome"] != "passed"]


def main():
    crates = sorted({bug.crate for bug in BUGS + WEAK_BUGS + STORAGE_BUGS})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crate", action="append", choices=crates, help="only this crate's bugs")
    for name in "weak", "storage":
        parser.add_argument(f"--{name}", dest="only", action="store_const", const=name, help=f"only the bugs in `{name}`")
    parser.add_argument("--schedules", type=int, help="the limit of each search: 1000, or 5000 in `weak`")
    parser.add_argument("--runs", type=int, default=100, help="how often plain cargo runs a test")
    parser.add_argument(
        "--quick", action="store_true", help="only search each crate's oldest release, in the first project"
    )
    arguments = parser.parse_args()

    target = Path(os.environ.get("CARGO_TARGET_DIR", HERE / "target")).resolve()
    # A backtrace takes longer than most of these tests.
    os.environ.update(CARGO_TARGET_DIR=str(target), RUST_BACKTRACE="0")

    wrong = []
    for project in (it for it in PROJECTS if arguments.only in (None, it.folder.name)):
        if bugs := [bug for bug in project.bugs if bug.crate in (arguments.crate or crates)]:
            wrong += measure(project, bugs, arguments)
    if wrong:
        sys.exit("not told apart: " + ", ".join(bug.test for bug in wrong))


if __name__ == "__main__":
    main()
