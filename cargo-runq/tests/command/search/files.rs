//! A search harms no file, however a test or the command ends.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Lines, project, search_with};
use crate::fixture::{Fixture, Ran, eventually};

/// The files that `tests/search/tests/files.rs` works on.
struct Files {
    root: PathBuf,
    before: Snapshot,
    _folder: TempDir,
}

/// Each path's mode, and for all but folders its time and its contents or target.
type Snapshot = BTreeMap<PathBuf, (u32, Option<(i64, String)>)>;

impl Files {
    /// On the file system of the target folder, as a project's files are.
    fn new() -> Self {
        Self::in_folder(Path::new(env!("CARGO_TARGET_TMPDIR")))
    }

    fn in_folder(parent: &Path) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let root = folder.path().join("files");
        fs::create_dir_all(root.join("tree/deep")).unwrap();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        for name in "a b c d e f g h i j k l m n o q r tree/deep/leaf".split(' ') {
            fs::write(root.join(name), name).unwrap();
        }
        symlink("b", root.join("link-to-b")).unwrap();
        symlink("absent", root.join("tree/dangling")).unwrap();
        Self {
            before: snapshot(&root),
            root,
            _folder: folder,
        }
    }

    fn variables(&self) -> [(&str, PathBuf); 2] {
        [
            ("SEARCHED_FOLDER", self.root.clone()),
            ("TMPDIR", self.root.with_file_name("tmp")),
        ]
    }

    fn search(&self, project: &Fixture, words: &str) -> (Ran, Lines) {
        let variables = self.variables();
        let variables = variables
            .each_ref()
            .map(|(name, value)| (*name, value.as_os_str()));
        search_with(project, &format!("--test files {words}"), &variables)
    }

    /// Returns once an endless test has changed the files.
    fn start(&self, project: &Fixture, test: &str) -> Child {
        project.runq("test --test files --no-run").exits(0);
        let mut command = project.command(&format!("test --test files endless::{test}"));
        let child = command
            .envs(self.variables())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        eventually(|| self.root.with_file_name("ready").exists().then_some(()));
        assert_ne!(snapshot(&self.root), self.before);
        child
    }

    /// The names whose entries are not as they were.
    fn changes(&self) -> Vec<String> {
        let after = snapshot(&self.root);
        let mut paths = Vec::from_iter(after.keys().chain(self.before.keys()));
        paths.retain(|it| after.get(*it) != self.before.get(*it));
        paths.sort();
        paths.dedup();
        Vec::from_iter(paths.iter().map(|it| it.display().to_string()))
    }
}

fn snapshot(root: &Path) -> Snapshot {
    let describe = |entry: walkdir::DirEntry| {
        let (path, found) = (entry.path(), entry.path().symlink_metadata().unwrap());
        let link = fs::read_link(path).map(|it| it.display().to_string());
        let contents = link.or_else(|_| fs::read_to_string(path)).ok();
        let name = path.strip_prefix(root).unwrap().to_owned();
        (
            name,
            (found.mode(), contents.map(|it| (found.mtime_nsec(), it))),
        )
    };
    WalkDir::new(root)
        .into_iter()
        .flatten()
        .map(describe)
        .collect()
}

