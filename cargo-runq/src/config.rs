//! The few settings of cargo's that the command must know, found by cargo's own rules.
//!
//! Stable cargo cannot print its config, and cargo-config2 reads neither `include` nor `--config`.
//! Cargo has loaded all of it before this runs, so a file that is wrong has been reported.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use cargo_metadata::semver::Version;
use toml::{Table, Value};

use crate::arguments::CargoArguments;
use crate::manifest::{self, folder_of};
use crate::tool;

pub const LOCK_PATH: &str = "resolver.lockfile-path";
pub const ENCODED_RUSTFLAGS: &str = "CARGO_ENCODED_RUSTFLAGS";
const HOST: &str = "host-tuple";

pub struct Config {
    here: PathBuf,
    /// Each list has the lowest precedence first. Variables rank between the two.
    files: Vec<Layer>,
    options: Vec<Layer>,
    /// The values of `-Z`.
    unstable: Vec<OsString>,
}

/// One file, or one `--config KEY=VALUE`.
struct Layer {
    table: Table,
    /// Where its relative paths start.
    base: PathBuf,
}

/// A value, with the folder where its relative paths start.
struct Setting<'a>(Value, &'a Path);

/// A target to build for, with its settings.
pub struct Platform {
    /// As `--target` takes it.
    pub name: String,
    pub rustflags: Vec<String>,
    /// The user's runner and its arguments, or nothing.
    pub runner: Vec<OsString>,
}

impl Config {
    pub fn load(here: &Path, arguments: &CargoArguments) -> Result<Self> {
        let mut config = Self {
            here: here.to_owned(),
            files: Vec::new(),
            options: Vec::new(),
            unstable: arguments.values("-Z").map(Into::into).collect(),
        };
        let mut folders = Vec::from_iter(here.ancestors().map(|it| it.join(".cargo")));
        let home = env::var_os("CARGO_HOME").filter(|it| !it.is_empty());
        let home = home.map(|it| here.join(it));
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        folders.extend(home.filter(|it| !folders.contains(it)));
        for folder in folders.iter().rev() {
            let names = ["config", "config.toml"].map(|name| folder.join(name));
            if let Some(path) = names.iter().find(|it| it.exists()) {
                config.files.extend(config.read(path)?);
            }
        }
        for option in arguments.values("--config") {
            let path = here.join(option);
            config.options.extend(match path.exists() {
                true => config.read(&path)?,
                false => vec![Layer {
                    table: option.to_string_lossy().parse()?,
                    base: here.to_owned(),
                }],
            });
        }
        Ok(config)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.files.iter().chain(&self.options).map(|it| &it.table)
    }

    pub fn has(&self, key: &str) -> bool {
        !self.settings(key).is_empty()
    }

    pub fn is_on(&self, key: &str) -> bool {
        let last = self.settings(key).pop();
        last.is_some_and(|Setting(it, _)| it == true.into() || it == "true".into())
    }

    /// The value that `--config` gives the key.
    pub fn option(&self, key: &str) -> Option<&Value> {
        self.options.iter().rev().find_map(|it| it.get(key))
    }

    /// A program of `[build]`, such as `rustc-wrapper`, whose short variable outranks all else.
    pub fn tool(&self, name: &str) -> Option<PathBuf> {
        let Setting(value, base) = match env::var(variable(name)) {
            Ok(value) => Setting(value.into(), &self.here),
            Err(_) => self.settings(&format!("build.{name}")).pop()?,
        };
        let name = value.as_str().filter(|it| !it.is_empty())?;
        Some(program(name, base))
    }

    /// rustc without its wrappers.
    pub fn rustc(&self) -> Command {
        Command::new(self.tool("rustc").unwrap_or("rustc".into()))
    }

    /// Where the lock file has been moved to, if this cargo heeds that.
    pub fn lock_path(&self) -> Result<Option<PathBuf>> {
        Ok(match self.settings(LOCK_PATH).pop() {
            Some(Setting(Value::String(path), base)) if self.supports("lockfile-path", 97)? => {
                Some(base.join(path))
            }
            _ => None,
        })
    }

