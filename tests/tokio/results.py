"""Runs suites, and judges the results against suites.toml."""

import json
import os
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LEAST_SHARE, LEAST_SEARCHED = 0.97, 0.9
# A test that hangs fails alone, by name. Some of the exceptions hang.
SECONDS, SECONDS_FOR_EXCEPTIONS = 180, 5
# Some tests race against real time, on tokio too, and lose on a busy machine.
RETRIES, MOST_RETRIED = 4, 20
# Many of the tests sleep.
THREADS = 2 * os.cpu_count()
# The tests of promises that tokio does not make, so they never run on it.
BEYOND_TOKIO = "beyond_tokio::"


def run(runq, folder, suites, options):
    """Returns the lines of the report of `cargo runq test`."""
    report = folder / "report.jsonl"
    report.unlink(missing_ok=True)
    command = [runq, "test", "--report", report, *selection(suites), *options]
    if (status := subprocess.run(command, cwd=folder).returncode) not in (0, 1):
        raise SystemExit(f"`cargo runq test` ended with status {status}")
    return [json.loads(line) for line in report.read_text().splitlines()]


def check(runq, folder, suites):
    """Runs each test for real, and returns the faults."""
    host = re.search(r"host: (.*)", subprocess.check_output(["rustc", "-vV"], text=True))[1]

    def real(seconds, threads, filters):
        runner = " ".join(deadline(seconds))
        os.environ[f"CARGO_TARGET_{host.upper().replace('-', '_')}_RUNNER"] = runner
        options = ["--real", f"--test-threads={threads}", "--", "--quiet", "--exact", *filters]
        lines = run(runq, folder, suites, options)
        return {(it["package"], it["target"], it["test"]): it for it in lines}

    listed = {(suite.package, test) for suite in suites for test in suite.exceptions}
    results = real(SECONDS, THREADS, [f"--skip={test}" for _, test in listed])
    if listed:
        print("These tests are listed as exceptions, so they should fail:")
        results |= real(SECONDS_FOR_EXCEPTIONS, THREADS, [test for _, test in listed])
    # Our own tests do not race against time, so one that fails only at times has found a fault.
    fetched = {suite.package for suite in suites if suite.version}
    for _ in range(RETRIES):
        surprises = [
            (package, target, test)
            for (package, target, test), it in results.items()
            if package in fetched and (it["outcome"] == "failed") != ((package, test) in listed)
        ]
        if not 0 < len(surprises) <= MOST_RETRIED:
            break
        print("Trying again, one at a time:", *(test for _, _, test in surprises))
        again = real(SECONDS, 1, [test for _, _, test in surprises])
        results |= {it: again[it] for it in surprises}
    return [f"{suite.name}: {fault}" for suite in suites for fault in judge(suite, results.values())]


def judge(suite, lines):
    ran = [it for it in lines if it["package"] == suite.package and it["outcome"] != "ignored"]
    failed = {it["test"]: it["reason"] for it in ran if it["outcome"] != "passed"}
    beyond = [it for it in ran if it["test"].startswith(BEYOND_TOKIO)]
    shared = [it for it in ran if not it["test"].startswith(BEYOND_TOKIO)]
    passed = sum(it["outcome"] == "passed" for it in shared)
    print(f"{suite.name}: {passed} pass, of {suite.passes_on_tokio} that pass on tokio {suite.tokio}")
    if beyond:
        print(f"{suite.name}: {sum(it['outcome'] == 'passed' for it in beyond)} pass beyond tokio")
    if len(shared) != suite.passes_on_tokio:
        yield f"{len(shared)} tests ran, not {suite.passes_on_tokio}"
    if len(beyond) != suite.beyond_tokio:
        yield f"{len(beyond)} tests ran beyond tokio, not {suite.beyond_tokio}"
    if passed < LEAST_SHARE * suite.passes_on_tokio:
        yield f"fewer than {LEAST_SHARE:.0%} pass"
    for test in sorted(failed.keys() - suite.exceptions.keys()):
        yield f"{test} failed: {failed[test]}"
    for test in sorted(suite.exceptions.keys() - failed.keys()):
        yield f"{test} is listed as an exception, but did not fail"


def check_search(runq, folder, suites):
    """Runs the first schedule of each test, and yields the faults."""
    lines = run(runq, folder, suites, ["--schedules=1", "--quiet"])
    for suite in suites:
        ran = [it for it in lines if it["package"] == suite.package and it["outcome"] != "ignored"]
        rest = {it["test"]: it for it in ran if it["outcome"] != "passed"}
        passed = len(ran) - len(rest)
        print(f"{suite.name}: {passed} pass in the simulation, of {suite.passes_on_tokio}")
        if passed < LEAST_SEARCHED * suite.passes_on_tokio:
            yield f"{suite.name}: fewer than {LEAST_SEARCHED:.0%} pass in the simulation"
        for test in sorted(rest.keys() - suite.unsearched.keys()):
            yield f"{suite.name}: {test} is {rest[test]['outcome']}: {rest[test]['reason']}"
        for test in sorted(suite.unsearched.keys() - rest.keys()):
            yield f"{suite.name}: {test} is listed as unsearched, but passed"


def tally(runq, folder, suites, options):
    """Runs the suites with other options, and prints how many tests had each outcome."""
    lines = run(runq, folder, suites, options)
    for suite in suites:
        outcomes = Counter(it["outcome"] for it in lines if it["package"] == suite.package)
        print(f"{suite.name}: {dict(outcomes)}")
    return [f"{it['package']}: {it['test']} failed" for it in lines if it["outcome"] == "failed"]


def baseline(folder, suites):
    """Runs each test on tokio itself, in a process of its own too, and returns the faults."""
    command = ["cargo", "test", "--no-run", "--message-format=json-render-diagnostics"]
    output = subprocess.check_output(command + selection(suites), cwd=folder, text=True)
    binaries = [it for it in map(json.loads, output.splitlines()) if it.get("executable")]
    faults = []
    for suite in suites:
        home = folder / suite.crate
        own = [it["executable"] for it in binaries if Path(it["manifest_path"]).parent == home]
        tests = [(it, name) for it in own for name in names(it) - names(it, "--ignored")]
        tests = [it for it in tests if not it[1].startswith(BEYOND_TOKIO)]

        def fails(test):
            command = [*deadline(SECONDS), test[0], "--exact", test[1]]
            done = subprocess.run(command, cwd=home, stdin=subprocess.DEVNULL, capture_output=True)
            return done.returncode != 0

        with ThreadPoolExecutor(THREADS) as pool:
            failed = [test[1] for test, fault in zip(tests, pool.map(fails, tests)) if fault]
        passed = len(tests) - len(failed)
        print(f"{suite.name}: {passed} pass on tokio {suite.tokio}")
        faults += [f"{suite.name}: {test} fails on tokio" for test in failed]
        if passed != suite.passes_on_tokio:
            faults.append(f"{suite.name}: `passes_on_tokio` should be {passed}")
    return faults


def names(binary, *options):
    listed = subprocess.check_output([binary, "--list", "--format=terse", *options], text=True)
    return set(re.findall(r"^(.*): test$", listed, flags=re.M))


def deadline(seconds):
    return ["timeout", "--foreground", "--kill-after=5", str(seconds)]


def selection(suites):
    return [f"--package={suite.package}" for suite in suites]
