"""What the checks on published crates' suites share: the command, and a workspace of the suites."""

import os
import subprocess
import tomllib
from pathlib import Path

import prepare

REPOSITORY = Path(__file__).resolve().parents[2]
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
TOKIO = "1.55.1"


def set_up(name, listing):
    """Returns the command, the folder of the workspace `name`, and the suites of the file `listing` by name.

    It also sets this process's environment, so that every later build shares one target folder.
    """
    if not (runq := os.environ.get("CARGO_RUNQ")):
        subprocess.run(["cargo", "build", "--package=cargo-runq"], cwd=REPOSITORY, check=True)
        runq = TARGET / "debug/cargo-runq"
    root = Path(os.environ.get("RUNQ_SUITES", TARGET / "suites")).resolve()
    os.environ |= {"CARGO_TARGET_DIR": str(root / "target"), "RUST_BACKTRACE": "0"}
    entries = tomllib.loads(listing.read_text())
    suites = {crate: prepare.Suite(crate, crate, TOKIO, 0, **entry) for crate, entry in entries.items()}
    return runq, prepare.workspace(root / name, list(suites.values()), debug="line-tables-only"), suites