    /// The targets that `--target` or `build.target` names, or else the host.
    pub fn platforms(&self, arguments: &CargoArguments) -> Result<Vec<Platform>> {
        let named = arguments.values("--target");
        let mut names = Vec::from_iter(named.map(|it| it.to_string_lossy().into_owned()));
        if names.is_empty() {
            for Setting(value, base) in self.settings("build.target") {
                if value.is_str() {
                    names.clear();
                }
                names.extend(strings(&value).map(|name| match name.ends_with(".json") {
                    true => base.join(name).to_string_lossy().into_owned(),
                    false => name.to_owned(),
                }));
            }
        }
        if names.is_empty() {
            names.push(HOST.to_owned());
        }
        for name in names.iter_mut().filter(|it| *it == HOST) {
            *name = tool::output(self.rustc().args(["--print", HOST]))?;
            name.truncate(name.trim_end().len());
        }
        names.sort();
        names.dedup();
        names.into_iter().map(|it| self.platform(it)).collect()
    }

    fn platform(&self, name: String) -> Result<Platform> {
        // Flags can change which `cfg` tables apply, so cargo asks twice.
        let first = self.rustflags(&name, &[]);
        let mut tables = self.cfg_tables(&name, &first)?;
        let rustflags = self.rustflags(&name, &tables);
        if rustflags != first {
            tables = self.cfg_tables(&name, &rustflags)?;
        }
        let runner_in = |table: &String| self.settings(&format!("{table}.runner")).pop();
        let mut runners = Vec::from_iter(runner_in(&target_table(&name)));
        if runners.is_empty() {
            runners.extend(tables.iter().filter_map(runner_in));
        }
        ensure!(
            runners.len() <= 1,
            "several `target.'cfg(..)'.runner` in cargo's config match {name}"
        );
        let mut runner = Vec::new();
        if let Some(Setting(value, base)) = runners.pop() {
            let mut words = words(&value).into_iter();
            runner.extend(words.next().map(|it| program(&it, base).into()));
            runner.extend(words.map(Into::into));
        }
        Ok(Platform {
            name,
            rustflags,
            runner,
        })
    }

    /// The first of cargo's four sources that is set.
    fn rustflags(&self, target: &str, cfg_tables: &[String]) -> Vec<String> {
        if let Ok(flags) = env::var(ENCODED_RUSTFLAGS) {
            return flags.split_terminator('\x1f').map(Into::into).collect();
        }
        if let Ok(flags) = env::var("RUSTFLAGS") {
            return words(&flags.into());
        }
        let flags_in = |table: &str| {
            let key = format!("{table}.rustflags");
            let (mut flags, from_variable) = (Vec::new(), self.variable(&key));
            for Setting(value, _) in self.settings(&key) {
                // A string replaces what came before, unless it is a variable's.
                if value.is_str() && Some(&value) != from_variable.as_ref() {
                    flags.clear();
                }
                flags.extend(words(&value));
            }
            flags
        };
        let mut flags = flags_in(&target_table(target));
        flags.extend(cfg_tables.iter().flat_map(|it| flags_in(it)));
        if flags.is_empty() {
            flags = flags_in("build");
        }
        flags
    }

    /// The keys of the `[target.'cfg(..)']` tables that apply.
    fn cfg_tables(&self, target: &str, rustflags: &[String]) -> Result<Vec<String>> {
        let tables = self.tables().filter_map(|it| it.get("target")?.as_table());
        let keys = tables.flat_map(Table::keys);
        let mut keys = Vec::from_iter(keys.filter(|it| it.starts_with("cfg(")));
        if !keys.is_empty() {
            let mut rustc = self.rustc();
            rustc.args(["--print=cfg", "--target", target]);
            let printed = tool::output(rustc.args(rustflags))?;
            let cfgs: Vec<Cfg> = printed.lines().flat_map(str::parse).collect();
            keys.retain(|key| CfgExpr::matches_key(key, &cfgs));
        }
        keys.sort();
        keys.dedup();
        Ok(keys.iter().map(|key| format!("target.{key}")).collect())
    }

