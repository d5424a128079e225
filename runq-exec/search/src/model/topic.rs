//! What a run may ask about, other than which task runs next.

use std::ops::{Deref, DerefMut};

use super::fault_classes::FaultClass;

/// What the answers to a question choose among.
#[derive(PartialEq)]
enum Kind {
    /// Orders that are all as likely in production.
    Order,
    /// Any answer but 0 is a fault, which a random search causes sparingly.
    Fault,
    /// A fault of `--faults` that correct code rides out.
    RiddenOut(FaultClass),
    /// A fault of `--faults` that correct code may report.
    Reported(FaultClass),
}

macro_rules! topics {
    ($($name:ident = $number:literal, $kind:ident $(($class:ident))?, $effect:literal;)*) => {
        /// What a question is about. Tokens hold these numbers. A new topic leaves earlier tokens as they
        /// were, as long as its answer 0 does what was done before it was asked.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Topic {
            $($name = $number,)*
        }

        impl Topic {
            pub(crate) const ALL: &[Self] = &[$(Self::$name,)*];
            const DETAILS: &[(Kind, &str)] = &[$((Kind::$kind $((FaultClass::$class))?, $effect),)*];
        }
    };
}

// In the order of their numbers. The text says what another answer does, as an order to the
// simulation about a task, "it". A fault of `--faults` is worded as it happens, so its text names it.
topics! {
    SelectOrder = 0, Order, "have its `select!` poll another branch first";
    JoinOrder = 1, Order, "have its `join!` poll another branch first";
    ScopeChild = 2, Order, "have its `scope` poll another child first";
    EarlyStart = 3, Order, "start the pool's new tasks before the round has ended";
    TimerTie = 4, Order, "fire timers that are due together in another order";
    TimePasses = 5, Fault, "let time pass to the next deadline, with tasks ready";
    SpuriousPoll = 6, Fault, "poll it again although nothing has woken it";
    NewWaker = 7, Fault, "give it a new waker";
    Cancel = 8, Fault, "cancel its `cancellable` future";
    Choose = 9, Order, "have `sim::choose` give {answer}";
    Split = 10, Fault, "split what it reads";
    Merge = 11, Fault, "merge its write with the next";
    Latency = 12, Fault, "delay a packet";
    Partition = 13, Fault, "partition two hosts";
    Crash = 14, Fault, "crash its host";
    Lose = 15, Fault, "lose its datagram";
    Repeat = 16, Fault, "repeat its datagram";
    Reorder = 17, Fault, "reorder its datagram";
    Budget = 18, Fault, "have its budget run out, so that it yields";
    Late = 19, Fault, "have it run late";
    JobRuns = 20, Fault, "let its blocking job start, although it is cancelled";
    JobResult = 21, Fault, "hand over its blocking job's result later";
    JobLasts = 22, Fault, "let its blocking job last past the next deadline";
    FullBuffer = 23, Fault, "have its write find the send buffer full";
    ShortWrite = 24, Fault, "have its write take only part of the bytes";
    LoseUnsent = 25, Fault, "lose the bytes that were unsent at a reset";
    LateBytes = 26, Fault, "delay bytes in flight";
    BudgetOfCombinator = 27, Fault, "have its budget run out, so that it yields";
    WatchOrder = 28, Order, "have its `watch` receiver woken in another order";
    Lookup = 29, Fault, "have its lookup of a name take a while";
    Move = 30, Fault, "resume it on another worker thread";
    ReusePort = 31, Fault, "give it a port that has just been freed";
    SpuriousWake = 32, Fault, "end its thread's wait for no reason";
    Interrupt = 33, RiddenOut(Net), "an interrupted wait";
    FailAccept = 34, RiddenOut(Net), "a failed `accept`";
    LoseDatagram = 35, RiddenOut(Net), "a lost datagram";
    RepeatDatagram = 36, RiddenOut(Net), "a repeated datagram";
    HoldDatagram = 37, RiddenOut(Net), "a reordered datagram";
    Reset = 38, Reported(Net), "a reset";
    Refuse = 39, Reported(Net), "a refused connection";
    FailLookup = 40, Reported(Net), "a failed lookup";
    Silence = 41, Reported(Silence), "a silent connection";
    ShortTransfer = 42, RiddenOut(Disk), "a short read or write";
    InterruptTransfer = 43, RiddenOut(Disk), "an interrupted read or write";
    FailDisk = 44, Reported(Disk), "an error of the disk";
    StepClock = 45, RiddenOut(Clock), "a step of the wall clock";
    LateTask = 46, Reported(Late), "a late task";
    LatePacket = 47, Reported(Late), "a late packet";
    Stop = 48, Fault, "stop the process";
    StopAtEnd = 49, Fault, "stop the process at the test's end";
    LoseData = 50, Fault, "lose data that it had not synced";
    LoseName = 51, Fault, "lose a name that it had not synced";
    StaleRead = 52, Fault, "have its load read an older store";
    EarlyStore = 53, Fault, "have its store take effect before an earlier one";
}

impl Topic {
    pub(crate) fn is_fault(self) -> bool {
        Self::DETAILS[self as usize].0 != Kind::Order
    }

    /// The class of `--faults` that allows it, if it needs one.
    pub fn class(self) -> Option<FaultClass> {
        match Self::DETAILS[self as usize].0 {
            Kind::RiddenOut(class) | Kind::Reported(class) => Some(class),
            Kind::Order | Kind::Fault => None,
        }
    }

    /// Whether only `--weak-memory` allows it.
    pub fn is_weak(self) -> bool {
        matches!(self, Self::StaleRead | Self::EarlyStore)
    }

    /// Whether correct code may answer this fault with an error.
    pub fn may_be_reported(self) -> bool {
        matches!(Self::DETAILS[self as usize].0, Kind::Reported(_))
    }

    /// What a fault of `--faults` is called.
    pub fn noun(self) -> &'static str {
        Self::DETAILS[self as usize].1
    }

    pub(crate) fn describe(self, answer: u32) -> String {
        (Self::DETAILS[self as usize].1).replace("{answer}", &answer.to_string())
    }
}

/// A count for each topic.
#[derive(Clone, Copy, Debug)]
pub struct PerTopic(pub(super) [u32; Topic::ALL.len()]);

impl Default for PerTopic {
    #[inline]
    fn default() -> Self {
        Self([0; Topic::ALL.len()])
    }
}

impl Deref for PerTopic {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.0
    }
}

impl DerefMut for PerTopic {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}
