#!/usr/bin/env python3
"""Runs each port on loom and its original under `--weak-memory`, and prints the table of README.md.

It needs `cargo runq`, or the build of it that CARGO_RUNQ names.
"""

import json
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

ROUNDS = 3
SEARCH = [os.environ.get("CARGO_RUNQ", "cargo"), "runq", "test", "--weak-memory", "--schedules=1000"]
SEARCH += ["--features=tokio", "--test=unchanged"]


def timed(*command):
    """The median processor time of the command and its children in milliseconds, and whether it failed."""
    times = []
    for _ in range(ROUNDS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        ended = subprocess.run(command, capture_output=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return 1000 * statistics.median(times), ended.returncode != 0


def verdict(test, has_failed):
    if "bug_" in test or "allowed_" in test:
        return "found" if has_failed else "**missed**"
    return "**false alarm**" if has_failed else "passes"


def main():
    os.chdir(Path(__file__).parent)
    os.environ["RUST_BACKTRACE"] = "0"
    build = "cargo test --features=loom --test=ported --no-run --message-format=json-render-diagnostics"
    messages = map(json.loads, subprocess.check_output(build.split()).splitlines())
    ported = next(it["executable"] for it in messages if it.get("executable"))
    listing = subprocess.check_output([ported, "--list", "--format=terse"], text=True)
    tests = listing.replace(": test", "").split()
    subprocess.run([*SEARCH, "--no-run"], check=True)
    start, _ = timed(*SEARCH, "--no-run")

    print(f"The search's times leave out {start:.0f} ms, in which it finds nothing to build.\n")
    print("| Test | `--weak-memory` | Schedules | ms | loom | ms |\n" + "|---" * 6 + "|")
    for test in tests:
        with tempfile.NamedTemporaryFile() as report:
            ours, _ = timed(*SEARCH, "--report", report.name, "--", "--exact", test)
            line = json.loads(Path(report.name).read_text())
        assert line["outcome"] in ("passed", "failed"), line
        theirs, has_failed = timed(ported, "--exact", test)
        cells = [test, verdict(test, line["outcome"] == "failed"), line["schedules"], f"{ours - start:.0f}"]
        print("|", " | ".join(map(str, cells)), f"| {verdict(test, has_failed)} | {theirs:.0f} |", flush=True)


if __name__ == "__main__":
    main()
