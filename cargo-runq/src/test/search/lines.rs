//! Finds the source lines of the accesses that a report of `--weak-memory` names. An earlier access
//! leaves only its address, of which no backtrace could be taken in time.

use std::cell::OnceCell;
use std::iter;
use std::path::Path;

use addr2line::Loader;
use runq_exec_search::model::{Cause, Record};

use crate::test::suite::Binary;

pub struct Lines<'a> {
    binary: &'a Binary,
    /// `None` if the binary cannot be read. A report then does without lines.
    loader: OnceCell<Option<Loader>>,
}

impl<'a> Lines<'a> {
    pub fn new(binary: &'a Binary) -> Self {
        let loader = OnceCell::new();
        Self { binary, loader }
    }

    fn locate(&self, site: u32) -> Option<(&Loader, u64)> {
        let loader = (self.loader).get_or_init(|| Loader::new(&self.binary.program).ok());
        loader
            .as_ref()
            .map(|it| (it, it.relative_address_base() + u64::from(site)))
    }

    /// Its line, or else its function, such as one that drops a value for the executor.
    fn describe(&self, site: u32) -> Option<String> {
        if let Some((_, file, line)) = self.frames(site).find(|it| !is_stds(it.1)) {
            return Some(format!("{}:{line}", shorten(file, &self.binary.root)));
        }
        let (loader, address) = self.locate(site)?;
        let name = rustc_demangle::demangle(loader.find_symbol(address)?);
        Some(format!("`{name:#}`"))
    }

    /// Each function that `site` is in, with its file and line. The first was inlined into the others.
    fn frames(&self, site: u32) -> impl Iterator<Item = (String, &str, u32)> {
        let mut frames = (self.locate(site)).and_then(|(it, address)| it.find_frames(address).ok());
        iter::from_fn(move || {
            let frame = frames.as_mut()?.next().ok()??;
            // Line tables alone name no function into which nothing was inlined.
            let name = frame
                .function
                .and_then(|it| Some(it.raw_name().ok()?.into()));
            let location = frame.location?;
            Some((name.unwrap_or_default(), location.file?, location.line?))
        })
    }

    pub fn add_to(&self, record: &mut Record) {
        let Some(process) = record.process.as_mut().filter(|_| record.cause.is_some()) else {
            return;
        };
        let mut accesses =
            Vec::from_iter(process.reorderings.iter().flat_map(|it| [it.own, it.other]));
        if let Some(Cause::DataRace(race)) = &record.cause {
            accesses.extend(
                [race.earlier, race.later]
                    .iter()
                    .chain(race.link.iter().flatten()),
            );
        }
        let line_of = |site| Some((site, self.describe(site)?));
        process.lines = accesses.iter().filter_map(|it| line_of(it.site)).collect();
    }

    /// The site of an access of the record's race that is volatile. To the harness, a large one is a
    /// copy like any other.
    pub fn volatile_site(&self, record: &Record) -> Option<u32> {
        let Some(Cause::DataRace(race)) = &record.cause else {
            return None;
        };
        let is_volatile =
            |site: &u32| (self.frames(*site)).any(|it| it.0.contains("_volatile") && is_stds(it.1));
        [race.earlier.site, race.later.site]
            .into_iter()
            .find(is_volatile)
    }
}

fn is_stds(file: &str) -> bool {
    file.contains("/rustc/") || file.contains("/rustlib/")
}

/// From the workspace's folder, or else from its crate's.
fn shorten(file: &str, root: &Path) -> String {
    let after = |folder| Some(file.split_once(folder)?.1);
    if let Some((_, in_tokio)) = after("/runq/crates/").and_then(|it| it.split_once("/base/")) {
        return format!("tokio/{in_tokio}");
    }
    let in_registry = after("/registry/src/").and_then(|it| Some(it.split_once('/')?.1));
    let in_workspace = || Path::new(file).strip_prefix(root).ok()?.to_str();
    in_registry.or_else(in_workspace).unwrap_or(file).to_owned()
}
