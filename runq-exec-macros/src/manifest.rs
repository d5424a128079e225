//! What the attributes need to know from the user's `Cargo.toml`.
//!
//! proc-macro-crate does not find a dependency under `[build-dependencies]`, and neither it nor
//! cargo_toml reads the older spelling `[dev_dependencies]`. So the keys are looked up here.

use std::path::{Path, PathBuf};
use std::{env, fs};

// toml's owned values need serde, which would add a fifth to a clean build.
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const LIBRARY: &str = "runq-exec";
const DEPENDENCY_TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "dev_dependencies",
    "build-dependencies",
    "build_dependencies",
];

/// The manifest of the package being compiled.
pub struct Manifest {
    pub dir: PathBuf,
    text: String,
}

impl Manifest {
    /// `None` in a build without Cargo.
    pub fn read() -> Option<Self> {
        Self::in_folder(Path::new(&env::var_os("CARGO_MANIFEST_DIR")?))
    }

    fn in_folder(dir: &Path) -> Option<Self> {
        let text = fs::read_to_string(dir.join("Cargo.toml")).ok()?;
        let dir = dir.to_owned();
        Some(Self { dir, text })
    }

    /// The key under which the package depends on runq-exec.
    pub fn library_key(&self) -> Option<String> {
        let (root, workspace) = (parse(&self.text), self.workspace());
        let workspace = parse(workspace.as_ref().map_or("", |it| &it.text));
        let platforms = entries(&root, "target").map(|(_, platform)| platform);
        let scopes = [&root].into_iter().chain(platforms);
        let mut dependencies = scopes.flat_map(|scope| {
            DEPENDENCY_TABLES
                .iter()
                .flat_map(|name| entries(scope, name))
        });
        dependencies.find_map(|(key, mut dependency)| {
            if dependency.get("workspace").is_some() {
                dependency = find(&workspace, &["workspace", "dependencies", key])?;
            }
            (text(dependency, &["package"]).unwrap_or(key) == LIBRARY).then(|| key.to_owned())
        })
    }

    /// The name and root file of each target in the array `[[kind]]` that has a path.
    pub fn declared_targets(&self, kind: &str) -> Vec<(String, PathBuf)> {
        let describe = |target: &DeValue<'_>| {
            let path = self.dir.join(text(target, &["path"])?);
            Some((text(target, &["name"])?.to_owned(), path))
        };
        Vec::from_iter(items(parse(&self.text).get(kind)).filter_map(describe))
    }

    /// `None` if the package has no feature named `default`.
    pub fn default_features(&self) -> Option<Vec<String>> {
        let root = parse(&self.text);
        let defaults = items(Some(find(&root, &["features"])?.get("default")?));
        Some(Vec::from_iter(
            defaults.filter_map(|it| Some(it.as_str()?.to_owned())),
        ))
    }

    /// The version of each package named `name` in the workspace's `Cargo.lock`.
    pub fn locked_versions(&self, name: &str) -> Vec<String> {
        let dir = self.workspace().map_or(self.dir.clone(), |it| it.dir);
        let lock = fs::read_to_string(dir.join("Cargo.lock")).unwrap_or_default();
        items(parse(&lock).get("package"))
            .filter(|package| text(package, &["name"]) == Some(name))
            .filter_map(|package| text(package, &["version"]).map(str::to_owned))
            .collect()
    }

    /// The manifest of the nearest workspace.
    fn workspace(&self) -> Option<Self> {
        let root = parse(&self.text);
        let start = (self.dir).join(text(&root, &["package", "workspace"]).unwrap_or_default());
        let mut manifests = start.ancestors().filter_map(Self::in_folder);
        manifests.find(|it| parse(&it.text).get("workspace").is_some())
    }
}

/// Cargo has refused a file that is not TOML, so errors need no report.
fn parse(text: &str) -> DeValue<'_> {
    DeValue::Table(DeTable::parse_recoverable(text).0.into_inner())
}

fn find<'a, 'i>(table: &'a DeValue<'i>, keys: &[&str]) -> Option<&'a DeValue<'i>> {
    (keys.iter()).try_fold(table, |table, key| Some(table.get(*key)?.get_ref()))
}

fn text<'a>(table: &'a DeValue<'_>, keys: &[&str]) -> Option<&'a str> {
    find(table, keys)?.as_str()
}

fn entries<'a, 'i>(
    parent: &'a DeValue<'i>,
    key: &str,
) -> impl Iterator<Item = (&'a str, &'a DeValue<'i>)> + use<'a, 'i> {
    let table = find(parent, &[key]).and_then(DeValue::as_table);
    (table.into_iter().flatten()).map(|(key, value)| (&**key.get_ref(), value.get_ref()))
}

fn items<'a, 'i>(array: Option<&'a Spanned<DeValue<'i>>>) -> impl Iterator<Item = &'a DeValue<'i>> {
    let array = array.and_then(|it| it.get_ref().as_array());
    array.into_iter().flatten().map(Spanned::get_ref)
}
