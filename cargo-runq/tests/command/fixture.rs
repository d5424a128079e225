//! A project in a temporary folder, and what the command made of it.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// The variables that would change what these tests see.
const CLEARED: [&str; 11] = [
    "CARGO_BUILD_TARGET",
    "CARGO_INCREMENTAL",
    "CARGO_TERM_COLOR",
    "GITHUB_ACTIONS",
    "RUNQ_MAX_TIME",
    "RUNQ_REPLAY",
    "RUNQ_SCHEDULES",
    "RUNQ_SEED",
    "RUSTC_WRAPPER",
    "RUSTFLAGS",
    "RUST_TEST_THREADS",
];

pub struct Fixture {
    /// Its path has a space.
    pub root: PathBuf,
    folder: TempDir,
    /// The projects share a target folder, where their programs have the same names.
    _turn: MutexGuard<'static, ()>,
}

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Fixture {
    pub fn empty() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("my project");
        fs::create_dir(&root).unwrap();
        Self {
            root,
            folder,
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// A project in this repository, which is only read.
    pub fn checked_in(path: &str) -> Self {
        Self {
            root: Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path),
            ..Self::empty()
        }
    }

    /// The package `app`, with the rest of its manifest and its `main.rs`.
    pub fn app(manifest: &str, main: &str) -> Self {
        let fixture = Self::empty();
        fixture
            .package(".", "app", manifest)
            .file("src/main.rs", main);
        fixture
    }

    pub fn package(&self, folder: &str, name: &str, rest: &str) -> &Self {
        let head = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n");
        self.file(&format!("{folder}/Cargo.toml"), &(head + rest))
    }

    pub fn file(&self, path: &str, text: &str) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub fn script(&self, path: &str, body: &str) -> &Self {
        self.file(path, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// `cargo runq` with these words.
    pub fn command(&self, words: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_cargo-runq"), &format!("runq {words}"))
    }

    pub fn runq(&self, words: &str) -> Ran {
        run(&mut self.command(words))
    }

    pub fn cargo(&self, words: &str) -> Ran {
        run(&mut self.program(env!("CARGO"), words))
    }

    /// The triple of this machine.
    pub fn host(&self) -> String {
        let version = self.cargo("-vV").stdout;
        let host = version.lines().find_map(|it| it.strip_prefix("host: "));
        host.unwrap().to_owned()
    }

    /// That of `report.jsonl`, in the temporary folder.
    pub fn report_path(&self) -> PathBuf {
        self.folder.path().join("my project/report.jsonl")
    }

    /// The lines of `report.jsonl`, by the test's name.
    pub fn report(&self) -> BTreeMap<String, Value> {
        let entry = |line: &str| {
            let line: Value = serde_json::from_str(line).unwrap();
            (line["test"].as_str().unwrap().to_owned(), line)
        };
        let text = fs::read_to_string(self.report_path()).unwrap();
        text.lines().map(entry).collect()
    }

    /// The time stamp of each file and folder, but for `target` and the root.
    pub fn stamps(&self) -> BTreeMap<PathBuf, SystemTime> {
        let entries = WalkDir::new(&self.root).min_depth(1).into_iter();
        let entries = entries
            .filter_entry(|it| it.file_name() != "target")
            .flatten();
        let stamp = |path: &Path| fs::metadata(path).unwrap().modified().unwrap();
        entries
            .map(|it| (it.path().to_owned(), stamp(it.path())))
            .collect()
    }

    pub fn program(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(words.split_whitespace())
            .current_dir(&self.root);
        command.env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects"),
        );
        command.env("RUST_BACKTRACE", "0");
        for name in CLEARED {
            command.env_remove(name);
        }
        command
    }
}

pub fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// It succeeded, and this was its whole standard output.
    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert_eq!(self.exits(0).stdout.trim_end(), text, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stderr.contains(text),
            "no `{text}` in:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.stderr.contains(text), "`{text}` in:\n{}", self.stderr);
        self
    }
}

pub const DEADLINE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(start.elapsed() < DEADLINE, "it did not happen in time");
        thread::sleep(Duration::from_millis(10));
    }
}
