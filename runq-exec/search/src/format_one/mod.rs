//! All that it takes to replay a token of format 1, which no release writes any more.
//!
//! Such a token lists its deviations if they are few. Otherwise it holds only a seed, and the number
//! of the failing run in the search from that seed. So this module keeps that search as it was, and
//! today's is free to change. **Tokens depend on everything here**, down to the order in which
//! random numbers are drawn.
//!
//! | File | Holds |
//! |---|---|
//! | `token` | the bytes of a token |
//! | `search` | which runs the search made |
//! | `strategy` | how each of those runs made its choices |
//! | `differences` | the few ways in which a run itself goes otherwise |

mod differences;
mod search;
mod strategy;
mod token;

pub(crate) use search::rerun_search;
pub(crate) use strategy::strategy_for;
pub(crate) use token::read;
