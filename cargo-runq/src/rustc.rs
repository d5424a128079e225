//! The arguments with which cargo calls rustc or rustdoc for one crate.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Arguments(pub Vec<OsString>);

impl Arguments {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|it| it == word)
    }

    /// The word after `option`.
    pub fn value(&self, option: &str) -> Option<&OsStr> {
        let mut rest = self.0.iter().skip_while(|it| *it != option);
        rest.nth(1).map(OsString::as_os_str)
    }

    /// The rest of the first word that starts with `prefix`.
    pub fn after(&self, prefix: &str) -> Option<&OsStr> {
        let mut words = self.0.iter().map(|it| it.as_bytes());
        let rest = words.find_map(|it| it.strip_prefix(prefix.as_bytes()));
        rest.map(OsStr::from_bytes)
    }

    /// Removes each `option` whose value starts with `prefix`, and gives the rest of the last.
    pub fn take(&mut self, option: &str, prefix: &str) -> Option<PathBuf> {
        let rest_of = |pair: &[OsString]| {
            let rest = pair[1].as_bytes().strip_prefix(prefix.as_bytes())?;
            (pair[0] == option).then(|| OsStr::from_bytes(rest).into())
        };
        let mut rest = None;
        while let Some(index) = self.0.windows(2).position(|it| rest_of(it).is_some()) {
            rest = rest_of(&self.0[index..]);
            self.0.drain(index..index + 2);
        }
        rest
    }

    /// The crate's root file.
    pub fn source_mut(&mut self) -> Option<&mut OsString> {
        let rest = self.0.iter_mut().skip_while(|it| *it != "--crate-name");
        rest.skip(2).find(|it| !it.as_bytes().starts_with(b"-"))
    }

    /// The path of a program, and that of any crate's dep-info file without its extension.
    pub fn output(&self) -> Option<PathBuf> {
        let mut name = self.value("--crate-name")?.to_owned();
        name.push(self.after("extra-filename=").unwrap_or_default());
        Some(Path::new(self.value("--out-dir")?).join(name))
    }

    /// A binary or an example may have such a name too, but cargo then sets a variable.
    pub fn is_build_script(&self) -> bool {
        let name = self.value("--crate-name").unwrap_or_default();
        name.as_bytes().starts_with(b"build_script_")
            && self.value("--crate-type") == Some("bin".as_ref())
            && env::var_os("CARGO_BIN_NAME").is_none()
    }
}
