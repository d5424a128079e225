//! Where a task waits, from a backtrace taken when its waker was cloned.
//!
//! std gives a backtrace only as text: a line with a function, then `at file:line:column`.

use std::backtrace::Backtrace;
use std::env;
use std::path::Path;

use crate::sim::model::Place;

/// A file of ours that is on every such backtrace, and so tells where the others are.
const OWN_FILE: &str = "sim/run/start.rs";
/// What the paths of std and of other crates have in them.
const LIBRARY_PATHS: [&str; 4] = ["/rustc/", "/rustlib/", "/registry/src/", "/git/checkouts/"];

/// Empty if the binary has no line tables.
pub(super) fn places(backtraces: &[Backtrace]) -> Vec<Place> {
    let mut places = Vec::new();
    for place in backtraces.iter().filter_map(place) {
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places
}

/// The innermost frame of the poll that is not a library's.
fn place(backtrace: &Backtrace) -> Option<Place> {
    let text = backtrace.to_string().replace('\\', "/");
    let files = text.lines().filter_map(|it| it.trim().strip_prefix("at "));
    let (own_directory, _) = files.clone().find_map(|file| file.split_once(OWN_FILE))?;
    let mut inside = None;
    for file in files {
        if let Some(own) = file.strip_prefix(own_directory) {
            if own.starts_with("runq/run") {
                return None;
            }
            inside = None;
        } else if LIBRARY_PATHS.iter().any(|part| file.contains(part)) {
            inside = crate_file(file).or(inside);
        } else {
            let file = from_workspace(file).unwrap_or_else(|| file.trim_start_matches("./").into());
            return Some(Place { file, inside });
        }
    }
    None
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
    let (_registry, path) = file.split_once("/registry/src/")?.1.split_once('/')?;
    Some(path.split(':').next()?.to_owned())
}
