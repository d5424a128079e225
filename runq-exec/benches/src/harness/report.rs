//! Writes a section as a Markdown table.

use super::{Figure, Peers, Row, Section, Target};

pub struct Table {
    title: &'static str,
    /// A column for each runtime that is in any row.
    runtimes: Vec<&'static str>,
}

impl Table {
    pub fn new(section: &Section) -> Self {
        let mut runtimes = Vec::new();
        for runtime in section.rows.iter().flat_map(Row::runtimes) {
            if !runtimes.contains(&runtime) {
                runtimes.push(runtime);
            }
        }
        Table {
            title: section.title,
            runtimes,
        }
    }

    pub fn head(&self) -> String {
        format!(
            "### {}\n\n| Workload | Unit | {} | Ratio to the best peer | Target |\n|---|---|{}---|---|",
            self.title,
            self.runtimes.join(" | "),
            "--:|".repeat(self.runtimes.len()),
        )
    }

    pub fn line(&self, row: &Row, figures: &[Figure]) -> String {
        let mut cells = vec![row.label.clone(), row.unit.to_owned()];
        cells.extend(self.runtimes.iter().map(|&runtime| {
            let figure = figures.iter().find(|figure| figure.runtime == runtime);
            figure.map_or_else(String::new, |figure| rounded(figure.value))
        }));
        cells.push(match Peers::All.compare(row.better, figures) {
            Some((peer, ratio)) => format!("{ratio:.2}× {peer}"),
            None => String::new(),
        });
        let verdicts = row
            .targets
            .iter()
            .map(|&target| verdict(target, row, figures));
        cells.push(verdicts.collect::<Vec<_>>().join("; "));
        format!("| {} |", cells.join(" | "))
    }
}

fn verdict(target: Target, row: &Row, figures: &[Figure]) -> String {
    let verdict = if target.is_met(row.better, figures) {
        "met"
    } else {
        "**missed**"
    };
    // The ratio to the best of all peers has its own column.
    let ratio = match target {
        Target::Times(_, Peers::All) | Target::AtMost(_) => None,
        Target::Times(_, peers) => peers.compare(row.better, figures),
    };
    match ratio {
        Some((_, ratio)) => format!("{target}: {verdict} ({ratio:.2}×)"),
        None => format!("{target}: {verdict}"),
    }
}

/// Only a whole number has no point, so a count just over one does not read as that number.
fn rounded(value: f64) -> String {
    let decimals = match value {
        _ if value.fract() == 0.0 => 0,
        ..5.0 => 2,
        ..1000.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}
