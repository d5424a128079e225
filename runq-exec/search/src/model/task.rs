//! What a record says of a task, and of places in the source.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::schedule::{PollId, StableId};
use super::topic::PerTopic;

/// A task's place among those of its run. A parent's is before its children's.
pub type TaskIndex = usize;

/// Stands for the test's own code, outside any poll.
pub const OUTSIDE: TaskIndex = 0;

pub struct Task {
    pub id: StableId,
    pub parent: TaskIndex,
    pub label: Label,
    /// The polls that have begun.
    pub polls: u32,
    pub questions: PerTopic,
}

impl Task {
    pub fn new(id: StableId, parent: TaskIndex, label: Label) -> Self {
        Self {
            id,
            parent,
            label,
            polls: 0,
            questions: PerTopic::default(),
        }
    }

    pub fn poll(&self, number: u32) -> PollId {
        PollId {
            task: self.id,
            number,
        }
    }
}

#[derive(Clone, Default)]
pub struct Label {
    pub name: Option<Arc<str>>,
    pub group: Option<Arc<str>>,
    /// `None` for a bare strip, and for the future of a `block_on`.
    pub spawned_at: Option<Site>,
    pub is_main: bool,
    /// Whether it is a thread or a job of a whole process.
    pub is_thread: bool,
    /// The call of the library's that a job carries out, such as `fs::write`.
    pub call: Option<String>,
    /// Where a thread or a `block_on` was started, if the final replay has found that out.
    pub started_at: Option<Place>,
}

impl Label {
    /// Where it was spawned, if that is known and worth saying.
    pub fn start(&self) -> Option<String> {
        let site = self.spawned_at.as_ref().filter(|site| !site.is_internal());
        let traced = self.started_at.as_ref().filter(|_| !self.is_main);
        (site.map(Site::to_string)).or_else(|| Some(traced?.file.clone()))
    }

    /// What it does and where it was spawned.
    pub(crate) fn origin(&self) -> Option<String> {
        match (&self.call, self.start()) {
            (Some(call), Some(place)) => Some(format!("{call}, called at {place}")),
            (None, Some(place)) => Some(format!("spawned at {place}")),
            (call, None) => call.clone(),
        }
    }

    /// Its group, and its name or else its kind.
    pub(crate) fn stem(&self) -> (Option<&str>, &str) {
        let kind = match &self.spawned_at {
            _ if self.is_main => "main",
            Some(_) => "task",
            None => "strip",
        };
        (self.group.as_deref(), self.name.as_deref().unwrap_or(kind))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, &self.spawned_at) {
            (Some(name), Some(place)) => write!(f, "{} (spawned at {place})", plain(name)),
            (None, Some(place)) => write!(f, "the task spawned at {place}"),
            _ if self.is_main => f.write_str("the test's main future"),
            _ => f.write_str("a strip"),
        }
    }
}

/// A [`Location`] that can leave its process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site {
    pub(super) file: Cow<'static, str>,
    pub(super) line: u32,
    pub(super) column: u32,
}

impl From<&'static Location<'static>> for Site {
    fn from(location: &'static Location<'static>) -> Self {
        Self {
            file: location.file().into(),
            line: location.line(),
            column: location.column(),
        }
    }
}

impl Site {
    /// Whether it is in std or in a crate that `cargo runq` adds, where it tells a reader nothing.
    fn is_internal(&self) -> bool {
        ["/rustc/", "/rustlib/", "/runq/crates/"]
            .iter()
            .any(|part| self.file.contains(part))
    }

    /// The file's name and the line.
    pub(crate) fn briefly(&self) -> String {
        let name = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        format!("{name}:{}", self.line)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The crate's own folder says enough about a file in cargo's registry.
        let in_crate = self
            .file
            .split_once("/registry/src/")
            .and_then(|it| it.1.split_once('/'));
        let file = in_crate.map_or(&*self.file, |it| it.1);
        write!(f, "{file}:{}:{}", self.line, self.column)
    }
}

/// A line of the user's code.
#[derive(Clone, PartialEq)]
pub struct Place {
    /// With its line and column.
    pub file: String,
    /// The file of a dependency that the line called into, or the lines there if it was stopped.
    pub inside: Option<String>,
}

impl Place {
    /// The file and the line.
    pub fn line(&self) -> &str {
        self.file.rsplit_once(':').map_or(&self.file, |it| it.0)
    }

    pub fn without_column(&self) -> String {
        let line = self.line();
        match &self.inside {
            Some(library) => format!("{line} (in {library})"),
            None => line.to_owned(),
        }
    }

    /// The file's name and the line.
    pub(crate) fn briefly(&self) -> &str {
        let name = self.file.rsplit('/').next().unwrap_or_default();
        name.rsplit_once(':').map_or(name, |(line, _column)| line)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        match &self.inside {
            Some(library) => write!(f, ", in {library}"),
            None => Ok(()),
        }
    }
}

/// Escapes control characters, so that a name cannot break a table or forge a line.
pub(crate) fn plain(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
    }
    out
}
