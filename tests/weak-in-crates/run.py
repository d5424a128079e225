#!/usr/bin/env python3
"""Searches real crates' own suites with `--weak-memory`, and counts what only that option reports.

Such a failure is a data race, or needs a stale read. readings.toml says what each was read to be, and
the run fails if one has no reading. Arguments go to `cargo runq test`, such as `-p rayon-suite`.

The suites and their builds are kept in the folder that RUNQ_SUITES names, or else in target/suites.
CARGO_RUNQ may name a build of the command.
"""

import json
import subprocess
import sys
import tomllib
from itertools import groupby
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tokio"))

import shipped

OPTIONS = ["--weak-memory", "--schedules=30", "--max-time=500ms", "--timeout=20s"]


def is_weak(line):
    return line.get("kind") == "data-race" or line.get("stale_reads", 0) > 0


def main():
    runq, folder, _ = shipped.set_up("weak", HERE / "suites.toml")
    report = folder / "report.jsonl"
    command = [runq, "test", *OPTIONS, "--report", report, *(sys.argv[1:] or ["--workspace"])]
    with open(folder / "search.log", "w") as log:
        if subprocess.run(command, cwd=folder, stdout=log, stderr=log).returncode not in (0, 1):
            sys.exit(f"the search did not finish; see {log.name}")

    readings, unread = tomllib.loads((HERE / "readings.toml").read_text()), []
    lines = sorted(map(json.loads, report.read_text().splitlines()), key=lambda it: it["package"])
    print("| Suite | Tests searched | Schedules | Stale reads | Failures that need the option | Other failures |")
    for package, own in groupby(lines, lambda it: it["package"].removesuffix("-suite")):
        own = [it for it in own if it["outcome"] in ("passed", "failed") and it["schedules"]]
        weak = [it["test"] for it in own if is_weak(it)]
        unread += [f"{package}: {test}" for test in weak if test not in readings.get(package, {})]
        schedules = sum(it["schedules"] for it in own)
        stale = sum(it.get("coverage", {}).get("stale_reads", 0) for it in own)
        others = sum(it["outcome"] == "failed" for it in own) - len(weak)
        print(f"| {package} | {len(own)} | {schedules:,} | {stale:,} | {len(weak)} | {others} |")
    if unread:
        sys.exit("\n".join([f"These have no reading; their reports are in {log.name}", *unread]))


main()
