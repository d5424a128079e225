//! The command's own options and help.

use std::env;
use std::ffi::OsString;
use std::iter;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, ColorChoice, Command, CommandFactory, Parser, Subcommand};

use crate::arguments::CargoArguments;
use crate::settings::Settings;
use crate::tool;

const CARGOS_OPTIONS: &str =
    "Every other option goes to cargo, such as --release, --package and --features.";

/// Builds an unchanged tokio project, dependencies and all, on runq-exec.
#[derive(Parser)]
#[command(name = "cargo-runq", bin_name = "cargo runq", version, after_help = CARGOS_OPTIONS)]
struct Cli {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
pub enum Action {
    /// Run a binary or an example
    #[command(visible_alias = "r", after_help = CARGOS_OPTIONS)]
    #[command(override_usage = "cargo runq run [CARGO OPTIONS] [-- ARGS]")]
    Run,
    /// Compile the project into target/runq
    #[command(visible_alias = "b", after_help = CARGOS_OPTIONS)]
    #[command(override_usage = "cargo runq build [CARGO OPTIONS]")]
    Build,
    /// Check the project for errors
    #[command(visible_alias = "c", after_help = CARGOS_OPTIONS)]
    #[command(override_usage = "cargo runq check [CARGO OPTIONS]")]
    Check,
    /// Run the benchmarks
    #[command(after_help = CARGOS_OPTIONS)]
    #[command(override_usage = "cargo runq bench [CARGO OPTIONS] [FILTER] [-- ARGS]")]
    Bench,
    /// Search the tests for races, each schedule in a process of its own
    #[command(visible_alias = "t", after_help = CARGOS_OPTIONS)]
    #[command(override_usage = "cargo runq test [OPTIONS] [CARGO OPTIONS] [FILTER] [-- FILTERS]")]
    Test(Box<TestOptions>),
}

#[derive(Args)]
#[command(args_override_self = true)]
pub struct TestOptions {
    /// Run each test once, on real time, sockets and threads
    #[arg(long)]
    pub real: bool,
    /// Write one JSON object a line to FILE, for each test that the filters select
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write the results to FILE as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Run at most N tests at a time [default: RUST_TEST_THREADS, or one for each core]
    #[arg(long, value_name = "N")]
    pub test_threads: Option<NonZeroUsize>,
    #[command(flatten)]
    pub settings: Settings,
}

/// The options of libtest, which follow `--`.
#[derive(Parser)]
#[command(
    name = "cargo runq test --",
    no_binary_name = true,
    args_override_self = true
)]
pub struct LibtestOptions {
    /// Select the tests whose names contain one of these
    pub filters: Vec<String>,
    /// Match whole names
    #[arg(long)]
    pub exact: bool,
    /// Leave out the tests whose names contain FILTER
    #[arg(long, value_name = "FILTER")]
    pub skip: Vec<String>,
    /// Run only the ignored tests
    #[arg(long, conflicts_with = "include_ignored")]
    pub ignored: bool,
    /// Run the ignored tests too
    #[arg(long)]
    pub include_ignored: bool,
    /// Run at most N tests at a time
    #[arg(long, value_name = "N")]
    pub test_threads: Option<NonZeroUsize>,
    /// Run one test at a time, and print its output as it comes
    #[arg(long, alias = "nocapture")]
    pub no_capture: bool,
    /// Print the output of the tests that pass too
    #[arg(long)]
    pub show_output: bool,
    /// List the tests, and run none
    #[arg(long)]
    pub list: bool,
    /// Print only the failures and the summary
    #[arg(long, short)]
    pub quiet: bool,
    /// When to use colours
    #[arg(long, value_name = "WHEN")]
    pub color: Option<ColorChoice>,
}

impl LibtestOptions {
    /// Prints the help or a usage error, and exits, if that is called for.
    pub fn read(words: &[OsString]) -> Result<Self> {
        let error = match Self::try_parse_from(words.iter().filter(|it| *it != "--")) {
            Ok(options) => return Ok(options),
            Err(error) => error,
        };
        let ours = TestOptions::augment_args(Command::new("test"));
        if error.kind() == ErrorKind::UnknownArgument
            && let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidArg)
            && let Some(name) = word.strip_prefix("--")
            && ours.get_arguments().any(|it| it.get_long() == Some(name))
        {
            bail!("`{word}` is an option of `cargo runq test`, so it goes before the `--`");
        }
        error.exit()
    }
}

/// Reads the command line. Prints the help or a usage error, and exits, if that is called for.
pub fn parse() -> (Action, CargoArguments) {
    let mut words = env::args_os().skip(1).peekable();
    words.next_if(|word| word == "runq");
    let mut cli = Cli::command();
    cli.build();
    let name = words.next();
    let (mut ours, cargos) = match name.as_ref().and_then(|name| cli.find_subcommand(name)) {
        Some(action) if action.get_name() != "help" => CargoArguments::split(words, action),
        _ => (words.collect(), CargoArguments::default()),
    };
    if name.as_ref().is_some_and(|it| it == "test" || it == "t") {
        // clap refuses these before anything is built, and suggests what may have been meant.
        ours.extend(unknown_to_cargo(&cargos));
    }
    let ours = iter::once(OsString::new()).chain(name).chain(ours);
    (Cli::parse_from(ours).action, cargos)
}

/// The long options that `cargo test --help` does not mention.
fn unknown_to_cargo(arguments: &CargoArguments) -> Vec<OsString> {
    let mut names = Vec::from_iter(arguments.names().filter(|it| it.starts_with("--")));
    if !names.is_empty() {
        let Ok(help) = tool::output(tool::plain_cargo().args(["test", "--help"])) else {
            return Vec::new();
        };
        let help = anstream::adapter::strip_str(&help).to_string();
        let words = || help.split(|it: char| !it.is_alphanumeric() && it != '-');
        names.retain(|name| !words().any(|word| word == *name));
    }
    names.into_iter().map(Into::into).collect()
}
