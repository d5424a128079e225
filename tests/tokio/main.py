"""Compares the crate that `cargo runq` swaps in with tokio.

With no step, it runs `api`, and `suites` for the newest tokio.

steps:
  api       compares the public APIs, for the oldest and the newest tokio
  suites    runs the suites under `cargo runq test --real`, and judges them by suites.toml
  baseline  runs the suites on tokio itself, and checks the counts in suites.toml
  searched  runs one schedule of each test of the suites that use descriptors, and judges them
  run       runs the suites under `cargo runq test` with the options that follow `--`
  prepare   only fetches the suites, and prints the folders of their workspaces

The suites and their builds are kept in the folder that RUNQ_SUITES names, or else in target/suites.
CARGO_RUNQ may name a build of the command.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import api
import prepare
import results

REPOSITORY = Path(__file__).resolve().parents[2]
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")


def main():
    suites = prepare.read_suites()
    parser = argparse.ArgumentParser(
        ".ci/tokio", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = ["api", "suites", "baseline", "searched", "run", "prepare"]
    parser.add_argument("step", nargs="?", choices=steps)
    parser.add_argument("--suite", action="append", choices=[it.name for it in suites])
    words = [*sys.argv[1:], "--"]
    arguments = parser.parse_args(words[: words.index("--")])
    options = words[words.index("--") + 1 : -1]
    step, root = arguments.step, Path(os.environ.get("RUNQ_SUITES", TARGET / "suites")).resolve()

    sys.stdout.reconfigure(line_buffering=True)
    runq = None if step in ("baseline", "prepare") else build_command()
    os.environ["CARGO_TARGET_DIR"] = str(root / "target")
    os.environ["RUST_BACKTRACE"] = "0"
    workspaces = {
        version: prepare.workspace(root, [it for it in suites if it.tokio == version])
        for version in dict.fromkeys(it.tokio for it in suites)
    }
    faults = api.check(runq, workspaces, root / "target") if step in (None, "api") else []
    usual = [it for it in suites if (it.is_searched if step == "searched" else step or not it.is_extra)]
    names = arguments.suite or [it.name for it in usual]
    for version, folder in workspaces.items():
        if not (wanted := [it for it in suites if it.name in names and it.tokio == version]):
            continue
        match step:
            case None | "suites":
                faults += results.check(runq, folder, wanted)
            case "baseline":
                faults += results.baseline(folder, wanted)
            case "searched":
                faults += results.check_search(runq, folder, wanted)
            case "run":
                faults += results.tally(runq, folder, wanted, options)
            case "prepare":
                print(folder)
    sys.exit("\n".join(faults) or None)


def build_command():
    if "CARGO_RUNQ" in os.environ:
        return Path(os.environ["CARGO_RUNQ"])
    subprocess.run(["cargo", "build", "--package=cargo-runq"], cwd=REPOSITORY, check=True)
    return TARGET / "debug/cargo-runq"


try:
    main()
except subprocess.CalledProcessError as error:
    sys.exit(f"`{' '.join(map(str, error.cmd))}` ended with status {error.returncode}")
