//! The time that a clean build takes.

use std::process::Command;

use crate::harness::{Entry, Meter, OURS, Row, Section, rounds};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/build-time.sh");

pub fn section() -> Section {
    let entry = |name| {
        Entry::new(name, move |_| {
            rounds::printed_by(Command::new(SCRIPT).arg(name))
        })
    };
    let row = Row::new("build", "clean debug build", Meter::Time, 1);
    Section {
        title: "Build time",
        rows: vec![row.unit("s").rounds(3).entries([OURS, "tokio"].map(entry))],
    }
}
