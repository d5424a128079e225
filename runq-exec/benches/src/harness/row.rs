//! Sections, their rows, and the runtimes entered in each row.

use super::Meter;

/// The entry that ratios are about.
pub const OURS: &str = "runq-exec";

/// Starts the name of runq-exec without some ability. It is in a ratio only if the row has no peer.
pub const WITHOUT: &str = "no-";

/// The same work with the least possible around it: shown, but in no ratio.
pub const FLOOR: &str = "floor";

/// One table of the report.
pub struct Section {
    pub title: &'static str,
    pub rows: Vec<Row>,
}

/// One workload, measured on several runtimes.
pub struct Row {
    /// Names the row on the command line. Lower case.
    pub id: String,
    pub label: String,
    pub unit: &'static str,
    pub better: Better,
    /// The operations in one sample.
    pub ops: u64,
    /// The samples taken of each entry, of which the median is reported.
    pub rounds: u64,
    /// Whether each sample needs a process of its own.
    pub isolated: bool,
    pub entries: Vec<Entry>,
}

impl Row {
    /// A row with no entries, and the settings that suit `meter`.
    pub fn new(id: impl Into<String>, label: impl Into<String>, meter: Meter, ops: u64) -> Self {
        Row {
            id: id.into(),
            label: label.into(),
            unit: meter.unit(),
            better: Better::Lower,
            ops,
            // Many short samples, so that most run undisturbed. Counts do not vary.
            rounds: if matches!(meter, Meter::Time) { 15 } else { 1 },
            // Memory that an earlier sample freed would be reused, and not be seen to grow.
            isolated: matches!(meter, Meter::ResidentMemory),
            entries: Vec::new(),
        }
    }

    pub fn entries(mut self, entries: impl IntoIterator<Item = Entry>) -> Self {
        self.entries.extend(entries);
        self
    }

    /// For a figure that is not in the meter's unit.
    pub fn unit(mut self, unit: &'static str) -> Self {
        self.unit = unit;
        self
    }

    pub fn rounds(mut self, rounds: u64) -> Self {
        self.rounds = rounds;
        self
    }

    pub fn runtimes(&self) -> Vec<&'static str> {
        self.entries.iter().map(|entry| entry.runtime).collect()
    }
}

/// One runtime's way to take a sample of a row.
pub struct Entry {
    pub runtime: &'static str,
    sample: Box<dyn Fn(u64) -> Sample>,
}

impl Entry {
    /// `sample` does about the given number of operations and returns the figure.
    pub fn new<S: Into<Sample>>(
        runtime: &'static str,
        sample: impl Fn(u64) -> S + 'static,
    ) -> Self {
        Entry {
            runtime,
            sample: Box::new(move |ops| sample(ops).into()),
        }
    }

    pub fn sample(&self, ops: u64) -> Sample {
        (self.sample)(ops)
    }
}

pub struct Sample {
    pub figure: f64,
    /// The ns of processor time for one operation, in the rows that measure it too.
    pub cpu: Option<f64>,
}

impl From<f64> for Sample {
    fn from(figure: f64) -> Self {
        Sample { figure, cpu: None }
    }
}

/// Which way a row's figures improve.
#[derive(Clone, Copy)]
pub enum Better {
    Lower,
    Higher,
}

impl Better {
    /// How many times better `value` is than `other`: above 1 if it is ahead.
    pub fn advantage(self, value: f64, other: f64) -> f64 {
        match self {
            _ if value == other => 1.0,
            Better::Lower => other / value,
            Better::Higher => value / other,
        }
    }
}
