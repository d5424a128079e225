#!/usr/bin/env python3
"""Measures `cargo runq test`, and prints the tables of docs/findings.md.

steps:
  races  schedules to the first failure of each race in tests/search, over the seeds, beside
         shuttle on the same source and the time that a loop on tokio takes
  fixed  runs each fixed twin for 10,000 schedules
  noise  schedules to find each race in an axum handler, with 2 requests and with 20
  replay replays one token 100 times in new commands, four at a time
  cost   the time of a schedule of the reqwest test, of a suite on one core and on two, and of a
         command with nothing to build; and the command's memory
  plain  the processor time of a suite of 2,000 tests with nothing to search, beside `cargo test`
  first  the processor time and the space of a first search of examples/seats, beside `cargo test`,
         and of a copy that then shares its target folder
  slow   the time to each verdict on the spins and the hangs beside timers in tests/search
  weak   the processor time of a schedule with `--weak-memory` and without, and its memory

Builds are kept in target/search, or in the folder that CARGO_TARGET_DIR names. CARGO_RUNQ may
name a build of the command. Run the last five on an idle machine.
"""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[2]
RACES, CLIENTS = REPOSITORY / "tests/search", REPOSITORY / "tests/clients"
TARGET = Path(os.environ.setdefault("CARGO_TARGET_DIR", str(REPOSITORY / "target/search")))
LIMIT = 1000
STRATEGIES = ["random", "urw", "pct2", "pct3"]
# shuttle has no types for crossbeam or for an Arc's counts, and no limit on workers.
NOT_PORTABLE = {"last_owner", "queue_length_then_pop", "map_guard_across_await"}
PLAIN = """
crossbeam = "0.8"
dashmap = "6"
parking_lot = "0.12"
tokio = { version = "1", features = ["full"] }
"""
SHUTTLE = """
crossbeam = "0.8"
dashmap = { package = "shuttle-dashmap", version = "6.1", features = ["shuttle"] }
parking_lot = { package = "shuttle-parking_lot", version = "0.12.5", features = ["shuttle"] }
shuttle = "0.9.12"
tokio = { package = "shuttle-tokio", version = "1", features = ["full", "shuttle"] }
"""


def search(project, words, **variables):
    """The report's lines, by the test's name."""
    with tempfile.NamedTemporaryFile("r") as report:
        command = [os.environ["CARGO_RUNQ"], "test", "--report", report.name, *words.split()]
        ran = subprocess.run(command, cwd=project, env=os.environ | variables, capture_output=True)
        assert ran.returncode in (0, 1), ran.stderr.decode()
        return {line["test"]: line for line in map(json.loads, report)}


def schedules_to_fail(project, words, seeds, **variables):
    """For each race, a count for each seed. It is None where the race was missed."""
    counts = {}
    for seed in range(seeds):
        lines = search(project, f"{words} --schedules {LIMIT} --seed {seed} racy", **variables)
        for name, line in lines.items():
            found = line["schedules"] if line["outcome"] == "failed" else None
            counts.setdefault(name.split("::")[-2], []).append(found)
    return counts


def mean(counts):
    """A miss counts as the limit."""
    return statistics.geometric_mean(count or LIMIT for count in counts)


def describe(counts):
    missed = counts.count(None)
    return f"{mean(counts):.1f} ({f'missed {missed}' if missed else max(counts)})"


def spread(values):
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def build_peer(name, dependencies, port):
    folder = TARGET / "peers" / name
    (folder / "src").mkdir(parents=True, exist_ok=True)
    head = f'[package]\nname = "{name}-races"\nedition = "2024"\n[workspace]\n[dependencies]'
    listing = re.search(r"^races!\[.*?\]", (RACES / "tests/races/main.rs").read_text(), re.M | re.S)
    files = {"Cargo.toml": head + dependencies, "src/races.rs": listing[0]}
    files["src/main.rs"] = (HERE / f"{name}.rs").read_text()
    for module in "tasks.rs", "threads.rs":
        files[f"src/{module}"] = port((RACES / "tests/races" / module).read_text())
    for path, text in files.items():
        (folder / path).write_text(text)
    subprocess.run(["cargo", "build", "--quiet"], cwd=folder, check=True)
    return TARGET / f"debug/{name}-races"


def to_shuttle(source):
    source = re.sub(r"\bstd::(sync|thread)\b", r"shuttle::\1", source)
    return source + "\n#[allow(unused_imports)]\nuse crate::JoinAll;\n"


def output(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True).stdout.strip()


