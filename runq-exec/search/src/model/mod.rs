//! Plain data: what goes into a run, what comes out of it, and the tokens that stand for one.

mod cause;
mod census;
mod identity;
mod locks;
mod plan;
mod process;
mod record;
mod schedule;
mod selection;
mod task;
pub mod token;

pub use cause::FailureKind;
pub use cause::{Caught, Cause, Clocks, LiveTask, Wait, like_tasks};
pub use census::Census;
pub use identity::{Identity, replay_line};
pub use locks::{Claim, LockKind, LockWait, Share, Standing};
pub use plan::Plan;
pub use plan::{Branch, LONGEST_LISTED_HOLD, Method, RandomMethod, Rules, WINDOW};
pub use process::Death;
pub use process::{
    Aim, AtomicSite, Distance, Exit, Follows, Gap, GapKind, Moment, NativeOptions, ProcessRecord,
    ProcessRules, Rival, SeedUse,
};
pub use record::{Ending, Record};
pub use record::{Event, Fork, Step, WakeSource};
pub use schedule::{Deviation, Format, PerTopic, PollId, Question, StableId, Topic};
pub use selection::LISTED_DEVIATIONS;
pub use task::{Label, OUTSIDE, Place, Task, TaskIndex, plain};
