//! Takes a row's samples.

use std::process::{Command, Stdio};

use super::{Entry, Figure, Outcome, Row, Sample};

/// A round samples every entry once, so a slow spell of the machine falls on all alike. Each round
/// starts one entry later, so none is always first.
pub fn measure(row: &Row, rounds: u64) -> Outcome<'_> {
    let figure = |entry: &Entry| Figure {
        runtime: entry.runtime,
        samples: Vec::new(),
        cpu: Vec::new(),
    };
    let mut figures: Vec<_> = row.entries.iter().map(figure).collect();
    for round in 0..rounds as usize {
        for turn in 0..row.entries.len() {
            let index = (round + turn) % row.entries.len();
            let Sample { figure, cpu } = sample(row, &row.entries[index]);
            figures[index].samples.push(figure);
            figures[index].cpu.extend(cpu);
        }
    }
    Outcome { row, figures }
}

fn sample(row: &Row, entry: &Entry) -> Sample {
    if !row.isolated {
        return entry.sample(row.ops);
    }
    let program = std::env::current_exe().expect("the benchmark cannot find its own file");
    printed_by(Command::new(program).args(["--once", &row.id, entry.runtime]))
}

/// The command's output starts with the figure. If a number follows, it is the processor time.
pub fn printed_by(command: &mut Command) -> Sample {
    let child = command.stderr(Stdio::inherit()).output();
    let child = child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let printed = String::from_utf8_lossy(&child.stdout);
    let mut numbers = printed.split_whitespace().map(|word| word.parse().ok());
    match (numbers.next().flatten(), numbers.next().flatten()) {
        (Some(figure), cpu) if child.status.success() => Sample { figure, cpu },
        _ => panic!("{command:?} gave no figure ({})", child.status),
    }
}