/// The janitor has the standard error until it has done its work.
fn stop(child: Child, signal: Signal) -> Ran {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

/// The file that a warning names as having the earlier contents.
fn kept(ran: &Ran) -> io::Result<String> {
    let after = ran.stderr.split_once("its earlier contents are in ");
    fs::read_to_string(after.expect(&ran.stderr).1.lines().next().unwrap())
}

#[test]
#[ignore = "builds a project"]
fn a_test_that_fails_changes_nothing_and_its_token_replays() {
    let project = project();
    // The second is another file system, from which files must be copied.
    for files in [Files::new(), Files::in_folder(Path::new("/dev/shm"))] {
        let (ran, lines) = files.search(&project, "fails::");
        let kinds = Vec::from_iter(lines.values().map(|it| it["kind"].as_str()));
        assert_eq!(
            kinds,
            [Some("crash"), Some("deadlock"), Some("panic"), None],
            "{}",
            ran.stderr
        );
        ran.says("4 failed")
            .never_says("Not repeatable")
            .never_says("warning");
        assert_eq!(files.changes(), [""; 0]);

        let token = lines["fails::by_a_race_under_a_lock_file"]["token"].as_str();
        let (again, _) = files.search(&project, &format!("--replay {}", token.unwrap()));
        again.exits(1).says("!loses_a_race()");
        assert_eq!(files.changes(), [""; 0]);
    }
}

#[test]
#[ignore = "builds a project"]
fn a_test_that_passes_leaves_what_one_run_would() {
    let (project, files) = (project(), Files::new());
    let (ran, _) = files.search(
        &project,
        "--schedules 50 --test-threads 3 -- passes:: by_a_deadlock",
    );
    ran.says("3 passed, 1 failed, 4 unsimulated")
        .never_says("warning");
    // The tests themselves have written the last two again.
    assert_eq!(files.changes(), ["log", "q", "r"]);
    let read = |name| fs::read_to_string(files.root.join(name)).unwrap();
    assert_eq!(["log", "q", "r"].map(read), ["once", "q", "r"]);
}

#[test]
#[ignore = "builds a project"]
fn an_interrupted_command_changes_nothing() {
    let project = project();
    for test in ["in_a_schedule", "for_real"] {
        for signal in [Signal::INT, Signal::KILL] {
            let files = Files::new();
            stop(files.start(&project, test), signal).never_says("warning");
            assert_eq!(files.changes(), [""; 0], "{test}, {signal:?}");
        }
    }
}

#[test]
#[ignore = "builds a project"]
fn what_another_has_changed_meanwhile_is_left_alone() {
    let project = project();
    // The test has written the first in place, and has renamed a file over the second.
    for name in ["a", "e"] {
        let files = Files::new();
        let child = files.start(&project, "for_real");
        fs::write(files.root.join(name), "the user's").unwrap();
        let ran = stop(child, Signal::INT);
        assert_eq!(files.changes(), [name]);
        assert_eq!(
            fs::read_to_string(files.root.join(name)).unwrap(),
            "the user's"
        );
        assert_eq!(kept(&ran).unwrap(), name);
    }
}

#[test]
#[ignore = "builds a project"]
fn what_cannot_be_moved_back_from_the_temporary_folder_is_kept() {
    let (project, files) = (project(), Files::new());
    let child = files.start(&project, "with_a_folder_in_its_own");
    fs::create_dir(files.root.join("tree")).unwrap();
    fs::write(files.root.join("a"), "the user's").unwrap();
    let ran = stop(child, Signal::INT);
    assert_eq!(
        fs::read_to_string(files.root.join("a")).unwrap(),
        "the user's"
    );
    let folder = Path::new(
        ran.stderr
            .rsplit("are in ")
            .next()
            .unwrap()
            .lines()
            .next()
            .unwrap(),
    );
    assert!(folder.join("deep/leaf").exists(), "{}", ran.stderr);
}

#[test]
#[ignore = "builds a project"]
fn a_file_that_another_has_open_for_writing_is_not_searched() {
    let (project, files) = (project(), Files::new());
    let _log = fs::File::create(files.root.join("log")).unwrap();
    let (ran, _) = files.search(&project, "and_appends_once");
    ran.exits(0).says("it is open for writing already");
    assert_eq!(fs::read_to_string(files.root.join("log")).unwrap(), "once");
}

#[test]
#[ignore = "builds a project"]
fn the_next_command_undoes_what_was_left_when_the_janitor_died_too() {
    let (project, files) = (project(), Files::new());
    let child = files.start(&project, "for_real");
    let lists = fs::read_dir(format!("/proc/{}/task", child.id()))
        .unwrap()
        .flatten();
    let children =
        String::from_iter(lists.flat_map(|it| fs::read_to_string(it.path().join("children"))));
    assert_eq!(
        children.split_whitespace().count(),
        2,
        "the janitor and the test"
    );
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    for id in children.split_whitespace() {
        kill_process(Pid::from_raw(id.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    }
    stop(child, Signal::KILL);
    let saved = files.root.join("a");
    // The kernel's dates are coarse, and this must be later than the journal.
    let time = || saved.metadata().unwrap().modified().unwrap();
    let write = || fs::write(&saved, "the user's").map(|()| time()).unwrap();
    let first = write();
    eventually(|| (write() > first).then_some(()));

    let ran = project.runq("test --test files --no-run");
    assert_eq!(files.changes(), ["a"]);
    assert_eq!(kept(ran.exits(0)).unwrap(), "a");
}
