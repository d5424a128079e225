//! Which tests run, and how.

use std::collections::BTreeMap;
use std::env;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use runq_exec_search::token::Token;

use super::job::{Job, Mode};
use super::metadata::{Defaults, fits};
use super::search;
use super::suite::{Suite, TARGET_OPTIONS, Test};
use crate::arguments::CargoArguments;
use crate::build::Kind;
use crate::cli::{LibtestOptions, TestOptions};
use crate::project::Project;
use crate::settings::Settings;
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
    keeps_tokio: bool,
}

pub struct Plan<'a> {
    pub jobs: Vec<Job<'a>>,
    pub filtered_out: usize,
    /// What `cargo test` would have run too, and how to run it.
    pub skipped: Vec<String>,
    /// The tests that `--shard` leaves to other machines.
    pub in_other_shards: usize,
}

impl<'a> Planner<'a> {
    /// Refuses a bad setting, so that none is found only after a long build.
    pub fn new(
        project: &Project,
        arguments: &CargoArguments,
        options: &'a TestOptions,
        libtest: &'a LibtestOptions,
    ) -> Result<Self> {
        let given = (options.settings).or(&Settings::from_variables(|name| env::var_os(name))?);
        if let Some(token) = given.replay.as_ref().filter(|_| !options.real) {
            Token::parse(token).map_err(|why| anyhow!(why))?;
        }
        ensure!(
            !options.real || given.shard_of_schedules().is_none(),
            "`--real` has no schedules to share out, so `--shard` must be given as `tests:K/N`"
        );
        if given.debug.is_some() {
            search::find_debugger()?;
        }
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
            keeps_tokio: false,
        })
    }

    /// Only our runtime can change its flavour. No option undoes the key, so that is no error.
    pub fn give_up_multi_thread(&mut self) -> Result<()> {
        ensure!(
            !self.options.settings.multi_thread,
            "`--multi-thread` {NEEDS_SWAP}"
        );
        self.keeps_tokio = true;
        let is_set =
            |it: &Defaults| it.settings.multi_thread || it.any_test_has("multi-thread", true);
        let was_set = self.defaults.values().any(is_set);
        if was_set && !self.options.real {
            shell::warning(format_args!(
                "the key `multi-thread` is ignored, as it {NEEDS_SWAP}"
            ));
        }
        Ok(())
    }

    pub fn kind_of_build(&self) -> Kind {
        let never_preempts =
            |it: &Defaults| it.settings.no_preempt && !it.any_test_has("no-preempt", false);
        let is_weak =
            |it: &Defaults| it.settings.weak_memory || it.any_test_has("weak-memory", true);
        if self.options.real {
            Kind::Plain
        } else if self.options.settings.no_preempt || self.defaults.values().all(never_preempts) {
            Kind::Harnessed
        } else if self.options.settings.weak_memory || self.defaults.values().any(is_weak) {
            Kind::Weak
        } else {
            Kind::Instrumented
        }
    }

    pub fn plan<'t>(&self, suite: &'t Suite) -> Result<Plan<'t>> {
        let mut plan = Plan {
            jobs: Vec::new(),
            filtered_out: 0,
            skipped: Vec::new(),
            in_other_shards: 0,
        };
        let mut is_replay = !self.options.real && self.options.settings.replay.is_some();
        for test in &suite.tests {
            let job = self.job(test)?;
            is_replay |= job.is_replay();
            if !self.is_selected(test) {
                plan.filtered_out += 1;
            } else if test.binary.has_custom_harness && !self.options.real {
                let binary = &test.binary;
                (plan.skipped).push(format!(
                    "{binary}, which has a custom harness; `--real` runs it"
                ));
            } else {
                plan.jobs.push(job);
            }
        }
        let selected = plan.jobs.len();
        if let Some(shard) = self.options.settings.shard.filter(|it| it.is_of_tests) {
            // Tests that run together stay together.
            let goes_with =
                |one: &Job, next: &Job| one.settings.together && is_same_binary(one, next);
            let units = plan.jobs.chunk_by(goes_with).enumerate();
            let owned = units.flat_map(|(index, jobs)| {
                vec![index % shard.count + 1 == shard.number; jobs.len()]
            });
            let mut owned = Vec::from_iter(owned).into_iter();
            plan.jobs.retain(|_| owned.next() == Some(true));
            plan.in_other_shards = selected - plan.jobs.len();
        }
        if is_replay {
            for jobs in plan.jobs.chunk_by_mut(is_same_binary) {
                let group = Test::together(&Vec::from_iter(jobs.iter().map(|it| it.test)));
                let is_of_group = jobs.len() > 1 && search::is_token_of(&group, &jobs[0].settings)?;
                for job in jobs {
                    job.mode = match search::is_token_of(job.test, &job.settings)? {
                        _ if is_of_group => Mode::ReplayTogether,
                        true => Mode::Search,
                        false => Mode::Ignore,
                    };
                }
            }
            plan.jobs.retain(Job::is_searched);
            plan.filtered_out += selected - plan.jobs.len();
            ensure!(
                !plan.jobs.is_empty(),
                "no test matches this token\n\
                 Its test may have been renamed, or left out by a filter or by the choice of \
                 packages, targets and features. A token of `--together` needs the names of \
                 just the tests that ran together."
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
            for entry in own.names() {
                if !tests.is_empty() && !tests.iter().any(|it| fits(entry, &it.name)) {
                    let hint = match entry.trim_end_matches('*').contains('*') {
                        true => "; a `*` stands for any text only at the end of a name",
                        false => "",
                    };
                    shell::warning(format_args!(
                        "[package.metadata.runq] names `{entry}`, but {} has no such test{hint}",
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

    fn job<'t>(&self, test: &'t Test) -> Result<Job<'t>> {
        let absent = Defaults::default();
        let defaults = self.defaults.get(&test.binary.package).unwrap_or(&absent);
        // The test's environment has what cargo's config sets, too.
        let variables = Settings::from_variables(|name| test.binary.launch.variable(name))?;
        let given = self.options.settings.or(&variables);
        let mut settings = given.or(&defaults.settings_of(&test.name)?);
        settings.multi_thread &= !self.keeps_tokio;
        let is_replay = settings.replay.is_some() && !self.options.real;
        let mode = if is_replay {
            Mode::Search
        } else if test.is_ignored && !self.libtest.ignored && !self.libtest.include_ignored {
            Mode::Ignore
        } else if self.options.real {
            Mode::Real
        } else if defaults.real.has(&test.name) {
            Mode::OnlyReal
        } else if defaults.once.has(&test.name) {
            (settings.schedules, settings.shard) = (Some(1), None);
            Mode::OnlyOnce
        } else {
            Mode::Search
        };
        let is_serial = defaults.serial.has(&test.name) && !is_replay;
        let is_apart = is_serial || is_replay || defaults.has_table_for(&test.name);
        Ok(Job {
            test,
            mode,
            joins: settings.together && mode == Mode::Search && !is_apart,
            settings,
            is_known: defaults.known.has(&test.name) && !is_replay,
            is_serial,
        })
    }
}

pub fn is_same_binary(one: &Job<'_>, other: &Job<'_>) -> bool {
    Arc::ptr_eq(&one.test.binary, &other.test.binary)
}
