//! What a record says of the faults of `cargo runq test --faults`.

use super::fault_classes::FaultClasses;
use super::schedule::Question;
use super::task::Place;
use super::topic::Topic;

/// A fault that a run has had.
pub struct Fault {
    /// Its place among the run's deviations.
    pub deviation: usize,
    pub topic: Topic,
    pub caller: Caller,
    /// What was done, as an order to the simulation about a task, "it".
    pub action: String,
    /// The line that met it, in the final replay.
    pub place: Option<Place>,
    /// How many of the run's panics came before it.
    pub earlier_panics: usize,
}

/// Where a run could have had a fault.
pub struct FaultPoint {
    pub question: Question,
    /// Each answer from 1 to this is a fault.
    pub faults: u32,
    /// A hash of the topic and of the calls that were under way. It is the same in every run.
    pub site: u64,
    /// How many of the run's points at that site came before it.
    pub earlier: u32,
    pub caller: Caller,
}

/// Whose a call is. It is the test's only if no code under test is on its stack, which might see its error.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Test,
    CodeUnderTest,
    Unknown,
}

impl Caller {
    /// Whether a fault on `topic` would try only a test's scaffolding, such as a mock server. That
    /// takes a fault which no other code can see, in one of the classes that are `under_test`.
    pub fn is_scaffolding(self, topic: Topic, under_test: FaultClasses) -> bool {
        use Topic::*;
        let is_local = matches!(
            topic,
            Interrupt
                | FailAccept
                | Refuse
                | FailLookup
                | ShortTransfer
                | InterruptTransfer
                | FailDisk
        );
        self == Self::Test && is_local && topic.class().is_some_and(|it| under_test.has(it))
    }
}
