//! Takes a row's samples.

use std::process::{Command, Stdio};

use super::{Entry, Figure, Row};

/// Each entry's best figure over `rounds` rounds.
///
/// A round samples every entry once, so a slow spell of the machine falls on all alike. Each round
/// starts one entry later, so none is always first.
pub fn best(row: &Row, rounds: u64) -> Vec<Figure> {
    let mut samples = vec![Vec::new(); row.entries.len()];
    for round in 0..rounds as usize {
        for turn in 0..row.entries.len() {
            let index = (round + turn) % row.entries.len();
            let entry = &row.entries[index];
            let value = if row.isolated {
                sample_in_child(row, entry)
            } else {
                entry.sample(row.ops)
            };
            samples[index].push(Figure {
                runtime: entry.runtime,
                value,
            });
        }
    }
    samples
        .into_iter()
        .filter_map(|samples| row.better.best(samples))
        .collect()
}

fn sample_in_child(row: &Row, entry: &Entry) -> f64 {
    let program = std::env::current_exe().expect("the benchmark cannot find its own file");
    let child = Command::new(program)
        .args(["--once", &row.id, entry.runtime])
        .stderr(Stdio::inherit())
        .output()
        .expect("the benchmark cannot start itself");
    let printed = String::from_utf8_lossy(&child.stdout);
    match printed.split_whitespace().next().map(str::parse) {
        Some(Ok(figure)) if child.status.success() => figure,
        _ => panic!(
            "{} on {} gave no figure ({})",
            row.id, entry.runtime, child.status
        ),
    }
}
