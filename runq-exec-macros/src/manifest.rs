//! What the attributes need to know from the user's `Cargo.toml`.
//!
//! proc-macro-crate does not find a dependency under `[build-dependencies]`, and neither it nor
//! cargo_toml reads the older spelling `[dev_dependencies]`. So the keys are looked up here.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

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
    root: Value,
}

impl Manifest {
    /// `None` in a build without Cargo.
    pub fn read() -> Option<Self> {
        let dir = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
        let root = read_toml(&dir.join("Cargo.toml"))?;
        Some(Self { dir, root })
    }

    /// The key under which the package depends on runq-exec.
    pub fn library_key(&self) -> Option<&str> {
        let workspace = self.workspace();
        let platforms = entries(self.root.get("target")).map(|(_, platform)| platform);
        let scopes = [&self.root].into_iter().chain(platforms);
        let tables = scopes.flat_map(|scope| DEPENDENCY_TABLES.map(|name| scope.get(name)));
        tables.flat_map(entries).find_map(|(key, mut dependency)| {
            if dependency.get("workspace").is_some() {
                dependency = workspace.as_ref()?.1.get("dependencies")?.get(key)?;
            }
            let package = dependency.get("package").and_then(Value::as_str);
            (package.unwrap_or(key) == LIBRARY).then_some(key.as_str())
        })
    }

    /// The name of each target in the array `[[kind]]`, and its path if that is given.
    pub fn declared_targets(&self, kind: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
        let targets = items(self.root.get(kind));
        targets.filter_map(|target| Some((text(target, "name")?, text(target, "path"))))
    }

    /// `None` if the package has no feature named `default`.
    pub fn default_features(&self) -> Option<Vec<&str>> {
        let defaults = self.root.get("features")?.get("default")?.as_array()?;
        Some(defaults.iter().filter_map(Value::as_str).collect())
    }

    /// The version of each package named `name` in the workspace's `Cargo.lock`.
    pub fn locked_versions(&self, name: &str) -> Vec<String> {
        let dir = self.workspace().map_or(self.dir.clone(), |(dir, _)| dir);
        let lock = read_toml(&dir.join("Cargo.lock"));
        items(lock.as_ref().and_then(|lock| lock.get("package")))
            .filter(|package| text(package, "name") == Some(name))
            .filter_map(|package| text(package, "version").map(str::to_owned))
            .collect()
    }

    /// The folder and the `[workspace]` table of the nearest workspace.
    fn workspace(&self) -> Option<(PathBuf, Value)> {
        let named = self
            .root
            .get("package")
            .and_then(|it| text(it, "workspace"));
        let start = self.dir.join(named.unwrap_or_default());
        start.ancestors().find_map(|dir| {
            let manifest = read_toml(&dir.join("Cargo.toml"))?;
            Some((dir.to_owned(), manifest.get("workspace")?.clone()))
        })
    }
}

fn read_toml(path: &Path) -> Option<Value> {
    let table: Table = fs::read_to_string(path).ok()?.parse().ok()?;
    Some(table.into())
}

fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flatten()
}

fn items(array: Option<&Value>) -> impl Iterator<Item = &Value> {
    array.and_then(Value::as_array).into_iter().flatten()
}

fn text<'a>(table: &'a Value, key: &str) -> Option<&'a str> {
    table.get(key)?.as_str()
}
