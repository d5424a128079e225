//! Runs the same futures on runq-exec and its peers, and prints Markdown tables of the ratios.
//!
//! `harness` measures and reports, `runtimes` and `networked` start each executor, `workloads` holds
//! the futures, and `sections` makes rows of them. README.md describes the method.

mod floor;
mod harness;
mod networked;
mod publish;
mod runtimes;
mod sections;
mod workloads;

use std::process::ExitCode;

use harness::{Outcome, Row, Section, report, rounds};
use workloads::spinners;

const USAGE: &str = "\
Usage: runq-exec-bench [--rounds N] [FILTER...]             measure the rows whose id starts with a filter
       runq-exec-bench [--rounds N] --publish [FILTER...]   also put their figures in the documents
       runq-exec-bench --list [FILTER...]                   list those rows and their runtimes
       runq-exec-bench --once ROW RUNTIME [OPS]             take one figure, for perf or callgrind

The filter `tokio/busy` measures the multi-thread rows while other programs keep every core busy.";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(|arg| arg.trim()).collect();
    match run(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}\n\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn run(args: &[&str]) -> Result<(), String> {
    match *args {
        ["--help" | "-h"] => println!("{USAGE}"),
        ["--list", ref filters @ ..] => list(&select(filters)?),
        ["--once", row, runtime] => once(row, runtime, None)?,
        ["--once", row, runtime, ops] => once(row, runtime, Some(count(ops)?))?,
        ["--spin", core] => spinners::spin(core.parse().map_err(|_| "a core is a number")?),
        ["--publish", ref filters @ ..] => measure_and_publish(filters, None)?,
        ["--rounds", rounds, "--publish", ref filters @ ..] => {
            measure_and_publish(filters, Some(count(rounds)?))?;
        }
        ["--rounds", rounds, ref filters @ ..] => {
            measure(&select(filters)?, Some(count(rounds)?));
        }
        ref filters => {
            measure(&select(filters)?, None);
        }
    }
    Ok(())
}

fn count(text: &str) -> Result<u64, String> {
    match text.replace([',', '_'], "").parse() {
        Ok(0) | Err(_) => Err(format!("`{text}` is not a whole number above zero")),
        Ok(count) => Ok(count),
    }
}

/// The sections, cut down to the rows that match a filter. No filter selects them all.
fn select(filters: &[&str]) -> Result<Vec<Section>, String> {
    let matches = |row: &Row, filter: &str| row.id.starts_with(&filter.to_lowercase());
    let mut sections = sections::all();
    for filter in filters {
        if filter.starts_with('-') {
            return Err(format!(
                "`{filter}` is unknown, out of place or short of a value"
            ));
        }
        let mut rows = sections.iter().flat_map(|section| &section.rows);
        if !rows.any(|row| matches(row, filter)) {
            return Err(format!("no row's id starts with `{filter}`; try --list"));
        }
    }
    for section in &mut sections {
        section
            .rows
            .retain(|row| filters.is_empty() || filters.iter().any(|f| matches(row, f)));
    }
    sections.retain(|section| !section.rows.is_empty());
    Ok(sections)
}

fn list(sections: &[Section]) {
    for row in sections.iter().flat_map(|section| &section.rows) {
        println!("{:32}{} [{}]", row.id, row.label, row.runtimes().join(", "));
    }
}

fn once(id: &str, runtime: &str, ops: Option<u64>) -> Result<(), String> {
    let mut rows = sections::all().into_iter().flat_map(|section| section.rows);
    let row = rows
        .find(|row| row.id.eq_ignore_ascii_case(id))
        .ok_or_else(|| format!("no row has the id `{id}`; try --list"))?;
    let entry = row
        .entries
        .iter()
        .find(|entry| entry.runtime.eq_ignore_ascii_case(runtime))
        .ok_or_else(|| {
            let runtimes = row.runtimes().join(", ");
            format!("`{id}` does not run on `{runtime}`, only on {runtimes}")
        })?;
    let sample = entry.sample(ops.unwrap_or(row.ops));
    println!("{} {}", sample.figure, row.unit);
    if let Some(cpu) = sample.cpu {
        println!("{cpu} ns of processor time");
    }
    Ok(())
}

fn measure_and_publish(filters: &[&str], rounds: Option<u64>) -> Result<(), String> {
    let (all, selected) = (sections::all(), select(filters)?);
    publish::check(&all)?;
    publish::write(&all, &measure(&selected, rounds), filters)
}

/// Prints each section as soon as it is measured, and returns every outcome.
fn measure(sections: &[Section], rounds: Option<u64>) -> Vec<Outcome<'_>> {
    if cfg!(debug_assertions) {
        eprintln!("warning: these figures mean nothing without --release");
    }
    let mut results = Vec::new();
    for section in sections {
        println!("## {}\n", section.title);
        let rows = section.rows.iter();
        let outcomes = rows.map(|row| rounds::measure(row, rounds.unwrap_or(row.rounds)));
        let outcomes: Vec<_> = outcomes.collect();
        println!("{}", report::full(&Vec::from_iter(&outcomes)));
        results.extend(outcomes);
    }
    results
}
