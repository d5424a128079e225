"""Fetches the suites from the registry, and makes workspaces of them.

The tests are not changed, but for those left out. A crate's test files become the modules of one
binary, which builds several times faster than a binary for each.
"""

import json
import re
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).parent
TOKIO_FEATURES = ["full", "test-util"]


@dataclass
class Suite:
    """An entry of suites.toml."""

    name: str
    crate: str
    tokio: str
    passes_on_tokio: int
    version: str | None = None
    beyond_tokio: int = 0
    is_extra: bool = False
    is_searched: bool = False
    is_joined: bool = True
    unjoined: list[str] = field(default_factory=list)
    only: str = ""
    has_sizes_of_miri: bool = False
    features: list[str] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    dev_dependencies: dict[str, dict] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    left_out_files: list[str] = field(default_factory=list)
    exceptions: dict[str, str] = field(default_factory=dict)
    unsearched: dict[str, str] = field(default_factory=dict)

    @property
    def package(self):
        # Not the crate's own name, which other suites take from the registry.
        return f"{self.crate}-suite"


def read_suites():
    entries = tomllib.loads((HERE / "suites.toml").read_text())
    return [Suite(name, **{"crate": name, **entry}) for name, entry in entries.items()]


def workspace(root, suites, debug=0):
    """Makes a workspace under `root` for suites with one version of tokio, and returns its folder."""
    folder = root / f"tokio-{suites[0].tokio}"
    members = [suite.crate for suite in suites]
    profile = {"dev": {"debug": debug, "incremental": False}}
    manifest = {"workspace": {"members": members, "resolver": "3"}, "profile": profile}
    write(folder / "Cargo.toml", to_toml(manifest))
    for suite in suites:
        source = fetch(suite.crate, suite.version) if suite.version else HERE / suite.crate
        for path, text in package(suite, source).items():
            write(folder / suite.crate / path, text)
        for path in (it for pattern in suite.other_files for it in source.glob(pattern)):
            write(folder / suite.crate / path.relative_to(source), path.read_bytes())
        for path in suite.folders:
            (folder / suite.crate / path).mkdir(exist_ok=True)
    return folder


def fetch(crate, version):
    """Returns the folder in which cargo keeps a crate's source."""
    with tempfile.TemporaryDirectory() as scratch:
        manifest = {
            "package": {"name": "fetch", "edition": "2021"},
            "lib": {"path": "lib.rs"},
            "dependencies": {crate: f"={version}"},
            "workspace": {},
        }
        write(Path(scratch, "Cargo.toml"), to_toml(manifest))
        command = ["cargo", "metadata", "--quiet", "--format-version=1"]
        packages = json.loads(subprocess.check_output(command, cwd=scratch))["packages"]
    found = next(it for it in packages if (it["name"], it["version"]) == (crate, version))
    return Path(found["manifest_path"]).parent


def package(suite, source):
    """Returns the text of each file of a suite's package."""
    is_tokio = suite.crate == "tokio"
    paths = [*source.glob("tests/**/*.rs"), *([] if is_tokio else source.glob("src/**/*.rs"))]
    files = {str(path.relative_to(source)): path.read_text() for path in paths}
    for path in suite.left_out_files:
        del files[path]
    is_wanted = lambda path: path.count("/") > 1 or path.startswith(("src/", f"tests/{suite.only}"))
    files = {"src/lib.rs": "", **{path: text for path, text in files.items() if is_wanted(path)}}
    for path in filter(lambda it: suite.has_sizes_of_miri and it.startswith("tests/"), files):
        files[path] = re.sub(r"(?<=[( ])miri(?=[),])", "all()", files[path])
    for path, names in suite.left_out.items():
        for name in names:
            pattern = rf"^ *((async )?fn {name}\(|use {name} as _;)"
            files[path], count = re.subn(pattern, r"#[cfg(any())] \g<0>", files[path], flags=re.M)
            if count != 1:
                raise SystemExit(f"{suite.name}: {path} has {count} items named `{name}`")

    original = tomllib.loads((source / "Cargo.toml").read_text())
    manifest = {
        "package": {
            "name": suite.package,
            "autobins": False,
            "autotests": False,
            **pick(original["package"], "version", "edition", "homepage"),
        },
        "lib": {"name": "empty" if is_tokio else suite.crate.replace("-", "_"), "doctest": False},
        "test": join_tests(files, suite),
        "lints": {"rust": {"warnings": "allow"}},
        **dependencies(suite, original, "\n".join(files.values())),
    }
    return {**files, "Cargo.toml": to_toml(manifest)}


