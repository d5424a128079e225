//! What runq-exec aims for in a row, and whether the figures reach it.

use std::fmt;

use super::{Better, Figure, LIMIT, OURS, WITHOUT};

#[derive(Clone, Copy)]
pub enum Target {
    /// At least so many times better than the best of these peers.
    Times(f64, Peers),
    /// A bound on runq-exec's own figure.
    AtMost(f64),
}

/// Which of a row's peers to compare with.
#[derive(Clone, Copy)]
pub enum Peers {
    All,
    Only(&'static str),
    Except(&'static str),
}

impl Peers {
    /// The best of these peers, and how many times better than it runq-exec is.
    pub fn compare(self, better: Better, figures: &[Figure]) -> Option<(&'static str, f64)> {
        let peers = figures
            .iter()
            .copied()
            .filter(|figure| self.include(figure.runtime));
        let peer = better.best(peers)?;
        Some((peer.runtime, better.advantage(ours(figures), peer.value)))
    }

    fn include(self, runtime: &str) -> bool {
        match self {
            Peers::Only(name) => runtime == name,
            _ if runtime == OURS || runtime == LIMIT || runtime.starts_with(WITHOUT) => false,
            Peers::All => true,
            Peers::Except(name) => runtime != name,
        }
    }
}

impl Target {
    pub fn is_met(self, better: Better, figures: &[Figure]) -> bool {
        match self {
            Target::AtMost(limit) => ours(figures) <= limit,
            Target::Times(wanted, peers) => {
                let compared = peers.compare(better, figures);
                compared.expect("the target's peer is not in the row").1 >= wanted
            }
        }
    }
}

fn ours(figures: &[Figure]) -> f64 {
    let ours = figures.iter().find(|figure| figure.runtime == OURS);
    ours.expect("runq-exec is not in the row").value
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::AtMost(limit) => write!(f, "≤ {limit}"),
            Target::Times(times, Peers::All) => write!(f, "{times}×"),
            Target::Times(times, Peers::Only(peer)) => write!(f, "{times}× {peer}"),
            Target::Times(times, Peers::Except(peer)) => write!(f, "{times}× all but {peer}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIGURES: [Figure; 5] = [
        Figure {
            runtime: "no-groups",
            value: 5.0,
        },
        Figure {
            runtime: LIMIT,
            value: 1.0,
        },
        Figure {
            runtime: OURS,
            value: 10.0,
        },
        Figure {
            runtime: "small",
            value: 8.0,
        },
        Figure {
            runtime: "large",
            value: 40.0,
        },
    ];

    #[test]
    fn the_ratio_is_to_the_best_of_the_chosen_peers() {
        let compare = |peers: Peers, better| peers.compare(better, &FIGURES);
        assert_eq!(compare(Peers::All, Better::Lower), Some(("small", 0.8)));
        assert_eq!(compare(Peers::All, Better::Higher), Some(("large", 0.25)));
        assert_eq!(
            compare(Peers::Only("large"), Better::Lower),
            Some(("large", 4.0))
        );
        assert_eq!(
            compare(Peers::Except("small"), Better::Lower),
            Some(("large", 4.0))
        );
        assert_eq!(
            compare(Peers::Only("no-groups"), Better::Lower),
            Some(("no-groups", 0.5))
        );
    }

    #[test]
    fn a_target_is_met_at_its_bound_and_missed_past_it() {
        let is_met = |target: Target| target.is_met(Better::Lower, &FIGURES);
        assert!(is_met(Target::Times(0.8, Peers::All)));
        assert!(!is_met(Target::Times(0.81, Peers::All)));
        assert!(is_met(Target::AtMost(10.0)));
        assert!(!is_met(Target::AtMost(9.99)));
    }
}
