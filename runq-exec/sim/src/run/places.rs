//! The line of the user's that a backtrace was taken at.

use std::env;
use std::path::Path;

use runq_exec_search::model::Place;

use super::frames::Frames;

/// Our crates that a test's backtrace may pass through, each with a path that only it has. The first
/// is generic code, which has line tables even if only the user's crate is built with them.
const OWN_CRATES: [(&str, &str); 6] = [
    ("core", "/src/runq/task/cell.rs"),
    ("core", "/src/runq/run/"),
    ("sim", "/src/run/one_thread/"),
    ("search", "/src/search/runner.rs"),
    ("harness", "/src/process/"),
    ("hyper", "/src/served_stream.rs"),
];
/// The files of ours that call a poll. Frames further out are no part of it.
const POLLERS: [&str; 2] = ["runq/run", "runq/task/cell.rs"];
/// The harness's file that calls a thread's function. It also has calls that such a function makes.
/// If it has no lines, the backtrace ends there anyway.
const THREAD_STARTER: &str = "threads.rs";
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

/// Code that only wraps an atomic operation or a plain lock, and says nothing of its purpose.
const SHIMS: [&str; 8] = [
    "/loom/",
    "/loom.rs",
    "/util/atomic_cell.rs",
    "parking_lot",
    "lock_api-",
    "portable-atomic",
    "crossbeam-utils-",
    "scopeguard-",
];
/// The most dependencies whose lines are given for one stop.
const NAMED_CRATES: usize = 3;

/// The frames of one poll, as far out as the user's code.
#[derive(Default)]
struct Call {
    users_line: Option<String>,
    /// The lines in other crates that it led to, innermost first.
    in_dependencies: Vec<String>,
}

impl Call {
    fn of(frames: &Frames) -> Self {
        let mut call = Self::default();
        let own_directory = own_directory(frames);
        if !can_tell_ours(own_directory) {
            return call;
        }
        for file in frames.files() {
            if let Some(own) = in_own_crate(own_directory, file) {
                let starts_thread =
                    own.starts_with(THREAD_STARTER) && !call.in_dependencies.is_empty();
                if starts_thread || POLLERS.iter().any(|poller| own.starts_with(poller)) {
                    break;
                }
                call.in_dependencies.clear();
            } else if is_library(file) {
                call.in_dependencies.extend(in_crate(file));
            } else {
                let relative = || file.trim_start_matches("./").into();
                call.users_line = Some(from_workspace(file).unwrap_or_else(relative));
                break;
            }
        }
        call
    }

    /// The innermost line in each dependency that is no shim, outermost first.
    fn dependency_lines(&self) -> Vec<&str> {
        let all = self.in_dependencies.iter().map(String::as_str);
        let is_shim = |line: &str| SHIMS.iter().any(|shim| line.contains(shim));
        let mut lines = Vec::from_iter(all.clone().filter(|line| !is_shim(line)));
        if lines.is_empty() {
            // The user's own call of such a crate is best described by the operation itself.
            lines.extend(all.take(1));
        }
        lines.dedup_by_key(|line| line.split('/').next());
        lines.truncate(NAMED_CRATES);
        lines.reverse();
        lines
    }
}

/// The user's innermost line in the poll, and the file of a dependency that it called.
pub fn of_call(frames: &Frames) -> Option<Place> {
    let call = Call::of(frames);
    let called = call.in_dependencies.last();
    Some(Place {
        file: call.users_line?,
        inside: called.and_then(|it| Some(it.split(':').next()?.to_owned())),
    })
}

/// Like `of_call`, with a dependency's line for a task that has none of the user's.
pub fn of_any_call(frames: &Frames) -> Option<Place> {
    of_call(frames).or_else(|| of_stop(frames))
}

/// Where a thread was stopped in the middle of a call, down to the lines of its dependencies.
pub fn of_stop(frames: &Frames) -> Option<Place> {
    let call = Call::of(frames);
    let mut lines = call.dependency_lines().into_iter();
    let file = (call.users_line.as_deref()).or_else(|| lines.next())?;
    let inside = Vec::from_iter(lines.filter_map(|line| Some(line.rsplit_once(':')?.0)));
    Some(Place {
        file: file.to_owned(),
        inside: (!inside.is_empty()).then(|| inside.join(", then ")),
    })
}

/// False if the binary has no line tables for the user's code.
pub(super) fn has_users_line(frames: &Frames) -> bool {
    let own = own_directory(frames);
    let is_users = |file| in_own_crate(own, file).is_none() && !is_library(file);
    can_tell_ours(own) && frames.files().any(is_users)
}

/// In a search that preempts only core has lines, and a plain thread may never pass through it. But
/// our crates are then among the libraries, so none can be taken for the user's.
fn can_tell_ours(own_directory: Option<&str>) -> bool {
    own_directory.is_some() || cfg!(runq_preempt)
}

/// What comes before the name of each of our crates, in a checkout or in cargo's registry.
fn own_directory(frames: &Frames) -> Option<&str> {
    frames.files().find_map(|file| {
        OWN_CRATES.iter().find_map(|(name, path)| {
            let folder = file.split_once(path)?.0;
            // In the registry a version follows.
            let (directory, rest) = folder.rsplit_once(name)?;
            (!rest.contains('/')).then_some(directory)
        })
    })
}

/// The path under `src`, if `file` is in one of our crates.
fn in_own_crate<'a>(directory: Option<&str>, file: &'a str) -> Option<&'a str> {
    let (folder, path) = file.strip_prefix(directory?)?.split_once("/src/")?;
    let name = folder.split('-').next();
    OWN_CRATES
        .iter()
        .any(|it| Some(it.0) == name)
        .then_some(path)
}

fn is_library(file: &str) -> bool {
    LIBRARY_PATHS.iter().any(|part| file.contains(part))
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

/// A path from its crate's folder on, if it is a dependency's.
fn in_crate(file: &str) -> Option<String> {
    let after = |folder| Some(file.split_once(folder)?.1);
    // `cargo runq` keeps its own copy of tokio's source.
    if let Some(ours) = after("/runq/crates/") {
        return Some(format!("tokio/{}", ours.split_once("/base/")?.1));
    }
    let in_registry = after("/registry/src/").and_then(|it| Some(it.split_once('/')?.1));
    let elsewhere = || after("/git/checkouts/").or_else(|| after("/vendor/"));
    in_registry.or_else(elsewhere).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Frame;

    fn frames(files: &[&str]) -> Frames {
        let frame = |&file: &&str| Frame {
            function: String::new(),
            file: Some(file.into()),
        };
        Frames(files.iter().map(frame).collect())
    }

    #[test]
    fn a_thread_of_a_dependency_has_that_dependencys_line() {
        let frames = frames(&[
            "/ours/harness/src/process/mod.rs:1:1",
            "/ours/harness/src/threads.rs:2:1",
            "/registry/src/index/store-1.0.0/src/log.rs:3:1",
            "/rustc/library/std/src/thread/mod.rs:4:1",
            "/ours/harness/src/threads.rs:5:1",
        ]);
        assert_eq!(of_stop(&frames).unwrap().file, "store-1.0.0/src/log.rs:3:1");
    }

    #[test]
    fn a_poll_ends_at_cores_lines_alone() {
        let frames = frames(&[
            "/registry/src/index/store-1.0.0/src/log.rs:1:1",
            "/src/runq/target/runq/crates/native/core/src/runq/run/burst.rs:2:1",
            "/src/runq/tests/calls_block_on.rs:3:1",
        ]);
        assert_eq!(of_stop(&frames).unwrap().file, "store-1.0.0/src/log.rs:1:1");
    }
}
