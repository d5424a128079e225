//! Which tests run, and how.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{env, mem};

use anyhow::{Result, ensure};

use super::search;
use super::suite::{Suite, TARGET_OPTIONS, Test};
use crate::arguments::CargoArguments;
use crate::build::Kind;
use crate::cli::{LibtestOptions, TestOptions};
use crate::project::Project;
use crate::settings::{self, Defaults, Settings};
use crate::shell;

const NEEDS_SWAP: &str = "needs the swap, and this search keeps the project's own tokio; give a \
    test `flavor = \"multi_thread\"` instead";

pub struct Planner<'a> {
    options: &'a TestOptions,
    libtest: &'a LibtestOptions,
    /// Each member's defaults, by its name.
    defaults: BTreeMap<String, Defaults>,
    /// One build serves all the selected packages, so this holds if any of them asks for it.
    pub no_swap: bool,
}

/// A test that the filters select.
pub struct Job<'a> {
    pub test: &'a Test,
    pub mode: Mode,
    /// The limit of a real run.
    pub timeout: Option<Duration>,
}

pub enum Mode {
    Ignore,
    Real,
    /// For real though the others are searched, as the metadata asks.
    OnlyReal,
    Search(Settings),
    /// A search of one schedule, as the metadata asks.
    OnlyOnce(Settings),
}

pub struct Plan<'a> {
    pub jobs: Vec<Job<'a>>,
    pub filtered_out: usize,
    /// What `cargo test` would have run too, and how to run it.
    pub skipped: Vec<String>,
}

impl<'a> Planner<'a> {
    /// Refuses a bad setting, so that none is found only after a long build.
    pub fn new(
        project: &Project,
        arguments: &CargoArguments,
        options: &'a TestOptions,
        libtest: &'a LibtestOptions,
    ) -> Result<Self> {
        Settings::from_variables(|name| env::var_os(name))?;
        let metadata = &project.metadata.workspace_metadata;
        let shared = Defaults::default().with(metadata, "[workspace.metadata.runq]")?;
        let mut defaults = BTreeMap::new();
        for (_, package) in project.members() {
            let scope = format!("[package.metadata.runq] of {}", package.manifest_path);
            let own = shared.clone().with(&package.metadata, &scope)?;
            defaults.insert(package.name.to_string(), own);
        }
        let asks = |name: &str| defaults[name].settings.no_swap && !options.real;
        let no_swap = options.settings.no_swap || project.selected_members(arguments).any(asks);
        defaults
            .values_mut()
            .for_each(|it| it.settings.no_swap = no_swap);
        Ok(Self {
            options,
            libtest,
            defaults,
            no_swap,
        })
    }

    /// Only our runtime can change its flavour. No option undoes the key, so that is no error.
    pub fn give_up_multi_thread(&mut self) -> Result<()> {
        ensure!(
            !self.options.settings.multi_thread,
            "`--multi-thread` {NEEDS_SWAP}"
        );
        let mut was_set = false;
        for defaults in self.defaults.values_mut() {
            was_set |= mem::take(&mut defaults.settings.multi_thread);
        }
        if was_set && !self.options.real {
            shell::warning(format_args!(
                "the key `multi-thread` is ignored, as it {NEEDS_SWAP}"
            ));
        }
        Ok(())
    }

    pub fn kind_of_build(&self) -> Kind {
        let mut defaults = self.defaults.values();
        if self.options.real {
            Kind::Plain
        } else if self.options.settings.no_preempt || defaults.all(|it| it.settings.no_preempt) {
            Kind::Harnessed
        } else {
            Kind::Instrumented
        }
    }

