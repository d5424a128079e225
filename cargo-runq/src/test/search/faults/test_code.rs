//! Tells a test's own code from the code under test, by its source.
//!
//! A test's own code is in a folder such as `tests`, or in an item that only a test build has: one
//! marked `#[cfg(test)]`, `#[test]` or the like.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::syntax::{Callee, Place};

const FOLDERS: [&str; 4] = ["test", "tests", "benches", "examples"];
/// An attribute makes a test if its name has one of these words.
const MARKS: [&str; 4] = ["proptest", "quickcheck", "rstest", "test"];

pub struct Sources<'a> {
    /// The workspace's folder.
    root: &'a Path,
    known: HashMap<String, Site>,
}

/// What the source says of a panic's site.
#[derive(Default)]
pub struct Site {
    is_tests_own: bool,
    pub callee: Option<Callee>,
    pub handles_error: bool,
}

/// Takes `file:line:column` apart.
fn parse(site: &str) -> Option<(&Path, usize, usize)> {
    let (rest, column) = site.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    Some((file.as_ref(), line.parse().ok()?, column.parse().ok()?))
}

impl<'a> Sources<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            known: HashMap::new(),
        }
    }

    /// Whether a panic at `site` is the test's own. One in a `#[track_caller]` function has its caller's site.
    pub fn is_tests_own(&mut self, site: &str) -> bool {
        self.site(site).is_tests_own
    }

    /// Many schedules panic at one site, so its file is parsed only for the first.
    pub fn site(&mut self, site: &str) -> &Site {
        if !self.known.contains_key(site) {
            let found = self.look_at(site).unwrap_or_default();
            self.known.insert(site.to_owned(), found);
        }
        &self.known[site]
    }

    /// `None` for a site outside the test's own code.
    fn look_at(&self, site: &str) -> Option<Site> {
        let (file, line, column) = parse(site)?;
        let file = Some(self.root.join(file)).filter(|it| self.is_in_test(it, line, column))?;
        let place = read(&file).and_then(|it| Place::find(&it, line, column));
        let place = place.unwrap_or_default();
        let callee = place.callee();
        let is_tests_own = match &callee {
            Some(Callee::Function(name, _)) if !["expect", "unwrap"].contains(&&**name) => {
                !self.tracks_caller_under_test(name)
            }
            _ => true,
        };
        Some(Site {
            is_tests_own,
            callee,
            handles_error: place.handles_error(),
        })
    }

    fn is_in_test(&self, file: &Path, line: usize, column: usize) -> bool {
        let inside = file.strip_prefix(self.root).unwrap_or(file);
        let mut folders = inside.iter().rev().take_while(|it| *it != "src");
        folders.any(|it| FOLDERS.iter().any(|name| it == *name))
            || is_in_test_item(file, line, column)
    }

    /// Whether the code under test has a `#[track_caller]` function of this name.
    fn tracks_caller_under_test(&self, name: &str) -> bool {
        let files = ignore::Walk::new(self.root).flatten();
        let mut files = files.filter(|it| it.path().extension().is_some_and(|it| it == "rs"));
        files.any(|file| {
            let source = read(file.path()).unwrap_or_default();
            occurrences(&source, &format!("fn {name}")).any(|(line, column)| {
                let place = Place::find(&source, line, column).unwrap_or_default();
                place.attributes().any(|it| it == "track_caller")
                    && !self.is_in_test(file.path(), line, column)
            })
        })
    }
}

/// rustc counts a tab as four columns.
fn read(file: &Path) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.replace('\t', "    "))
}

/// The line and the column of each place where `source` has `words`, and they end a word.
fn occurrences(source: &str, words: &str) -> impl Iterator<Item = (usize, usize)> {
    (1..).zip(source.lines()).filter_map(move |(line, text)| {
        let (before, after) = text.split_once(words)?;
        let goes_on = after.starts_with(|it: char| it.is_alphanumeric() || it == '_');
        (!goes_on).then(|| (line, 1 + before.chars().count()))
    })
}

