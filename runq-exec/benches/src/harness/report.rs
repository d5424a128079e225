//! Writes outcomes as Markdown tables.

use super::{FLOOR, Figure, OURS, Outcome, Table};

/// A column for each runtime that is in any row.
pub fn full(outcomes: &[&Outcome<'_>]) -> Table {
    let mut runtimes = Vec::new();
    for figure in outcomes.iter().flat_map(|outcome| &outcome.figures) {
        if !runtimes.contains(&figure.runtime) {
            runtimes.push(figure.runtime);
        }
    }
    let mut head = [&["Workload", "Unit"], &*runtimes, &["Ratio", "To"]].concat();
    if outcomes.iter().any(|it| cpu(it.of(OURS)).is_some()) {
        head.extend(["CPU ns", "Peer's CPU ns"]);
    }
    let line = |outcome: &&Outcome<'_>| {
        let mut cells = vec![outcome.row.label.clone(), outcome.row.unit.to_owned()];
        cells.extend(runtimes.iter().map(|runtime| value(outcome.of(runtime))));
        let baseline = outcome.baseline();
        let name = baseline.map_or("", |it| it.runtime);
        cells.extend([ratio(outcome), name.to_owned()]);
        cells.extend([outcome.of(OURS), baseline].map(|it| number(cpu(it))));
        cells
    };
    Table::new(&head, outcomes.iter().map(line))
}

/// Only runq-exec, its baseline and, if a row has one, the floor.
pub fn brief(outcomes: &[&Outcome<'_>]) -> Table {
    let mut head = vec!["Workload", OURS, "Best peer", "Ratio"];
    if outcomes.iter().any(|outcome| outcome.of(FLOOR).is_some()) {
        head.push("Floor");
    }
    let line = |outcome: &&Outcome<'_>| {
        let baseline = outcome.baseline();
        let name = baseline.map_or("", |it| it.runtime);
        vec![
            outcome.row.label.clone(),
            format!("{} {}", value(outcome.of(OURS)), outcome.row.unit),
            format!("{} {name}", value(baseline)),
            ratio(outcome),
            value(outcome.of(FLOOR)),
        ]
    };
    Table::new(&head, outcomes.iter().map(line))
}

pub fn ratio(outcome: &Outcome<'_>) -> String {
    outcome
        .ratio()
        .map_or_else(String::new, |it| it.to_string())
}

fn value(figure: Option<&Figure>) -> String {
    number(figure.map(Figure::value))
}

fn cpu(figure: Option<&Figure>) -> Option<f64> {
    figure?.cpu()
}

/// Only a whole number has no point, so a count just over one does not read as that number.
fn number(value: Option<f64>) -> String {
    let Some(value) = value else {
        return String::new();
    };
    let decimals = match value {
        _ if value.fract() == 0.0 => 0,
        ..5.0 => 2,
        ..1000.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}