    pub fn plan<'t>(&self, suite: &'t Suite) -> Result<Plan<'t>> {
        let mut plan = Plan {
            jobs: Vec::new(),
            filtered_out: 0,
            skipped: Vec::new(),
        };
        let mut is_replay = !self.options.real && self.options.settings.replay.is_some();
        for test in &suite.tests {
            let settings = self.settings(test)?;
            let timeout = settings.timeout;
            let token = settings.replay.as_ref().filter(|_| !self.options.real);
            is_replay |= token.is_some();
            if !self.is_selected(test) {
                plan.filtered_out += 1;
            } else if test.binary.has_custom_harness && !self.options.real {
                let binary = &test.binary;
                (plan.skipped).push(format!(
                    "{binary}, which has a custom harness; `--real` runs it"
                ));
            } else if let Some(token) = token {
                match search::is_token_of(test, token)? {
                    true => plan.jobs.push(Job {
                        test,
                        mode: Mode::Search(settings),
                        timeout,
                    }),
                    false => plan.filtered_out += 1,
                }
            } else {
                let mode = self.mode(test, settings);
                plan.jobs.push(Job {
                    test,
                    mode,
                    timeout,
                });
            }
        }
        if is_replay {
            ensure!(
                !plan.jobs.is_empty(),
                "no test matches this token\n\
                 Its test may have been renamed, or left out by a filter or by the choice of \
                 packages, targets and features."
            );
            plan.skipped.clear();
        } else if !suite.packages_with_doc_tests.is_empty() {
            let packages = suite.packages_with_doc_tests.join(", ");
            (plan.skipped).push(format!(
                "any doc tests of {packages}; `--real --doc` runs them"
            ));
        }
        Ok(plan)
    }

    /// Warns of each name in the metadata that fits no test, as it may be mistyped.
    pub fn check_names(&self, suite: &Suite, project: &Project, arguments: &CargoArguments) {
        if arguments.has(&TARGET_OPTIONS) {
            return;
        }
        for (_, package) in project.members() {
            let tests = suite
                .tests
                .iter()
                .filter(|it| it.binary.package == *package.name);
            let tests = Vec::from_iter(tests);
            let own = Defaults::default()
                .with(&package.metadata, "")
                .unwrap_or_default();
            for entry in own.once.iter().chain(&own.real) {
                if !tests.is_empty() && !tests.iter().any(|it| settings::names(entry, &it.name)) {
                    shell::warning(format_args!(
                        "[package.metadata.runq] names `{entry}`, but {} has no such test",
                        package.name
                    ));
                }
            }
        }
    }

    fn is_selected(&self, test: &Test) -> bool {
        let options = self.libtest;
        let matches = |filter: &String| match options.exact {
            true => test.name == *filter,
            false => test.name.contains(filter),
        };
        (options.filters.is_empty() || options.filters.iter().any(matches))
            && !options.skip.iter().any(matches)
            && (test.is_ignored || !options.ignored)
    }

    fn settings(&self, test: &Test) -> Result<Settings> {
        // The test's environment has what cargo's config sets, too.
        let variables = Settings::from_variables(|name| test.binary.launch.variable(name))?;
        let given = self.options.settings.or(&variables);
        Ok(match self.defaults.get(&test.binary.package) {
            Some(defaults) => given.or(&defaults.settings),
            None => given,
        })
    }

    fn mode(&self, test: &Test, settings: Settings) -> Mode {
        let is_in = |list: fn(&Defaults) -> &[String]| {
            let mut entries = self
                .defaults
                .get(&test.binary.package)
                .into_iter()
                .flat_map(list);
            entries.any(|entry| settings::names(entry, &test.name))
        };
        if test.is_ignored && !self.libtest.ignored && !self.libtest.include_ignored {
            Mode::Ignore
        } else if self.options.real {
            Mode::Real
        } else if is_in(|it| &it.real) {
            Mode::OnlyReal
        } else if is_in(|it| &it.once) {
            Mode::OnlyOnce(Settings {
                schedules: Some(1),
                shard: None,
                ..settings
            })
        } else {
            Mode::Search(settings)
        }
    }
}

impl Job<'_> {
    pub fn settings(&self) -> Option<&Settings> {
        match &self.mode {
            Mode::Search(settings) | Mode::OnlyOnce(settings) => Some(settings),
            Mode::Ignore | Mode::Real | Mode::OnlyReal => None,
        }
    }

    /// The command that replays `token`. It selects the same packages, since they decide the
    /// features, and so the program.
    pub fn replay_command(&self, token: &str, arguments: &CargoArguments) -> String {
        let binary = &self.test.binary;
        let mut words = Vec::from(["cargo", "runq", "test"].map(String::from));
        let kept = arguments.without(&TARGET_OPTIONS);
        words.extend(kept.iter().map(|it| it.to_string_lossy().into_owned()));
        words.push(format!("--{}", binary.kind));
        words.extend((binary.kind != "lib").then(|| binary.target.clone()));
        words.extend(
            self.settings()
                .into_iter()
                .flat_map(Settings::options_of_replay),
        );
        words.extend(["--replay", token, "--", &self.test.name, "--exact"].map(String::from));
        Vec::from_iter(words.iter().map(|it| quoted(it))).join(" ")
    }
}

/// `word` as a shell takes it.
fn quoted(word: &str) -> String {
    match word
        .chars()
        .all(|it| it.is_alphanumeric() || "-_=:,./+@".contains(it))
    {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
