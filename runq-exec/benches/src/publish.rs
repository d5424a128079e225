//! Puts the figures of one run into the project's documents.
//!
//! A document marks each generated part with `<!-- NAME -->` and `<!-- /NAME -->`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Outcome, Section, chart, report};
use crate::sections::tokio::WORKLOADS;

const README: &str = "README.md";
const PAGE: &str = "docs/benchmarks.md";
const CHART: &str = "docs/groups.svg";
const RESULTS: &str = "runq-exec/benches/results.md";

/// The page's short tables, and their rows.
const TABLES: [(&str, &[&str]); 3] = [
    (
        "executor",
        &[
            "yield",
            "wake/busy",
            "io/core/wake/busy",
            "spawn",
            "scale/spawn/100k",
            "scale/spawn/1m",
            "channel/busy",
            "tag/local",
            "memory",
            "groups/late",
        ],
    ),
    (
        "io",
        &[
            "io/echo/100",
            "io/foreign/bare",
            "io/foreign/socket",
            "timers/cancel",
            "timers/late",
            "http/rate",
            "http/p99",
        ],
    ),
    (
        "testing",
        &["sim/speed", "sim/first", "simnet/1ms", "build"],
    ),
];

/// Refuses before the long run what would fail after it.
pub fn check(sections: &[Section]) -> Result<(), String> {
    if let Some(section) = sections.iter().find(|section| section.rows.is_empty()) {
        return Err(format!("the section `{}` cannot be run", section.title));
    }
    let rows = || sections.iter().flat_map(|section| &section.rows);
    let mut parts = vec![(README, "tokio"), (PAGE, "tokio"), (PAGE, "host")];
    for (name, ids) in TABLES {
        parts.push((PAGE, name));
        if let Some(id) = ids.iter().find(|&id| !rows().any(|row| row.id == *id)) {
            return Err(format!("no row has the id `{id}`"));
        }
    }
    let is_marked = |(file, name)| with_part(file, name, "").map(drop);
    parts.into_iter().try_for_each(is_marked)
}

pub fn write(results: &[(&Section, Vec<Outcome<'_>>)]) -> Result<(), String> {
    let host = host();
    let mut all = format!("# Every figure of the published run\n\n{host}");
    for (section, outcomes) in results {
        all += &format!("\n## {}\n\n{}", section.title, report::full(outcomes));
    }
    save(RESULTS, &all)?;

    let outcomes = || results.iter().flat_map(|(_, outcomes)| outcomes);
    let find = |id: &str| outcomes().find(|it| it.row.id == id).expect("it was run");
    let groups: Vec<_> = (outcomes().filter(|it| it.row.id.starts_with("groups/"))).collect();
    save(CHART, &chart::svg(&groups))?;

    let line = |(id, label): (&str, &str)| {
        let ratio = |flavor| report::ratio(find(&format!("tokio/{flavor}/{id}")));
        vec![label.to_owned(), ratio("current"), ratio("multi")]
    };
    let head = ["Workload", "Current-thread", "Multi-thread"];
    let tokio = report::table(&head, WORKLOADS.into_iter().map(line));
    let put = |file, name, text: &str| save(file, &with_part(file, name, text)?);
    put(README, "tokio", &tokio)?;
    put(PAGE, "tokio", &tokio)?;
    put(PAGE, "host", &host)?;
    TABLES.into_iter().try_for_each(|(name, ids)| {
        let rows: Vec<_> = ids.iter().map(|id| find(id)).collect();
        put(PAGE, name, &report::brief(&rows))
    })
}

fn host() -> String {
    let output = |program, argument| {
        let output = Command::new(program).arg(argument).output();
        output.map_or_else(
            |_| String::new(),
            |it| String::from_utf8_lossy(&it.stdout).into(),
        )
    };
    let word = |text: String, n| text.split([' ', '-', '\n']).nth(n).unwrap_or("").to_owned();
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find(|it| it.starts_with("model name"));
    let model = model.and_then(|line| line.split_once(": "));
    format!(
        "The figures are from one run on {} threads of {}, with {} {} and Rust {}.\n",
        std::thread::available_parallelism().map_or(1, usize::from),
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        word(output("uname", "-s"), 0),
        word(output("uname", "-r"), 0),
        word(output("rustc", "--version"), 1),
    )
}

/// The text of `file`, with `text` as its part `name`.
fn with_part(file: &str, name: &str, text: &str) -> Result<String, String> {
    let old = fs::read_to_string(path(file));
    let old = old.map_err(|error| format!("cannot read {file}: {error}"))?;
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let missing = || format!("{file} has no `{open}` followed by `{close}`");
    let (before, rest) = old.split_once(&open).ok_or_else(missing)?;
    let (_, after) = rest.split_once(&close).ok_or_else(missing)?;
    Ok(format!("{before}{open}\n\n{text}\n{close}{after}"))
}

fn save(file: &str, text: &str) -> Result<(), String> {
    fs::write(path(file), text).map_err(|error| format!("cannot write {file}: {error}"))
}

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(file)
}