    /// Each value that the key is given, with the lowest precedence first.
    fn settings(&self, key: &str) -> Vec<Setting<'_>> {
        let mut settings = Vec::from_iter(self.files.iter().filter_map(|it| it.setting(key)));
        settings.extend(self.variable(key).map(|it| Setting(it, &self.here)));
        settings.extend(self.options.iter().filter_map(|it| it.setting(key)));
        settings
    }

    fn variable(&self, key: &str) -> Option<Value> {
        let value = env::var(variable(&format!("cargo.{key}")));
        value.ok().map(Into::into)
    }

    /// What the file includes, and then the file.
    fn read(&self, path: &Path) -> Result<Vec<Layer>> {
        let (table, mut layers) = (manifest::read(path)?, Vec::new());
        if let Some(Value::Array(entries)) = table.get("include")
            && self.supports("config-include", 93)?
        {
            for name in entries.iter().map(|it| it.get("path").unwrap_or(it)) {
                let included = manifest::join(folder_of(path), name.as_str().unwrap_or_default());
                // Cargo has refused a missing one, unless it is optional.
                if included.is_file() {
                    layers.extend(self.read(&included)?);
                }
            }
        }
        let base = folder_of(folder_of(path)).to_owned();
        layers.push(Layer { table, base });
        Ok(layers)
    }

    /// Whether cargo has a feature that became stable in the release `1.minor`.
    fn supports(&self, feature: &str, minor: u64) -> Result<bool> {
        let printed = tool::output(tool::plain_cargo().arg("--version"))?;
        let version = printed.split_whitespace().nth(1).unwrap_or_default();
        let version = Version::parse(version).context("could not read cargo's version")?;
        // Cargo has refused a `-Z` that it does not take, but it passes over `[unstable]`.
        let is_asked_for = self.unstable.iter().any(|it| it == feature)
            || self.is_on(&format!("unstable.{feature}")) && version.pre.contains("nightly");
        Ok(version.minor >= minor || is_asked_for)
    }
}

impl Layer {
    fn get(&self, key: &str) -> Option<&Value> {
        // A `cfg` expression is one part of a key, whatever dots it has.
        let parts = match key
            .strip_prefix("target.")
            .and_then(|it| it.rsplit_once('.'))
        {
            Some((cfg, last)) if cfg.starts_with("cfg(") => vec!["target", cfg, last],
            _ => key.split('.').collect(),
        };
        let first = self.table.get(parts[0])?;
        parts[1..].iter().try_fold(first, |it, part| it.get(part))
    }

    fn setting(&self, key: &str) -> Option<Setting<'_>> {
        Some(Setting(self.get(key)?.clone(), &self.base))
    }
}

/// The key of a target's own table. That of a JSON file is named after the file.
pub fn target_table(target: &str) -> String {
    let stem = target.strip_suffix(".json");
    let stem = stem.and_then(|it| it.rsplit('/').next());
    format!("target.{}", stem.unwrap_or(target))
}

/// A key, spelled as a variable's name.
pub fn variable(key: &str) -> String {
    key.to_uppercase().replace(['-', '.'], "_")
}

/// A bare name is left for the search of `PATH`.
fn program(name: &str, base: &Path) -> PathBuf {
    match name.contains('/') {
        true => base.join(name),
        false => name.into(),
    }
}

/// The items of an array, or a string split at its spaces.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => text.split_whitespace().map(Into::into).collect(),
        _ => strings(value).map(Into::into).collect(),
    }
}

/// The items of an array, or a string whole.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().into_iter().flatten();
    items.chain([value]).filter_map(Value::as_str)
}
