//! `runq-tokio-base`: the project's own tokio under another name, with a few edits.
//!
//! The layer takes from it whatever needs no runtime. It must not depend on the library, whose
//! feature `tokio-io` implements its I/O traits.

use std::fs;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Package;
use cargo_metadata::semver::Version;
use toml::Value;
use walkdir::WalkDir;

use super::draft::Draft;
use crate::manifest::{self, folder_of};
use crate::tree::Tree;

pub const BASE: &str = "runq-tokio-base";
pub const OLDEST_TOKIO: Version = Version::new(1, 47, 0);
pub const NEWEST_TOKIO: Version = Version::new(1, 55, 0);

/// What is appended to tokio's `lib.rs`. The module's file is the layer's `base.rs`.
const MODULE: &str = "\n#[doc(hidden)]\npub mod __runq;\n";
const MODULE_FILE: &str = "src/__runq.rs";

/// The places where tokio reaches into its own runtime: a file, its text, and the replacement.
const EDITS: &[(&str, &str, &str)] = &[
    (COOP, "context::budget(", "crate::__runq::budget("),
    (COOP, "context::defer(", "crate::__runq::defer("),
    (COOP, "struct Budget(", "struct Budget(pub(crate) "),
    (
        "src/future/block_on.rs",
        "crate::runtime::context::try_",
        "crate::__runq::try_",
    ),
    (
        "src/macros/support.rs",
        "crate::runtime::context::thread_rng_n(",
        "crate::__runq::select_start(",
    ),
    (
        "src/sync/watch.rs",
        "crate::runtime::context::thread_rng_n(",
        "crate::__runq::watch_list(",
    ),
    (
        "src/sync/mpsc/bounded.rs",
        "crate::time::timeout(",
        "crate::__runq::timeout(",
    ),
];
const COOP: &str = "src/task/coop/mod.rs";

/// The semaphore under each of tokio's locks.
const SEMAPHORE: &str = "src/sync/batch_semaphore.rs";
/// What it tells a report: some text, and what takes its place, in which `@` stands for that text.
/// No line moves, as reports name them.
const LOCK_HOOKS: &[(&str, &str)] = &[
    (
        "return Ok(());",
        "crate::__runq::lock_event(self, crate::__runq::TOOK, 0, num_permits >> Self::PERMIT_SHIFT); @",
    ),
    (
        "self.add_permits_locked(added, ",
        "crate::__runq::lock_event(self, crate::__runq::RELEASES, 0, added); @",
    ),
    (
        "node.waker.with_mut(",
        "crate::__runq::lock_event(self, crate::__runq::WAITS, &*node as *const Waiter as usize, num_permits); @",
    ),
    (
        "waiters.queue.pop_back().unwrap();",
        "@ crate::__runq::lock_event(self, crate::__runq::GRANTS, waiter.as_ptr() as usize, 0);",
    ),
    (
        "= self.project();",
        "@ let __runq_waiter = &*node as *const Waiter as usize;",
    ),
    (
        "*queued = false;",
        "@ crate::__runq::lock_event(semaphore, crate::__runq::TOOK, __runq_waiter, needed);",
    ),
    (
        "let node = NonNull::from(&mut self.node);",
        "@ crate::__runq::lock_event(self.semaphore, crate::__runq::GIVES_UP, node.as_ptr() as usize, 0);",
    ),
];

/// Makes the copy of `tokio`, and gives `layer` its version and its features.
pub(super) fn draft(tokio: &Package, layer: &mut Draft) -> Result<Draft> {
    let mut base = copy(tokio).context("could not read tokio's source")?;
    base.set("package", "name", BASE);
    base.set("lib", "name", BASE.replace('-', "_"));
    base.files
        .add_file(MODULE_FILE, layer.files.take("base.rs")?);
    base.files.file_mut("src/lib.rs")?.push_str(MODULE);
    edit(&mut base.files).with_context(|| {
        format!(
            "tokio {} is not supported, as its source differs from what `cargo runq` expects\n\
             Use a release from {OLDEST_TOKIO} to {NEWEST_TOKIO}, or a newer cargo-runq.",
            tokio.version
        )
    })?;
    layer.set("package", "version", tokio.version.to_string());
    match_features(tokio, layer);
    Ok(base)
}

fn copy(tokio: &Package) -> Result<Draft> {
    let folder = folder_of(tokio.manifest_path.as_ref());
    let mut files = Tree::default();
    for file in WalkDir::new(folder.join("src")).follow_links(true) {
        let path = file?.into_path();
        if path.extension().is_some_and(|it| it == "rs") {
            files.add_file(path.strip_prefix(folder)?, fs::read_to_string(&path)?);
        }
    }
    // A checkout's manifest leans on its workspace and its neighbours.
    let mut manifest = manifest::read(tokio.manifest_path.as_ref())?;
    manifest.remove("lints");
    manifest.insert("package".into(), toml::Table::new().into());
    for (_, dependency) in manifest::dependencies(&mut manifest) {
        dependency.remove("path");
    }
    let mut base = Draft { manifest, files };
    base.set("package", "version", tokio.version.to_string());
    base.set("package", "edition", tokio.edition.as_str());
    Ok(base)
}

fn edit(files: &mut Tree) -> Result<()> {
    for (path, old, new) in EDITS {
        let text = files.file_mut(path)?;
        ensure!(text.contains(old), "{path} does not have `{old}`");
        *text = text.replace(old, new);
    }
    add_lock_hooks(files);
    Ok(())
}

/// All of them or none. A release that they do not fit still works, and its reports say less.
fn add_lock_hooks(files: &mut Tree) {
    let fits = |text: &str| (LOCK_HOOKS.iter()).all(|(old, _)| text.matches(old).count() == 1);
    if let Some(text) = files.file_mut(SEMAPHORE).ok().filter(|text| fits(text)) {
        for (old, new) in LOCK_HOOKS {
            *text = text.replace(old, &new.replace('@', old));
        }
    }
}

/// Any crate may ask for any feature of this release, and `full` differs among releases.
fn match_features(tokio: &Package, layer: &mut Draft) {
    let dependencies = manifest::dependencies(&mut layer.manifest).into_iter();
    let optional = dependencies.filter(|(_, it)| it.get("optional") == Some(&true.into()));
    let optional: Vec<_> = optional.map(|(name, _)| name).collect();
    for (name, implied) in &tokio.features {
        let mut wanted = Vec::new();
        if name == "full" {
            wanted.extend(implied.iter().map(|it| Value::from(it.as_str())));
        } else if optional.contains(name) {
            wanted.push(format!("dep:{name}").into());
        }
        let feature = layer.feature(name);
        wanted.retain(|it| !feature.contains(it));
        feature.extend(wanted);
    }
}