def join_tests(files, suite):
    """Adds a root file that has the test files as its modules, and returns the test targets."""
    targets, modules = [{"name": "joined", "path": "joined.rs"}], []
    for root in sorted(files):
        if not (match := re.fullmatch(r"tests/(\w+)(/main)?\.rs", root)):
            continue
        name = match[1]
        # A test that starts its own binary names another test in it.
        if not suite.is_joined or root in suite.unjoined or "current_exe" in files[root]:
            targets.append({"name": name, "path": root})
            continue
        for path in files:
            if path == root or path.startswith(f"tests/{name}/") and match[2]:
                files[path] = re.sub(r"(?<![$\w])crate::", f"crate::{name}::", files[path])
        modules.append(f'#[path = "{root}"]\nmod r#{name};\n')
    files["joined.rs"] = "".join(modules)
    return targets


def dependencies(suite, original, code):
    """The features and dependencies, without the dev-dependencies that no test uses."""

    def used(table):
        uses = lambda name: re.search(rf"\b{name}::|::{name}]|extern crate {name};", code)
        names = [it for it in table if uses(it.replace("-", "_"))]
        return pick(table, *names)

    def adapt(tables):
        normal, dev = tables.get("dependencies", {}), tables.get("dev-dependencies", {})
        if suite.crate == "tokio":
            # Its tests also see its own dependencies.
            normal, dev = {}, {name: {**it, "optional": False} for name, it in (normal | dev).items()}
        return {"dependencies": normal, "dev-dependencies": used(dev)}

    result = adapt(original)
    result["dev-dependencies"] |= suite.dev_dependencies
    result["target"] = {cfg: adapt(tables) for cfg, tables in original.get("target", {}).items()}
    features = original.get("features", {})
    tokio = {"version": f"={suite.tokio}", "features": TOKIO_FEATURES}
    if suite.crate == "tokio":
        # The tests' `cfg` gates ask their own package for tokio's features.
        result["features"] = {name: [] for name in [*features, *features["full"]]}
        result["features"]["default"] = TOKIO_FEATURES + features["full"]
        result["dependencies"]["tokio"] = tokio
    else:
        result["features"] = {**features, "default": features.get("default", []) + suite.features}
        result["dev-dependencies"]["tokio"] = tokio
    return result


def pick(table, *keys):
    return {key: table[key] for key in keys if key in table}


def to_toml(table):
    def value(it):
        if isinstance(it, dict):
            return "{ " + ", ".join(pairs(it)) + " }"
        if isinstance(it, list):
            return "[" + ", ".join(map(value, it)) + "]"
        return json.dumps(it)

    def pairs(table):
        return [f"{json.dumps(key)} = {value(it)}" for key, it in table.items()]

    return "".join(f"[{name}]\n" + "\n".join(pairs(it)) + "\n\n" for name, it in tables(table))


def tables(manifest):
    for name, it in manifest.items():
        if isinstance(it, list):
            yield from ((f"[{name}]", entry) for entry in it)
        else:
            yield name, it


def write(path, contents):
    """Leaves a file alone if it has these contents, so that cargo does not build it again."""
    contents = contents.encode() if isinstance(contents, str) else contents
    if not path.exists() or path.read_bytes() != contents:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
