//! Gets a project ready to be built on runq-exec, and makes the cargo commands that build it.
//!
//! ```text
//! <target>/runq/debug/ ...               what cargo builds
//!               search-<hash>/           what it builds with instrumentation
//!               crates/                  the generated crates, which all projects share
//!               projects/<name>-<hash>/  the shadow, the hooks and the saved resolution
//! ```

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rustix::fs::{FlockOperation, flock};

use crate::arguments::CargoArguments;
use crate::crates::Crates;
use crate::hooks::{self, EVERY_WRAPPER, Hook, MEMBERS_WRAPPER};
use crate::project::{self, Project};
use crate::resolve::Resolver;
use crate::shadow::{self, Shadow};
use crate::tree::digest;
use crate::{instrument, manifest, shell};

const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Has no simulation in it.
    Plain,
    /// Links each libtest binary with the harness.
    Harnessed,
    /// Also adds the flags of [`instrument`].
    Instrumented,
}

pub struct Build {
    pub project: Project,
    pub arguments: CargoArguments,
    pub kind: Kind,
    /// Our own target folder.
    output: PathBuf,
    /// The folder of this project and kind.
    home: PathBuf,
}

impl Build {
    pub fn prepare(project: Project, arguments: CargoArguments, kind: Kind) -> Result<Self> {
        refuse_hooks_in_options(&arguments)?;
        warn_of_unstable(&project)?;
        let target = create_target(&project.target_folder(&arguments)?)?;
        let ours = target.join("runq");
        let create = |folder: &Path| {
            fs::create_dir_all(folder)
                .with_context(|| format!("could not create {}", folder.display()))
        };
        create(&ours)?;
        let _lock = lock(&ours.join(".runq-lock"))?;

        let kind = match kind {
            Kind::Instrumented if !instrument::is_supported(&project, &ours)? => Kind::Harnessed,
            kind => kind,
        };
        let name = project.root.file_name().unwrap_or_default().display();
        let home = ours.join(format!("projects/{name}-{}", digest((&project.root, kind))));
        create(&home)?;
        let resolver = Resolver {
            project: &project,
            home: &home,
            target: &target,
            store: &ours.join("crates"),
            has_harness: kind != Kind::Plain,
            is_locked: arguments.has(&["--locked", "--frozen"]),
        };
        let resolution = resolver.resolve()?;
        resolution.announce();
        if resolution.swaps_nothing() && kind == Kind::Plain {
            shell::warning("this project uses neither tokio nor runq-exec, so nothing is swapped");
        }
        let crates = Crates::write(resolver.store, &resolution.needs)?;
        let shadow = Shadow {
            project: &project,
            folder: &home.join(hooks::SHADOW),
            target: &target,
            crates: &crates,
            patches: &resolution.patches,
            has_harness: resolver.has_harness,
        };
        shadow.write(&resolution.lock)?;
        hooks::install(&home)?;
        if kind == Kind::Instrumented {
            instrument::build_entries(&project, &home)?;
        }
        Ok(Self {
            project,
            arguments,
            kind,
            output: match kind {
                Kind::Instrumented => ours.join(instrument::folder()),
                Kind::Plain | Kind::Harnessed => ours,
            },
            home,
        })
    }