def races(seeds):
    shuttle, looped = build_peer("shuttle", SHUTTLE, to_shuttle), build_peer("looped", PLAIN, str)
    row("Race", "cargo runq", *(f"shuttle {it}" for it in STRATEGIES), "Looped on tokio")
    means = []
    for race, ours in schedules_to_fail(RACES, "--test races", seeds).items():
        counts = lambda it: [int(output(shuttle, race, it, seed)) or None for seed in range(seeds)]
        theirs = [] if race in NOT_PORTABLE else [counts(it) for it in STRATEGIES]
        seconds = output(looped, race)
        loop = f"{float(seconds):.3f} s" if seconds else "not in 5 s"
        row(race, describe(ours), *([describe(it) for it in theirs] or "-" * len(STRATEGIES)), loop)
        means += [[mean(it) for it in [ours, *theirs]]] if theirs else []
    row("Geometric mean", *(f"{mean(column):.1f}" for column in zip(*means)), "")


def fixed(_):
    for name, line in search(RACES, "--test races --schedules 10000 fixed").items():
        row(name, line["outcome"], line["schedules"])


def noise(seeds):
    words = "--features search --test search"
    quiet, noisy = (schedules_to_fail(CLIENTS, words, seeds, NOISE=it) for it in ("0", "18"))
    row("Race", "2 requests", "20 requests")
    for race in quiet:
        row(race, describe(quiet[race]), describe(noisy[race]))


def replay(_):
    def sampled(*words):
        command = [os.environ["CARGO_RUNQ"], "test", "--test", "verdicts", *words]
        text = subprocess.run(command, cwd=RACES, capture_output=True, text=True).stderr
        return re.search(r"sampled \[.*", text)[0], re.search(r"--replay (\S+)", text)[1]

    first = sampled("everything_at_once")
    with ThreadPoolExecutor(4) as pool:
        replays = list(pool.map(lambda _: sampled("--replay", first[1]), range(100)))
    row("Replays with the same message", f"{replays.count(first)} of {len(replays)}")


def seconds(words, **variables):
    began = time.perf_counter()
    lines = search(CLIENTS, f"--features search {words}", **variables)
    assert lines and all(line["outcome"] == "passed" for line in lines.values()), lines
    return time.perf_counter() - began


def cost(_):
    def each(flavour, options, forks):
        """Milliseconds for one more run of the test's body, in a fork or in the same process."""
        words = f"--test search cost::{flavour} {options} --schedules"
        few, many = (
            seconds(f"{words} {count if forks else 1}", REPEATS=str(1 if forks else count))
            for count in (10, 510)
        )
        return (many - few) * 2

    for options in "", "--no-preempt":
        seconds(f"--test search --test loopback {options} --schedules 1 cost::")
    row("Runtime", "In place, ms", "A schedule, ms", "Ratio", "With preemption, ms", "Ratio")
    for flavour in "current_thread", "multi_thread":
        kinds = [("--no-preempt", False), ("--no-preempt", True), ("", True)]
        rounds = [[each(flavour, *kind) for kind in kinds] for _ in range(5)]
        place, fork, preempt = (f"{statistics.median(it):.2f}" for it in zip(*rounds))
        ratio = lambda at: spread([it[at] / it[at - 1] for it in rounds])
        row(flavour, place, fork, ratio(1), preempt, ratio(2))

    def suite(cores):
        everyone = os.sched_getaffinity(0)
        os.sched_setaffinity(0, sorted(everyone)[:cores])
        # That test meets a bug in hyper-util.
        taken = seconds("--test loopback --schedules 200 -- --skip http2_requests_share")
        os.sched_setaffinity(0, everyone)
        return taken

    row("A suite on two cores against one", spread([suite(1) / suite(2) for _ in range(3)]))
    for count in 1000, 100_000:
        row(f"The command's peak memory over {count} schedules, MiB", f"{peak_memory(count):.1f}")

    def start(program):
        began = time.perf_counter()
        subprocess.run([program, "test", "--no-run"], cwd=RACES, capture_output=True, check=True)
        return time.perf_counter() - began

    added = [start(os.environ["CARGO_RUNQ"]) - start("cargo") for _ in range(6)][1:]
    row("Seconds added to cargo's, with nothing to build", spread(added))


def childrens_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def processor_time(folder, program, *words):
    before = childrens_time()
    subprocess.run([program, "test", *words], cwd=folder, capture_output=True, check=True)
    return childrens_time() - before


def plain(_):
    bodies = {
        "empty": "#[test] fn test_N() { assert_eq!(N + 1, 1 + N) }",
        "tokio": "#[tokio::test] async fn test_N() { tokio::task::yield_now().await }",
        "hash_map": "#[test] fn test_N() { assert!(std::collections::HashSet::new().insert(N)) }",
    }
    folder = TARGET / "plain"
    (folder / "tests").mkdir(parents=True, exist_ok=True)
    head = '[package]\nname = "plain"\nedition = "2024"\n[workspace]\n[dependencies]\n'
    (folder / "Cargo.toml").write_text(head + 'tokio = { version = "1", features = ["full", "test-util"] }')
    for name, body in bodies.items():
        tests = (body.replace("N", str(number)) for number in range(2000))
        (folder / f"tests/{name}.rs").write_text("\n".join(tests))

    row("2,000 tests", "Schedules each", "`cargo runq test`, s", "`cargo test`, s")
    for name in bodies:
        counts = {it["schedules"] for it in search(folder, f"--test {name}").values()}
        processor_time(folder, "cargo", "--test", name)
        programs = os.environ["CARGO_RUNQ"], "cargo"
        row(name, *counts, *(spread([processor_time(folder, it, "--test", name) for _ in range(3)]) for it in programs))


