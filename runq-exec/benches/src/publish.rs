//! Puts the figures of a run into the project's documents. Rows that it left out keep theirs.
//!
//! A document marks each generated part with `<!-- NAME -->` and `<!-- /NAME -->`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Outcome, Row, Section, Table, chart, report};

const README: &str = "README.md";
const PAGE: &str = "docs/benchmarks.md";
const CHART: &str = "docs/groups.svg";
const RESULTS: &str = "runq-exec/benches/results.md";

/// The `tokio/` workloads that the README shows.
const HEADLINES: [&str; 7] = [
    "spawn",
    "yield",
    "mpsc",
    "mutex",
    "axum",
    "redis",
    "blocked/timers",
];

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
    let is_marked = |(file, name)| split(file, name).map(drop);
    parts.into_iter().try_for_each(is_marked)
}

/// `sections` has every row, and `outcomes` has those that `filters` selected.
pub fn write(
    sections: &[Section],
    outcomes: &[Outcome<'_>],
    filters: &[&str],
) -> Result<(), String> {
    let run = Run {
        sections,
        outcomes,
        is_whole: filters.is_empty(),
    };
    let hosts = hosts(&split(PAGE, "host")?[1], filters);
    put(PAGE, "host", |_| hosts.clone())?;
    save(RESULTS, &run.results(&read(RESULTS)?, &hosts))?;

    let groups = run.rows("groups/");
    if run.measured(&groups).len() == groups.len() {
        save(CHART, &chart::svg(&run.measured(&groups)))?;
    }
    for file in [README, PAGE] {
        put(file, "tokio", |old| run.headlines(old))?;
    }
    TABLES.into_iter().try_for_each(|(name, ids)| {
        let rows: Vec<_> = ids.iter().map(|id| run.row(id)).collect();
        put(PAGE, name, |old| run.table(old, &rows, report::brief))
    })
}

/// Makes the new text of each table from its old text.
struct Run<'a> {
    sections: &'a [Section],
    outcomes: &'a [Outcome<'a>],
    /// Whether every row was measured.
    is_whole: bool,
}

impl Run<'_> {
    fn rows(&self, prefix: &str) -> Vec<&Row> {
        let rows = self.sections.iter().flat_map(|section| &section.rows);
        rows.filter(|row| row.id.starts_with(prefix)).collect()
    }

    fn row(&self, id: &str) -> &Row {
        let row = self.rows(id).into_iter().find(|row| row.id == id);
        row.expect("the row exists")
    }

    fn outcome(&self, id: &str) -> Option<&Outcome<'_>> {
        self.outcomes.iter().find(|it| it.row.id == id)
    }

    fn measured(&self, rows: &[&Row]) -> Vec<&Outcome<'_>> {
        rows.iter().filter_map(|it| self.outcome(&it.id)).collect()
    }

    /// A whole run starts afresh, so that no column outlives its runtime.
    fn kept(&self, old: &str) -> Table {
        Table::parse(if self.is_whole { "" } else { old })
    }

    fn table(&self, old: &str, rows: &[&Row], report: fn(&[&Outcome<'_>]) -> Table) -> String {
        let newer = report(&self.measured(rows));
        let labels = rows.iter().map(|row| &*row.label);
        self.kept(old).updated(&newer, labels).to_string()
    }

    fn results(&self, old: &str, hosts: &str) -> String {
        let mut text = format!("# Every published figure\n\n{hosts}");
        for section in self.sections {
            let heading = format!("\n## {}\n\n", section.title);
            let old = old.split_once(&heading).map_or("", |(_, rest)| rest);
            let table = self.table(old, &Vec::from_iter(&section.rows), report::full);
            if !table.is_empty() {
                text += &(heading + &table);
            }
        }
        text
    }

    fn headlines(&self, old: &str) -> String {
        let labels = HEADLINES.map(|id| &*self.row(&format!("tokio/multi/{id}")).label);
        let mut table = self.kept(old);
        for (flavor, heading) in [("current", "Current-thread"), ("multi", "Multi-thread")] {
            let outcomes = HEADLINES.map(|id| self.outcome(&format!("tokio/{flavor}/{id}")));
            let line = |it: &Outcome<'_>| vec![it.row.label.clone(), report::ratio(it)];
            let lines = outcomes.into_iter().flatten().map(line);
            let column = Table::new(&["Workload", heading], lines);
            table = table.updated(&column, labels.into_iter());
        }
        table.to_string()
    }
}

/// A line for the last whole run, and one for each part that has been measured since.
fn hosts(old: &str, filters: &[&str]) -> String {
    if filters.is_empty() {
        return format!("The figures are from one run on {}.\n", host());
    }
    let start = format!(
        "The rows whose ids start with `{}` are",
        filters.join("`, `")
    );
    let kept = old.trim().lines().filter(|it| !it.starts_with(&start));
    let kept: String = kept.flat_map(|line| [line, "\n"]).collect();
    format!("{kept}{start} from a later run on {}.\n", host())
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
        "{} threads of {}, with {} {} and Rust {}",
        std::thread::available_parallelism().map_or(1, usize::from),
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        word(output("uname", "-s"), 0),
        word(output("uname", "-r"), 0),
        word(output("rustc", "--version"), 1),
    )
}

/// The text of `file` before its part `name`, in it and after it. The marks stay outside the part.
fn split(file: &str, name: &str) -> Result<[String; 3], String> {
    let text = read(file)?;
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let missing = || format!("{file} has no `{open}` followed by `{close}`");
    let (before, rest) = text.split_once(&open).ok_or_else(missing)?;
    let (part, after) = rest.split_once(&close).ok_or_else(missing)?;
    Ok([format!("{before}{open}"), part.into(), close + after])
}

/// Replaces the part `name` of `file` by what `change` makes of it.
fn put(file: &str, name: &str, change: impl FnOnce(&str) -> String) -> Result<(), String> {
    let [before, part, after] = split(file, name)?;
    save(file, &format!("{before}\n\n{}\n{after}", change(&part)))
}

fn read(file: &str) -> Result<String, String> {
    fs::read_to_string(path(file)).map_err(|error| format!("cannot read {file}: {error}"))
}

fn save(file: &str, text: &str) -> Result<(), String> {
    fs::write(path(file), text).map_err(|error| format!("cannot write {file}: {error}"))
}

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(file)
}
