//! The arguments that go to cargo. They are not checked here, so a newer cargo's flags work too.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Cargo's options that take a value, which must not be mistaken for a filter or an argument.
const LONG_WITH_VALUE: &str = "artifact-dir bench bin color config example exclude features jobs \
    lockfile-path manifest-path message-format package profile target target-dir test";
const SHORT_WITH_VALUE: &[u8] = b"FZjmp";

#[derive(Default)]
pub struct CargoArguments {
    options: Vec<(String, Option<OsString>)>,
    /// What follows the options: a filter, `--`, or the program's arguments.
    pub trailing: Vec<OsString>,
}

impl CargoArguments {
    /// Separates the options that `action` declares, which come back first, from cargo's.
    pub fn split(
        words: impl Iterator<Item = OsString>,
        action: &clap::Command,
    ) -> (Vec<OsString>, Self) {
        let mut words = words.peekable();
        let (mut ours, mut cargos) = (Vec::new(), Self::default());
        while let Some(word) = words.next() {
            let is_option = word.len() > 1 && word.as_bytes().starts_with(b"-");
            if word == "--" || !is_option {
                let is_last = word == "--" || action.get_name() == "run";
                cargos.trailing.push(word);
                if is_last {
                    cargos.trailing.extend(&mut words);
                }
                continue;
            }
            for (name, mut value) in options_in(&word) {
                let long = name.strip_prefix("--");
                let own = action.get_arguments().find(|own| match long {
                    Some(_) => own.get_long() == long,
                    None => own.get_short() == name.chars().nth(1),
                });
                let takes_value = match (own, long) {
                    (Some(own), _) => own.get_action().takes_values(),
                    (None, Some(long)) => LONG_WITH_VALUE.split(' ').any(|it| it == long),
                    (None, None) => SHORT_WITH_VALUE.contains(&name.as_bytes()[1]),
                };
                if takes_value && value.is_none() {
                    let is_value = |word: &OsString| {
                        matches!(word.as_bytes(), [b'-', b'0'..=b'9', ..])
                            || !word.as_bytes().starts_with(b"-")
                    };
                    value = words.next_if(is_value);
                }
                match own {
                    Some(_) => ours.push(join(&name, &value)),
                    None if name == "-m" => cargos.options.push(("--manifest-path".into(), value)),
                    None => cargos.options.push((name, value)),
                }
            }
        }
        (ours, cargos)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.options.iter().map(|(name, _)| name.as_str())
    }

    pub fn has(&self, names: &[&str]) -> bool {
        !self.only(names).is_empty()
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        let named = self.options.iter().filter(move |(it, _)| it == name);
        named.filter_map(|(_, value)| value.as_deref())
    }

    /// The options with these names.
    pub fn only(&self, names: &[&str]) -> Vec<OsString> {
        self.words(|name| names.contains(&name))
    }

    /// The options with other names.
    pub fn without(&self, names: &[&str]) -> Vec<OsString> {
        self.words(|name| !names.contains(&name))
    }

    /// Drops the options with these names.
    pub fn remove(&mut self, names: &[&str]) {
        self.options.retain(|(name, _)| !names.contains(&&**name));
    }

    fn words(&self, keep: impl Fn(&str) -> bool) -> Vec<OsString> {
        let kept = self.options.iter().filter(|(name, _)| keep(name));
        kept.map(|(name, value)| join(name, value)).collect()
    }
}

/// The options in one word, such as `--jobs=2` or `-rj2`.
fn options_in(word: &OsStr) -> Vec<(String, Option<OsString>)> {
    let value = |bytes| OsStr::from_bytes(bytes).to_owned();
    let bytes = word.as_bytes();
    if bytes.starts_with(b"--") {
        let mut parts = bytes.splitn(2, |&byte| byte == b'=');
        let name = String::from_utf8_lossy(parts.next().unwrap_or_default());
        return vec![(name.into_owned(), parts.next().map(value))];
    }
    let mut options = Vec::new();
    for (index, letter) in bytes.iter().enumerate().skip(1) {
        let (name, rest) = (format!("-{}", char::from(*letter)), &bytes[index + 1..]);
        if SHORT_WITH_VALUE.contains(letter) && !rest.is_empty() {
            options.push((name, Some(value(rest.strip_prefix(b"=").unwrap_or(rest)))));
            break;
        }
        options.push((name, None));
    }
    options
}

fn join(name: &str, value: &Option<OsString>) -> OsString {
    match value {
        Some(value) => [name.as_ref(), &**value].join(OsStr::new("=")),
        None => name.into(),
    }
}
