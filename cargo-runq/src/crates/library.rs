//! Keeps the library from depending on the `tokio` that depends on it, which cargo would refuse.

use std::path::Path;

use toml::{Table, Value};

use super::{BASE, CORE, Draft, LIBRARY, TOKIO};
use crate::manifest;

/// The dependencies that lead to tokio.
const ABOVE_TOKIO: [&str; 2] = ["hyper", "hyper-util"];
const HYPER: &str = "src/hyper";
/// The one file of that folder that uses private items, and nothing of hyper.
const PRIVATE: &str = "src/hyper/private.rs";

const FACADE: &str = "\
//! runq-exec: the executor, and the module that stands above tokio.

pub use runq_exec_core::*;

#[cfg(feature = \"hyper\")]
pub mod hyper;
";

/// The feature `tokio-io` needs only the I/O traits, which the layer re-exports from the base.
pub(super) fn use_base(library: &mut Draft) {
    for (package, dependency) in manifest::dependencies(&mut library.manifest) {
        if package == TOKIO {
            dependency.insert("package".into(), BASE.into());
        }
    }
}

/// Moves the module `hyper` into a facade, which takes the library's name and re-exports the rest.
pub(super) fn split(core: &mut Draft) -> Draft {
    let mut facade = core.clone();
    facade.files.0.retain(|path, _| path.starts_with(HYPER));
    facade.files.add_file("src/lib.rs", FACADE);
    facade.files.add_file(
        PRIVATE,
        "pub(super) use runq_exec_core::hyper::private::*;\n",
    );
    let mut dependency = Table::new();
    dependency.insert("default-features".into(), false.into());
    facade.set("dependencies", CORE, dependency);

    core.set("package", "name", CORE);
    core.set("lib", "name", LIBRARY.replace('-', "_"));
    core.files
        .0
        .retain(|path, _| !path.starts_with(HYPER) || path == Path::new(PRIVATE));
    core.files
        .add_file("src/hyper/mod.rs", "#![doc(hidden)]\npub mod private;\n");
    for list in manifest::dependency_lists(&mut core.manifest) {
        list.retain(|name, _| !ABOVE_TOKIO.contains(&name));
    }
    let features = manifest::table(&mut core.manifest, &["features"]);
    for name in Vec::from_iter(features.keys().cloned()) {
        manifest::list(features, &name).retain(|it| !is_above_tokio(it));
        facade.feature(&name).push(format!("{CORE}/{name}").into());
    }
    facade
}

/// Whether a feature's entry, such as `dep:hyper` or `hyper?/client`, names such a dependency.
fn is_above_tokio(entry: &Value) -> bool {
    let entry = entry.as_str().unwrap_or_default();
    let dependency = entry
        .strip_prefix("dep:")
        .or(entry.split_once('/').map(|it| it.0));
    dependency.is_some_and(|it| ABOVE_TOKIO.contains(&it.trim_end_matches('?')))
}
