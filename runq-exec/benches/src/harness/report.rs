//! Writes outcomes as Markdown tables.

use super::{FLOOR, Figure, OURS, Outcome};

/// A column for each runtime that is in any row.
pub fn full(outcomes: &[Outcome<'_>]) -> String {
    let mut runtimes = Vec::new();
    for figure in outcomes.iter().flat_map(|outcome| &outcome.figures) {
        if !runtimes.contains(&figure.runtime) {
            runtimes.push(figure.runtime);
        }
    }
    let head = [&["Workload", "Unit"], &*runtimes, &["Ratio", "To"]].concat();
    let line = |outcome: &Outcome<'_>| {
        let mut cells = vec![outcome.row.label.clone(), outcome.row.unit.to_owned()];
        cells.extend(runtimes.iter().map(|runtime| number(outcome.of(runtime))));
        let baseline = outcome.baseline().map_or("", |it| it.runtime);
        cells.extend([ratio(outcome), baseline.to_owned()]);
        cells
    };
    table(&head, outcomes.iter().map(line))
}

/// Only runq-exec, its baseline and, if a row has one, the floor.
pub fn brief(outcomes: &[&Outcome<'_>]) -> String {
    let mut head = vec!["Workload", OURS, "Best peer", "Ratio"];
    if outcomes.iter().any(|outcome| outcome.of(FLOOR).is_some()) {
        head.push("Floor");
    }
    let line = |outcome: &&Outcome<'_>| {
        let baseline = outcome.baseline();
        let name = baseline.map_or("", |it| it.runtime);
        vec![
            outcome.row.label.clone(),
            format!("{} {}", number(outcome.of(OURS)), outcome.row.unit),
            format!("{} {name}", number(baseline)),
            ratio(outcome),
            number(outcome.of(FLOOR)),
        ]
    };
    table(&head, outcomes.iter().map(line))
}

/// Cells beyond the last heading are left out.
pub fn table(head: &[&str], lines: impl Iterator<Item = Vec<String>>) -> String {
    let mut text = format!("| {} |\n|{}\n", head.join(" | "), "---|".repeat(head.len()));
    for cells in lines {
        text += &format!("| {} |\n", cells[..head.len()].join(" | "));
    }
    text
}

pub fn ratio(outcome: &Outcome<'_>) -> String {
    outcome
        .ratio()
        .map_or_else(String::new, |it| it.to_string())
}

/// Only a whole number has no point, so a count just over one does not read as that number.
fn number(figure: Option<&Figure>) -> String {
    let Some(value) = figure.map(Figure::value) else {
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
