//! Where a task waits, from a backtrace taken when its waker was cloned.
//!
//! std gives a backtrace only as text: a line with a function, then `at file:line:column`.

use std::backtrace::Backtrace;
use std::env;
use std::path::Path;

use crate::sim::model::Place;

/// Files of ours that tell where the others are. The second is generic code, which has line tables
/// even if only the user's crate is built with them.
const OWN_FILES: [&str; 3] = ["sim/run/start.rs", "runq/task/cell.rs", "sim/run/process/"];
/// The frames of ours outside which a poll does not reach.
const POLLERS: [&str; 2] = ["runq/run", "runq/task/cell.rs"];
/// What the paths of std and of other crates have in them.
const LIBRARY_PATHS: [&str; 8] = [
    "/runq/crates/",
    "/runq/projects/",
    "/rustc/",
    "/rustlib/",
    "/rust/deps/",
    "/registry/src/",
    "/git/checkouts/",
    "/vendor/",
];

#[derive(Default)]
pub(super) struct Resolver {
    has_looked: bool,
    has_seen_lines: bool,
}

impl Resolver {
    /// The innermost frame of the poll that is not a library's.
    pub fn place(&mut self, backtrace: &Backtrace) -> Option<Place> {
        let text = backtrace.to_string().replace('\\', "/");
        let files = text.lines().filter_map(|it| it.trim().strip_prefix("at "));
        let files = files.filter(|file| file.contains(".rs:"));
        let split_own = |file| OWN_FILES.iter().find_map(|own| str::split_once(file, own));
        let own_directory = files.clone().find_map(split_own).map(|it| it.0);
        let is_library = |file: &str| LIBRARY_PATHS.iter().any(|part| file.contains(part));
        self.has_looked = true;
        self.has_seen_lines |= own_directory.is_some_and(|own| {
            let is_users = |file: &str| !file.starts_with(own) && !is_library(file);
            files.clone().any(is_users)
        });

        let mut inside = None;
        for file in files {
            if let Some(own) = file.strip_prefix(own_directory?) {
                if POLLERS.iter().any(|poller| own.starts_with(poller)) {
                    return None;
                }
                inside = None;
            } else if is_library(file) {
                inside = crate_file(file).or(inside);
            } else {
                let file =
                    from_workspace(file).unwrap_or_else(|| file.trim_start_matches("./").into());
                return Some(Place { file, inside });
            }
        }
        None
    }

    /// Whether there were backtraces, and not one had a line of the user's.
    pub fn lacks_line_tables(&self) -> bool {
        self.has_looked && !self.has_seen_lines
    }
}

/// The innermost frame in another crate, for a task that has none of the user's.
pub(super) fn in_dependency(backtrace: &Backtrace) -> Option<Place> {
    let file = backtrace.to_string().lines().find_map(in_crate)?;
    Some(Place { file, inside: None })
}

/// A backtrace's paths start from the current directory, which cargo makes the package's. Those of
/// panics and spawns start from the workspace, and one report should not mix the two.
fn from_workspace(file: &str) -> Option<String> {
    let current = env::current_dir().ok()?;
    let is_workspace = |directory: &&Path| directory.join("Cargo.lock").is_file();
    let workspace = current.ancestors().find(is_workspace)?;
    let file = current.join(file.trim_start_matches("./"));
    let relative = file.strip_prefix(workspace).ok()?;
    Some(relative.to_str()?.replace('\\', "/"))
}

/// `tokio-1.47.0/src/sync/mutex.rs`, from a path into cargo's registry.
fn crate_file(file: &str) -> Option<String> {
    Some(in_crate(file)?.split(':').next()?.to_owned())
}

/// `cargo runq` keeps its own copy of tokio's source.
fn in_crate(file: &str) -> Option<String> {
    let in_copy = || Some(file.split_once("/runq/crates/")?.1.split_once("/base/")?.1);
    let in_registry = || {
        Some(
            file.split_once("/registry/src/")?
                .1
                .split_once('/')?
                .1
                .to_owned(),
        )
    };
    in_copy()
        .map(|path| format!("tokio/{path}"))
        .or_else(in_registry)
}
