"""Compares the public API of the swapped-in crate with tokio's."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

from prepare import write
from surface import Surface

# Only rustdoc gets the variable, since build scripts watch it. Some public items have hidden homes.
RUSTDOC = """#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Zunstable-options --output-format=json --document-hidden-items
"""


def check(runq, workspaces, target):
    """Takes the workspaces by tokio's version, newest first, and returns the faults."""
    allowed = tomllib.loads(Path(__file__).with_name("api.toml").read_text())
    differences, newest = set(), None
    for version, folder in workspaces.items():
        theirs = surface(folder / "Cargo.toml", ["tokio"], target)
        ours = surface(shadow(runq, folder), ["tokio", "runq-tokio-base"], target)
        theirs = with_new_names(theirs, ours)
        newest = newest or theirs
        # The layer is the same for every version, so it has the newest one's items.
        missing = {f"- {it}" for it in theirs - ours if not is_implied(it, ours)}
        added = {f"+ {it}" for it in ours - theirs - newest if not is_unwind_safety(it)}
        print(f"tokio {version}: {len(theirs)} facts, {len(missing)} missing, {len(added)} added")
        differences |= missing | added
    faults = sorted(differences - allowed.keys(), key=lambda it: it[2:])
    return faults + [f"api.toml is stale: {it}" for it in allowed.keys() - differences]


def with_new_names(theirs, ours):
    """Renames each struct of an old release whose name is now an alias."""
    for old, new in re.findall(r"^type_alias (\S+): ([\w:]+)", "\n".join(ours), flags=re.M):
        if any(it.startswith(f"struct {old}") for it in theirs):
            theirs = {it.replace(old, new) for it in theirs}
    return theirs


def is_unwind_safety(line):
    """Having these traits where tokio lacks them breaks no caller."""
    return line.startswith("impl core::panic::unwind_safe::")


def is_implied(line, lines):
    """Whether `lines` has the same unwind safety under fewer conditions."""

    def split(line):
        head, _, bounds = line.partition(" where ")
        return head, set(bounds.split("; ")) - {""}

    head, bounds = split(line)
    alike = (split(it) for it in lines if it.startswith(head))
    return is_unwind_safety(line) and any(it == head and own <= bounds for it, own in alike)


def shadow(runq, folder):
    """The manifest that `cargo runq` gives to cargo in place of the workspace's own."""
    command = [runq, "check", "--quiet", "--package=tokio-suite"]
    subprocess.run(command, cwd=folder, check=True)
    projects = Path(os.environ["CARGO_TARGET_DIR"], "runq/projects")
    return next(projects.glob(f"{folder.name}-*/shadow/members{folder}/Cargo.toml"))


def surface(manifest, packages, target):
    rustdoc, output = target / "rustdoc-json", target / "runq"
    write(rustdoc, RUSTDOC)
    rustdoc.chmod(0o755)
    command = ["cargo", "doc", "--quiet", "--no-deps", "--manifest-path", manifest]
    command += ["--target-dir", output, "--package=tokio-suite"]
    command += [f"--package={it}" for it in packages]
    subprocess.run(command, env=os.environ | {"RUSTDOC": rustdoc}, check=True)
    files = [output / f"doc/{it.replace('-', '_')}.json" for it in packages]
    lines = Surface(*(json.loads(it.read_text()) for it in files)).lines
    for file in files:
        file.unlink()
    return lines
