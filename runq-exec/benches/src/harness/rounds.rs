//! Takes a row's samples.

use std::process::{Command, Stdio};

use super::{Entry, Figure, Outcome, Row};

/// A round samples every entry once, so a slow spell of the machine falls on all alike. Each round
/// starts one entry later, so none is always first.
pub fn measure(row: &Row, rounds: u64) -> Outcome<'_> {
    let figure = |entry: &Entry| Figure {
        runtime: entry.runtime,
        samples: Vec::new(),
    };
    let mut figures: Vec<_> = row.entries.iter().map(figure).collect();
    for round in 0..rounds as usize {
        for turn in 0..row.entries.len() {
            let index = (round + turn) % row.entries.len();
            figures[index]
                .samples
                .push(sample(row, &row.entries[index]));
        }
    }
    Outcome { row, figures }
}

fn sample(row: &Row, entry: &Entry) -> f64 {
    if !row.isolated {
        return entry.sample(row.ops);
    }
    let program = std::env::current_exe().expect("the benchmark cannot find its own file");
    printed_by(Command::new(program).args(["--once", &row.id, entry.runtime]))
}

/// The number with which the command's output starts.
pub fn printed_by(command: &mut Command) -> f64 {
    let child = command.stderr(Stdio::inherit()).output();
    let child = child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let printed = String::from_utf8_lossy(&child.stdout);
    match printed.split_whitespace().next().map(str::parse) {
        Some(Ok(figure)) if child.status.success() => figure,
        _ => panic!("{command:?} gave no figure ({})", child.status),
    }
}
