//! What a token says.

use super::plan::Rules;
use super::schedule::Deviation;

#[derive(Clone, Debug)]
pub struct Contents {
    /// The hash of the test's name, or zero outside the test attribute.
    pub test: u32,
    /// The seed of `sim::random`, or of a numbered schedule's search.
    pub(crate) seed: u64,
    /// Of these, a token holds only `format`, `jitter`, `spin_patience` and `process`.
    pub(crate) rules: Rules,
    pub(crate) schedule: Schedule,
}

#[derive(Clone, Debug)]
pub(crate) enum Schedule {
    Deviations(Vec<Deviation>),
    /// A long one's number in the search from the seed. Only `format_one` has these.
    Numbered(usize),
    /// For a long one, the hash of the whole token, which names the file that has it.
    Stored(u64),
}