fn is_in_test_item(file: &Path, line: usize, column: usize) -> bool {
    let place = read(file).and_then(|it| Place::find(&it, line, column));
    place.is_some_and(|it| is_marked(&it))
        || declaration_of(file)
            .is_some_and(|(parent, (line, column))| is_in_test_item(&parent, line, column))
}

/// The file and the place that declare the module in `file`.
fn declaration_of(file: &Path) -> Option<(PathBuf, (usize, usize))> {
    let module = if file.ends_with("mod.rs") {
        file.parent()?
    } else {
        file
    };
    let (folder, name) = (module.parent()?, module.file_stem()?.to_str()?);
    let parents = ["lib.rs", "main.rs", "mod.rs"].map(|it| folder.join(it));
    let mut parents = parents.into_iter().chain([folder.with_extension("rs")]);
    // A crate's root has no parent.
    parents.find_map(|parent| {
        let source = read(&parent).filter(|_| !["lib", "main"].contains(&name))?;
        let place = occurrences(&source, &format!("mod {name};")).next()?;
        Some((parent, place))
    })
}

/// Whether the place is in an item that only a test build has.
fn is_marked(place: &Place) -> bool {
    place.attributes().any(|text| {
        let mut words = text.split(['(', ',', ')']);
        match text.split(['(', '=']).next().unwrap_or_default() {
            // Under these, other builds have the item too.
            "cfg" if text.contains("not(test") || text.starts_with("cfg(any(") => false,
            "cfg" => words.any(|it| it == "test"),
            path => path.split([':', '_']).any(|it| MARKS.contains(&it)),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_items_of_a_test_build_are_the_tests_own() {
        let source = r##"
            #[cfg(test)] use std::fs;
            fn code() {}
            /// A test of sorts.
            #[cfg(not(test))]
            fn code() {}
            #[cfg(all(unix, test))]
            mod checks {
                const TEXT: &str = "
}";             // own
                fn helper() {} // own
            }
            #[cfg(any(test, unix))]
            fn code() {}
            #[cfg_attr(test, derive(Debug))]
            #[cfg(feature = "test")]
            fn code() {}
            mod inner {
                #[tokio::test(start_paused = true)]
                async fn passes() {
                    run(); // own
                }
                #[latest]
                fn code() {}
            }
            #[test]
            fn generic<A, B>() {
                run(); // own
            }
            fn arms() {
                match kind {
                    #[cfg(test)]
                    0 => (),
                    _ => { fn code() {} }
                }
            }
            mod whole {
                #![cfg(test)]
                fn first() {}
                fn second() {} // own
            }
        "##;
        for (index, line) in source.lines().enumerate() {
            if line.contains("// own") || line.contains("fn code") {
                let column = 1 + line.len() - line.trim_start().len();
                let place = Place::find(source, index + 1, column).unwrap();
                assert_eq!(is_marked(&place), line.contains("// own"), "{line}");
            }
        }
    }

    #[test]
    fn a_file_is_the_tests_own_if_its_folder_or_its_declaration_says_so() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("tests/app/src/checks")).unwrap();
        for (file, text) in [
            ("lib.rs", "mod store;\n#[cfg(test)]\nmod checks;"),
            ("store.rs", "fn code() {}"),
            ("checks/mod.rs", "mod helpers;"),
            ("checks/helpers.rs", "fn helper() {}"),
        ] {
            fs::write(root.path().join("tests/app/src").join(file), text).unwrap();
        }
        let mut sources = Sources::new(root.path());
        assert!(sources.is_tests_own("tests/app/src/checks/helpers.rs:1:1"));
        assert!(sources.is_tests_own("tests/app/tests/all.rs:1:1"));
        assert!(!sources.is_tests_own("tests/app/src/store.rs:1:1"));
    }
}