def first(_):
    row("Build", "Processor time", "Space added")
    with tempfile.TemporaryDirectory() as scratch:
        target, runq = Path(scratch, "target"), os.environ["CARGO_RUNQ"]
        size = lambda: int(output("du", "-sm", scratch).split()[0])
        for name, program in ("cargo test", "cargo"), ("First search", runq), ("Second project", runq):
            folder = shutil.copytree(REPOSITORY / "examples/seats", Path(scratch, name))
            before = size()
            taken = processor_time(folder, program, "--no-run", "--target-dir", target)
            row(name, f"{taken:.0f} s", f"{size() - before} MiB")


def slow(_):
    search(RACES, "--test limits once::empty")
    command = [os.environ["CARGO_RUNQ"], *"test --test limits --test-threads 1 -- spins:: ticks::".split()]
    printed = subprocess.run(command, cwd=RACES, capture_output=True, text=True).stderr
    for cells in dict.fromkeys(re.findall(r"(PASS|FAIL) \[ *(\S+)s\] \S+ (.*)", printed)):
        row(*reversed(cells))


def weak(_):
    tests = dict.fromkeys(["channel", "counter", "tasks", "map", "sort", "copy"], (RACES, "--test memory"))
    tests |= dict.fromkeys(["current_thread", "multi_thread"], (CLIENTS, "--features search --test search"))
    options, more = ("", "--weak-memory"), 40

    def run(name, option, schedules=1, **variables):
        """Milliseconds of processor time, and what was printed."""
        project, words = tests.get(name, tests["map"])
        words = f"test {words} {option} --schedules {schedules} --max-time 5m -- --exact cost::{name} --nocapture"
        command, before = [os.environ["CARGO_RUNQ"], *words.split()], childrens_time()
        ran = subprocess.run(command, cwd=project, env=os.environ | variables, capture_output=True, text=True)
        assert ran.returncode == 0 and f"({schedules} schedule" in ran.stderr, ran.stderr
        return (childrens_time() - before) * 1000, ran.stdout + ran.stderr

    def each(name, option):
        """One more schedule, which the option may change; and the same work once more in schedule 1."""
        repeats = {"counter": 400, "sort": 60}.get(name, 120)
        base, many, long = run(name, option), run(name, option, 1 + more), run(name, option, REPEATS=str(1 + repeats))
        return (many[0] - base[0]) / more, (long[0] - base[0]) / repeats

    row("Test", "A schedule, ms", "With the option", "Ratio", "Its body, ms", "With the option", "Ratio")
    for name in tests:
        for option in options:
            run(name, option)
        cells = []
        for pairs in zip(*(zip(*(each(name, option) for option in options)) for _ in range(3))):
            cells += [*(f"{statistics.median(it):.1f}" for it in zip(*pairs)), spread([it[1] / it[0] for it in pairs])]
        row(name, *cells)

    row("Run", "Peak memory, MiB", "With the option")
    for name, variables in ("Short", {}), ("30 times as long", {"REPEATS": "30"}), ("With 16 MiB more", {"MIB": "16"}):
        peaks = (re.search(r"VmHWM:(.*)kB", run("peak_memory", option, **variables)[1])[1] for option in options)
        row(name, *(f"{int(it) / 1024:.1f}" for it in peaks))


def peak_memory(schedules):
    """Of the command alone, as cargo's would hide it."""
    words = f"test --test races --schedules {schedules} load_then_store::fixed".split()
    child = subprocess.Popen([os.environ["CARGO_RUNQ"], *words], cwd=RACES, stderr=subprocess.DEVNULL)
    peak = 0
    while child.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.05)
    assert child.returncode == 0
    return peak / 1024


def main():
    steps = {step.__name__: step for step in (races, fixed, noise, replay, cost, plain, first, slow, weak)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=steps)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    if "CARGO_RUNQ" not in os.environ:
        subprocess.run(["cargo", "build", "--release", "-p", "cargo-runq"], cwd=REPOSITORY, check=True)
        os.environ["CARGO_RUNQ"] = str(TARGET / "release/cargo-runq")
    os.environ["RUST_BACKTRACE"] = "0"
    steps[arguments.step](arguments.seeds)


main()
