//! `cargo runq test`: selects tests, runs them side by side, and reports on them.

mod console;
mod deferred;
mod fault_summary;
mod job;
mod metadata;
mod outcome;
mod output;
mod plan;
mod process;
mod progress;
mod queue;
mod real;
mod report;
mod runner;
mod search;
mod suite;
mod together;
mod usage;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, ensure};

use self::console::Console;
use self::plan::{Plan, Planner};
use self::process::Processes;
use self::report::Report;
use self::runner::Runner;
use self::suite::Suite;
use crate::arguments::CargoArguments;
use crate::build::{Build, Kind};
use crate::cli::{LibtestOptions, TestOptions};
use crate::hooks::Hook;
use crate::journal::{self, Journals};
use crate::project::Project;
use crate::shell;

/// The journal knows only the system calls of the command's own processor.
const SEARCHED_TARGET: &str = match cfg!(target_arch = "aarch64") {
    true => "aarch64-unknown-linux-gnu",
    false => "x86_64-unknown-linux-gnu",
};
const A_TEST_FAILED: u8 = 1;
pub const NOTHING_RAN: u8 = 2;

pub fn run(options: &TestOptions, mut arguments: CargoArguments) -> Result<ExitCode> {
    if arguments.has(&["--doc"]) {
        return run_doc_tests(options, arguments);
    }
    let libtest = LibtestOptions::read(&arguments.trailing)?;
    if let Some(when) = libtest.color {
        shell::set_colour(&when.to_string());
    }
    arguments.remove(&["--no-fail-fast"]);
    let project = Project::find(&arguments)?;
    ensure!(
        options.real || project.is_only_for(SEARCHED_TARGET),
        "the search needs Linux with glibc, on x86-64 or aarch64, and a build for that machine ({SEARCHED_TARGET}); run each test once with `--real`"
    );
    let mut planner = Planner::new(&project, &arguments, options, &libtest)?;
    // Before the build, which may read what a test has changed.
    let ours = project.target_folder(&arguments)?.join("runq");
    journal::recover(&ours).context("could not undo the changes that an earlier search left")?;
    let mut report = Report::create(options, &project.root)?;
    let build = Build::prepare(project, arguments, planner.kind_of_build(), planner.no_swap)?;
    if build.keeps_tokio {
        planner.give_up_multi_thread()?;
    }
    if build.arguments.has(&["--no-run"]) {
        let status = build.cargo("test", Hook::Runner)?.status()?;
        return Ok(if status.success() { 0 } else { NOTHING_RAN }.into());
    }
    let suite = Suite::build(&build)?;
    planner.check_names(&suite, &build.project, &build.arguments);
    let plan = planner.plan(&suite)?;
    if libtest.list {
        let mut names = plan.jobs.iter().map(|job| &job.test.name);
        _ = names.try_for_each(|name| writeln!(io::stdout(), "{name}: test"));
        return Ok(ExitCode::SUCCESS);
    }

    let captures = !(libtest.no_capture && options.real);
    let threads = if captures {
        thread_count(options, &libtest, &plan)?
    } else {
        1
    };
    let journals = (!options.real).then(|| Journals::create(&ours)).transpose();
    let processes = journals.and_then(Processes::new);
    let processes = processes.context("could not get ready to run tests")?;
    let runner = Runner::new(&plan.jobs, &build.arguments, &processes, captures);
    report.start();
    let mut console = Console::start(&plan, &libtest, captures);
    let result = runner.run(threads, &mut console, &mut report);
    console.finish(runner.schedules());
    let written = report.finish(plan.jobs.iter().map(|it| it.test));
    processes.finish();
    result.and(written)?;
    Ok(if console.fails_the_run() {
        A_TEST_FAILED
    } else {
        0
    }
    .into())
}

/// rustdoc builds and runs these itself, so there is no list of them to search or report on.
fn run_doc_tests(options: &TestOptions, arguments: CargoArguments) -> Result<ExitCode> {
    ensure!(
        options.real,
        "doc tests cannot be searched; run each once with `--real --doc`"
    );
    ensure!(
        options.report.is_none()
            && options.junit.is_none()
            && options.settings.timeout.is_none()
            && options.settings.shard.is_none(),
        "`--report`, `--junit`, `--shard` and `--timeout` do not cover doc tests"
    );
    let project = Project::find(&arguments)?;
    let mut report = Report::create(options, &project.root)?;
    let build = Build::prepare(project, arguments, Kind::Plain, options.settings.no_swap)?;
    let mut cargo = build.cargo("test", Hook::Runner)?;
    if let Some(threads) = options.test_threads {
        cargo.env("RUST_TEST_THREADS", threads.to_string());
    }
    report.start();
    let status = cargo.args(&build.arguments.trailing).status()?;
    report.finish([].into_iter())?;
    Ok(if status.success() { 0 } else { A_TEST_FAILED }.into())
}

fn thread_count(options: &TestOptions, libtest: &LibtestOptions, plan: &Plan<'_>) -> Result<usize> {
    // The tests' environment has what cargo's config sets, too.
    let launch = plan.jobs.first().map(|job| &job.test.binary.launch);
    let variable = launch
        .and_then(|it| it.variable("RUST_TEST_THREADS"))
        .map(|value| {
            let count = value.to_str().and_then(|it| it.parse().ok());
            count.with_context(|| {
                format!("RUST_TEST_THREADS must be a positive number, not {value:?}")
            })
        });
    let of_libtest = libtest.test_threads.map(Ok).or(variable).transpose()?;
    ensure!(
        of_libtest != Some(NonZeroUsize::MIN) || !plan.jobs.iter().any(|it| it.joins),
        "`--together` runs tests side by side, which RUST_TEST_THREADS=1 or `-- --test-threads=1` \
         rules out; to use one core, pass `--test-threads 1` before any `--`"
    );
    let count = libtest.test_threads.or(options.test_threads).or(of_libtest);
    Ok(count
        .or(thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get))
}
