"""Searches real crates' own suites with each class of `--faults`, and counts what it reports.

readings.toml says what each cause was read to be. A run of all classes fails if it misses a flaw that is
listed there.

The suites and their builds are kept in the folder that RUNQ_SUITES names, or else in target/suites.
CARGO_RUNQ may name a build of the command.
"""

import argparse
import json
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tokio"))

import shipped

CLASSES = ["net", "silence", "disk", "clock", "late"]
LIMITS = ["--schedules=100", "--max-time=3s"]


def search(runq, folder, name, options, tests=None):
    """Returns the lines of the report. What the command printed is left in the file `name`.log."""
    if tests == []:
        return []
    report = folder / f"{name}.jsonl"
    names = ["--", "--exact", *{it["test"] for it in tests}] if tests else []
    command = [runq, "test", "--workspace", "--timeout=20s", "--report", report, *options, *names]
    with open(folder / f"{name}.log", "w") as log:
        status = subprocess.run(command, cwd=folder, stdout=log, stderr=log).returncode
    if status not in (0, 1):
        sys.exit(f"the search ended with status {status}; see {log.name}")
    return [json.loads(line) for line in report.read_text().splitlines()]


def with_faults_to_try(runq, folder, classes, tests=None):
    """Those that pass their first schedule, and could have had a fault in it."""
    lines = search(runq, folder, "first", ["--schedules=1", f"--faults={classes}"], tests)
    return [it for it in lines if it["outcome"] == "passed" and it.get("faults", {}).get("untried")]


def count(name, lines, readings):
    """Prints a row of the table, and returns the reading of each cause, if it has one."""
    searched = [it for it in lines if it.get("faults", {}).get("tried")]
    failed = [it for it in searched if "met" in it["faults"]]
    causes = Counter(map(cause_of, failed))
    read = {it: reading_of(*it, readings) for it in causes}
    flaws = [it for it in causes if "flaw" in read[it]]
    cells = [
        f"`{name}`",
        len({it["package"] for it in searched}),
        len(searched),
        *(f"{sum(it['faults'][key] for it in searched):,}" for key in ("tried", "told")),
        f"{sum(causes[it] for it in flaws)} of {len(failed)}",
        f"{len(flaws)} of {len(causes)}",
    ]
    print("|", " | ".join(map(str, cells)), "|")
    return read


def cause_of(line):
    return line["package"].removesuffix("-suite"), line["faults"].get("cause", line["test"])


def reading_of(crate, cause, readings):
    return next((it for start, it in readings.get(crate, {}).items() if cause.startswith(start)), {})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", action="append", choices=CLASSES, help="only this class")
    classes = parser.parse_args().faults or CLASSES
    sys.stdout.reconfigure(line_buffering=True)
    runq, folder, _ = shipped.set_up("faults", HERE / "suites.toml")
    # A report's paths start from the nearest lock file.
    subprocess.run(["cargo", "update", "--quiet", "--workspace"], cwd=folder, check=True)
    readings = tomllib.loads((HERE / "readings.toml").read_text())

    candidates, read = with_faults_to_try(runq, folder, ",".join(classes)), {}
    print("| Class | Crates | Tests | Faults tried | Schedules told | Failures that are flaws | Causes that are flaws |")
    for name in classes:
        tests = with_faults_to_try(runq, folder, name, candidates)
        read |= count(name, search(runq, folder, name, [f"--faults={name}", *LIMITS], tests), readings)
    for crate, cause in (it for it in read if not read[it]):
        print(f"{crate}: no reading yet, so counted as noise: {cause}")
    print(f"The reports are in {folder}")
    flaws = [(crate, cause) for crate, own in readings.items() for cause in own if "flaw" in own[cause]]
    missed = [f"{it[0]}: not found: {it[1]}" for it in flaws if it not in read and classes == CLASSES]
    sys.exit("\n".join(missed) or None)


main()
