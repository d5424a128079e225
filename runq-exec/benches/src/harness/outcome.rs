//! What a row's samples say: a figure for each runtime, and how runq-exec compares.

use std::fmt;

use super::{Better, FLOOR, OURS, Row, WITHOUT};

/// One runtime's samples in a row, in the order of the rounds.
pub struct Figure {
    pub runtime: &'static str,
    pub samples: Vec<f64>,
    /// The processor time of each sample. Empty in a row that does not measure it.
    pub cpu: Vec<f64>,
}

impl Figure {
    pub fn value(&self) -> f64 {
        median(&sorted(self.samples.clone()))
    }

    pub fn cpu(&self) -> Option<f64> {
        (!self.cpu.is_empty()).then(|| median(&sorted(self.cpu.clone())))
    }
}

/// A row that has been measured.
pub struct Outcome<'a> {
    pub row: &'a Row,
    pub figures: Vec<Figure>,
}

impl Outcome<'_> {
    pub fn of(&self, runtime: &str) -> Option<&Figure> {
        self.figures.iter().find(|figure| figure.runtime == runtime)
    }

    /// The best peer, or in a row with none, runq-exec without the feature under test.
    pub fn baseline(&self) -> Option<&Figure> {
        let others = || (self.figures.iter()).filter(|it| ![OURS, FLOOR].contains(&it.runtime));
        let peers = others().filter(|it| !it.runtime.starts_with(WITHOUT));
        let by_value = |a: &&Figure, b: &&Figure| a.value().total_cmp(&b.value());
        let best = match self.row.better {
            Better::Lower => peers.min_by(by_value),
            Better::Higher => peers.max_by(by_value),
        };
        best.or_else(|| others().next())
    }

    /// `None` if there is no baseline, or just one side is zero.
    pub fn ratio(&self) -> Option<Ratio> {
        let rounds = self.of(OURS)?.samples.iter().zip(&self.baseline()?.samples);
        let ratios = rounds.map(|(&ours, &other)| self.row.better.advantage(ours, other));
        let ratios = sorted(ratios.collect());
        // By the sign test, what is left holds the true median at least 9 times in 10, given 5 rounds.
        let outliers = ratios.len().saturating_sub(5) / 3;
        let ratio = Ratio {
            median: median(&ratios),
            low: ratios[outliers],
            high: ratios[ratios.len() - 1 - outliers],
        };
        ratio.median.is_normal().then_some(ratio)
    }
}

/// How many times better than the baseline runq-exec was, round by round.
pub struct Ratio {
    median: f64,
    low: f64,
    high: f64,
}

/// A tie is judged on the spread as it is printed, and a loss is in bold.
impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { median, low, high } = *self;
        match (low < 1.005, high < 0.995) {
            (false, _) => write!(f, "{median:.2}×")?,
            (true, true) => write!(f, "**{median:.2}×**")?,
            (true, false) => write!(f, "tie")?,
        }
        if low < high {
            write!(f, " ({low:.2}–{high:.2})")?;
        }
        Ok(())
    }
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::Meter;

    fn verdict(better: Better, figures: &[(&'static str, &[f64])]) -> Option<String> {
        let row = &Row {
            better,
            ..Row::new("id", "label", Meter::Time, 1)
        };
        let figures = figures.iter().map(|&(runtime, samples)| Figure {
            runtime,
            samples: samples.to_vec(),
            cpu: Vec::new(),
        });
        let figures = figures.collect();
        Outcome { row, figures }.ratio().map(|it| it.to_string())
    }

    #[test]
    fn the_ratio_is_to_the_best_peer_and_never_to_the_floor() {
        let figures: [(_, &[f64]); 5] = [
            ("no-groups", &[5.0]),
            (FLOOR, &[1.0]),
            (OURS, &[10.0]),
            ("small", &[8.0]),
            ("large", &[40.0]),
        ];
        assert_eq!(verdict(Better::Lower, &figures).unwrap(), "**0.80×**");
        assert_eq!(verdict(Better::Higher, &figures).unwrap(), "**0.25×**");
        assert_eq!(verdict(Better::Lower, &figures[..3]).unwrap(), "**0.50×**");
        assert_eq!(verdict(Better::Lower, &figures[1..3]), None);
    }

    #[test]
    fn a_difference_within_the_spread_is_a_tie() {
        let against = |peer: &[f64]| {
            let ours = vec![10.0; peer.len()];
            verdict(Better::Lower, &[(OURS, &ours), ("peer", peer)]).unwrap()
        };
        assert_eq!(against(&[9.0, 12.0, 13.0]), "tie (0.90–1.30)");
        assert_eq!(against(&[11.0, 12.0, 13.0]), "1.20× (1.10–1.30)");
        let one_disturbed = [5.0, 11.0, 12.0, 12.0, 12.0, 12.0, 12.0, 13.0, 90.0];
        assert_eq!(against(&one_disturbed), "1.20× (1.10–1.30)");
    }
}
