//! Annotations under GitHub Actions, which reads commands from what a job prints.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use anstream::adapter::strip_str;

use super::entry::Entry;
use crate::shell;

/// While this lives, nothing that is printed is taken for a command, so a test's output stays text.
pub struct Annotations {
    /// Turns commands on again. No test can guess it.
    token: String,
}

impl Annotations {
    pub fn start() -> Option<Self> {
        env::var_os("GITHUB_ACTIONS").filter(|it| it == "true")?;
        let token = format!("runq-{:x}", RandomState::new().hash_one(()));
        shell::line(format_args!("::stop-commands::{token}"));
        Some(Self { token })
    }

    pub fn finish<'a>(self, entries: impl Iterator<Item = &'a Entry>, root: &Path) {
        shell::line(format_args!("::{}::", self.token));
        let repository =
            env::var_os("GITHUB_WORKSPACE").and_then(|it| Path::new(&it).canonicalize().ok());
        let folder = repository.and_then(|it| root.strip_prefix(it).ok());
        for entry in entries.filter(|it| it.verdict.has_failed() || it.verdict.is_denied) {
            let level = if entry.verdict.fails_the_run() {
                "error"
            } else {
                "warning"
            };
            let place = entry.location.as_ref().map(|it| {
                let file = folder.unwrap_or("".as_ref()).join(&it.file);
                format!(
                    "file={},line={},",
                    property(&file.to_string_lossy()),
                    it.line
                )
            });
            let title = property(&format!("{} {}", entry.binary, entry.test));
            let (place, details) = (place.unwrap_or_default(), data(&entry.details()));
            shell::line(format_args!("::{level} {place}title={title}::{details}"));
        }
    }
}

fn data(text: &str) -> String {
    let text = strip_str(text).to_string().replace('%', "%25");
    text.replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
