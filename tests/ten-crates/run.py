#!/usr/bin/env python3
"""Searches ten published crates' own suites, and counts the outcomes and the time against `cargo test`.

Every option of the search has its default, unless it is given after `--`. The run fails if too few tests were
searched, or if readings.toml lacks a test that fails, or is unsimulated and starts no process.

The suites and their builds are kept in the folder that RUNQ_SUITES names, or else in target/suites.
CARGO_RUNQ may name a build of the command.
"""

import argparse
import json
import resource
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tokio"))

import shipped

LEAST_SEARCHED = 0.95
COLUMNS = ["Tests", "Start a process", "Searched", "Fail", "Schedules", "`cargo test`, s", "Search, s"]


def timed(command, folder, log, statuses):
    """Builds and then runs the tests, and returns the processor time of the run."""
    spent = lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with open(folder / log, "w") as log:
        run = lambda *more: subprocess.run([*command, *more], cwd=folder, stdout=log, stderr=log).returncode
        is_built, before = run("--no-run") == 0, spent()
        if not is_built or run() not in statuses:
            sys.exit(f"the tests did not run; see {log.name}")
    return spent() - before


def starts_process(line):
    return "it starts a child process" in line["reason"]


def measure(runq, folder, suite, options):
    """Returns a suite's row of the table, and the report's lines for the tests that need a reading."""
    package, report = f"--package={suite.package}", folder / f"{suite.name}.jsonl"
    plain = timed(["cargo", "test", package, "--no-fail-fast"], folder, f"{suite.name}.plain.log", (0, 101))
    search = timed([runq, "test", package, "--report", report, *options], folder, f"{suite.name}.log", (0, 1))
    lines = [it for it in map(json.loads, report.read_text().splitlines()) if it["outcome"] != "ignored"]
    # A test that fails for real in place of its search has no `kind`.
    real = [it for it in lines if it["outcome"] != "passed" and "kind" not in it]
    cells = [
        len(lines),
        sum(map(starts_process, real)),
        len(lines) - len(real),
        sum(it["outcome"] == "failed" for it in lines),
        sum(it["schedules"] for it in lines),
        plain,
        search,
    ]
    to_read = [it for it in lines if it["outcome"] == "failed" or it in real and not starts_process(it)]
    return Counter(dict(zip(COLUMNS, cells))), to_read


def print_row(name, row):
    print("|", " | ".join([name, *(f"{row[it]:,.{1 if it.endswith(', s') else 0}f}" for it in COLUMNS)]), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    listing = HERE / "suites.toml"
    parser.add_argument("--suite", action="append", choices=tomllib.loads(listing.read_text()), help="only this suite")
    parser.add_argument("options", nargs="*", help="options of `cargo runq test`")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    runq, folder, suites = shipped.set_up("ten", listing)

    readings, total, faults = tomllib.loads((HERE / "readings.toml").read_text()), Counter(), []
    print("| Suite |", " | ".join(COLUMNS), "|")
    for name in arguments.suite or suites:
        row, rest = measure(runq, folder, suites[name], arguments.options)
        print_row(name, row)
        total.update(row)
        unread = [it for it in rest if it["test"] not in readings.get(name, {})]
        faults += [f"{name}: {it['test']} is {it['outcome']}, and has no reading" for it in unread]
    print_row("All", total)
    share = total["Searched"] / (total["Tests"] - total["Start a process"])
    print(f"{share:.1%} of the tests that start no process were searched.")
    print(f"The reports are in {folder}")
    if share < LEAST_SEARCHED:
        faults.append(f"fewer than {LEAST_SEARCHED:.0%} were searched")
    sys.exit("\n".join(faults) or None)


main()
