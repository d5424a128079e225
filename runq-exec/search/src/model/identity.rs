//! Which test a search is of.

/// Which test this is, where the test attribute has said.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Goes into tokens, so that one applies to its own test only. Never zero.
    pub hash: u32,
    /// The command that runs this test alone.
    pub command: String,
}

/// The last line of a report.
pub fn replay_line(test: Option<&Identity>, token: &str) -> String {
    match test {
        Some(test) => format!("replay: RUNQ_REPLAY={token} {}", test.command),
        None => format!("replay: add `.replay({token:?})` to this `Sim`"),
    }
}
