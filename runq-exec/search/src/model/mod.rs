//! Plain data: what goes into a run, what comes out of it, and what a token says of one.

mod boots;
mod cause;
mod census;
mod contents;
#[cfg(feature = "wire")]
mod encoding;
mod fault;
mod fault_classes;
mod identity;
mod locks;
mod memory;
mod plan;
mod process;
mod record;
mod schedule;
mod selection;
mod task;
mod topic;

pub use boots::{BootRecord, Loss, Lost, MOST_STOPS, Reboot, Stop, StopAt, StopKind, Unsynced};
pub(crate) use cause::like_tasks;
pub use cause::{Caught, Cause, Clocks, FailureKind, LiveTask, Wait};
pub(crate) use census::Census;
pub(crate) use contents::{Contents, Schedule};
pub use fault::{Caller, Fault, FaultPoint};
pub use fault_classes::{FaultClass, FaultClasses};
pub use identity::{Identity, replay_line};
pub use locks::{Claim, LockKind, LockWait, Share, Standing};
pub use memory::{Access, AccessKind, DataRace, Ordering, Reordering};
pub(crate) use plan::{Branch, RandomMethod};
pub use plan::{LONGEST_LISTED_HOLD, Method, Plan, Rules, WINDOW};
pub use process::{
    Aim, AtomicSite, Death, Distance, Follows, Gap, GapKind, Moment, ProcessRules, Rival, SeedUse,
};
pub use record::{Ending, Event, Exit, Fork, ProcessRecord, Record, Step, WakeSource};
pub use schedule::{Deviation, Format, PollId, Question, StableId};
pub(crate) use selection::LISTED_DEVIATIONS;
pub(crate) use task::plain;
pub use task::{Label, OUTSIDE, Place, Task, TaskIndex};
pub(crate) use topic::PerTopic;
pub use topic::Topic;