    /// Cargo on the shadow, with the user's options. It starts programs through `runner`.
    pub fn cargo(&self, subcommand: &str, runner: Hook) -> Result<Command> {
        let Project {
            config, metadata, ..
        } = &self.project;
        let current = shadow::path_in(&self.home.join(hooks::SHADOW), &self.project.current);
        let mut cargo = project::cargo(subcommand, &current.join("Cargo.toml"));
        cargo.arg("--target-dir").arg(&self.output);
        cargo.args(self.arguments.without(&["--manifest-path", "--target-dir"]));

        let link = |hook: Hook| manifest::path_value(&hook.link(&self.home));
        let mut wrappers = vec![(MEMBERS_WRAPPER, &config.build.rustc_workspace_wrapper)];
        if self.kind == Kind::Instrumented {
            wrappers.push((EVERY_WRAPPER, &config.build.rustc_wrapper));
            // That would instrument our own code too, and inline it.
            let profiles = ["DEV", "TEST", "RELEASE", "BENCH"];
            cargo.envs(profiles.map(|it| (format!("CARGO_PROFILE_{it}_LTO"), "false")));
            if !self.arguments.has(&["--target"]) && config.build.target.is_none() {
                cargo.arg("--target").arg(config.host_triple()?);
            }
        }
        for (wrapper, users) in wrappers {
            cargo.arg(format!("--config={}={}", wrapper.key, link(wrapper.hook)));
            hooks::stash(&mut cargo, wrapper.variable, users.clone().map(Into::into));
        }
        if metadata.build_directory.as_ref() != Some(&metadata.target_directory) {
            let folder = manifest::path_value(&self.output);
            cargo.arg(format!("--config=build.build-dir={folder}"));
        }
        for target in &self.project.targets {
            let Some(users) = config.runner(target)? else {
                cargo.arg(format!(
                    "--config=target.{target:?}.runner=[{}]",
                    link(runner)
                ));
                continue;
            };
            // `--config` would be merged with the user's runner, which only a variable replaces.
            let words = [runner.link(&self.home).into(), users.path.into()];
            let name = target.to_uppercase().replace(['-', '.'], "_");
            let name = format!("CARGO_TARGET_{name}_RUNNER");
            hooks::stash(&mut cargo, &name, env::var_os(&name));
            cargo.env(name, as_one_string(words.into_iter().chain(users.args)));
        }
        Ok(cargo)
    }

    /// The project's own path for one that cargo reports.
    pub fn real_path(&self, path: &Path) -> PathBuf {
        let inside = path.strip_prefix(self.home.join(hooks::SHADOW));
        Path::new("/").join(inside.unwrap_or(path))
    }
}

/// A command that cargo may split at white space, though its words hold some.
fn as_one_string(words: impl Iterator<Item = OsString>) -> String {
    let words = Vec::from_iter(words.map(|it| it.to_string_lossy().into_owned()));
    if !words.iter().any(|it| it.contains(' ')) {
        return words.join(" ");
    }
    let quote = |word: &String| {
        let word = word.replace('\\', r"\\").replace('"', "\\\"");
        format!("\"{}\"", word.replace('$', r"\$").replace(' ', r"\_"))
    };
    format!(
        "env -S {}",
        Vec::from_iter(words.iter().map(quote)).join(r"\_")
    )
}

/// Ours would replace these, as only cargo reads `--config`.
fn refuse_hooks_in_options(arguments: &CargoArguments) -> Result<()> {
    for setting in arguments.values("--config").map(|it| it.to_string_lossy()) {
        let is_runner = setting.starts_with("target.") && setting.contains(".runner");
        let is_wrapper = setting.starts_with("build.rustc-") && setting.contains("-wrapper");
        ensure!(
            !is_runner && !is_wrapper,
            "`cargo runq` cannot keep `--config {setting}`\n\
             Set it in `.cargo/config.toml` or in the environment."
        );
    }
    Ok(())
}

fn warn_of_unstable(project: &Project) -> Result<()> {
    let flags = project.config.rustflags(&project.targets[0])?;
    let flags = flags.unwrap_or_default().flags;
    if flags.iter().any(|flag| flag.ends_with("tokio_unstable")) {
        shell::warning(
            "`--cfg tokio_unstable` is set, but `cargo runq` has only tokio's stable API, so code \
             that uses an unstable item will not compile",
        );
    }
    Ok(())
}

/// Cargo marks a target folder as a cache only if it is the one to create it.
fn create_target(target: &Path) -> Result<PathBuf> {
    let create = || {
        if !target.exists() {
            fs::create_dir_all(target)?;
            fs::write(target.join("CACHEDIR.TAG"), CACHE_TAG)?;
        }
        target.canonicalize()
    };
    create().with_context(|| format!("could not create {}", target.display()))
}

/// Keeps other commands from generating files until the result is dropped.
fn lock(path: &Path) -> Result<File> {
    let file = File::create(path)?;
    if flock(&file, FlockOperation::NonBlockingLockExclusive).is_err() {
        shell::status(
            "Blocking",
            "waiting for another `cargo runq` to prepare its build",
        );
        flock(&file, FlockOperation::LockExclusive)
            .with_context(|| format!("could not lock {}", path.display()))?;
    }
    Ok(file)
}
