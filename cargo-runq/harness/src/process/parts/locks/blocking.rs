//! The locks that block a thread, worked out from a log of the run's atomic operations.
//!
//! Resolving a backtrace is slow, so nothing is worked out until the run has ended, and then only
//! for the addresses at which threads wait.

use runq_exec_search::model::{
    Cause, Claim, LockKind, LockWait, Record, Standing, TaskIndex, Wait,
};
use runq_exec_sim::run::{Trace, places};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Access, Effect, LockCall, is_in_condvar};
use super::holds::{Holds, lock_wait};
use super::stacks::{StackId, Stacks};
use crate::process::parts::threads::ThreadNumber;

/// A run with more operations than this gets no explanation.
const ENTRIES: usize = 1 << 21;
/// A thread that parks has touched its lock within this many operations.
const OPERATIONS_IN_PARKING: usize = 32;

#[derive(Default)]
pub(super) struct AtomicLog {
    entries: Vec<Entry>,
    /// Whether the last entry's operation has yet to be made.
    is_open: bool,
    /// The address and thread of the last operation, if that was a load.
    last_load: Option<(usize, ThreadNumber)>,
    /// The last futex that each task has waited on.
    pub futexes: FxHashMap<TaskIndex, usize>,
}

struct Entry {
    address: usize,
    task: u32,
    stack: Option<StackId>,
    access: Access,
}

/// Where a live task was at the end of the run.
enum Position {
    /// In no call of a lock.
    Outside,
    /// Blocked on the lock at this address.
    Blocked(usize),
    /// It has released one of its mutexes.
    InCondvar,
    Unknown,
}

/// A thread that is blocked on a lock.
struct Waiter {
    /// The step in which it began to wait.
    since: usize,
    kind: LockKind,
    claim: Claim,
}

impl AtomicLog {
    /// False if the log is full, or if this only repeats a load, as a spin does.
    pub fn admits(&mut self, address: usize, writes: bool, thread: ThreadNumber) -> bool {
        let load = (!writes).then_some((address, thread));
        let before = std::mem::replace(&mut self.last_load, load);
        self.entries.len() < ENTRIES && (writes || load != before)
    }

    pub fn begin(&mut self, address: usize, writes: bool, task: TaskIndex, stack: Option<StackId>) {
        self.is_open = writes;
        self.entries.push(Entry {
            address,
            task: task as u32,
            stack,
            access: if writes { Access::Write } else { Access::Load },
        });
    }

    pub fn end(&mut self, has_written: bool) {
        if std::mem::take(&mut self.is_open)
            && let Some(last) = self.entries.last_mut().filter(|_| !has_written)
        {
            last.access = Access::FailedWrite;
        }
    }

    /// Only the tasks `on_threads` can be in the middle of a call.
    pub fn explain(
        &self,
        stacks: &Stacks,
        record: &Record,
        trace: &Trace,
        on_threads: &FxHashSet<TaskIndex>,
    ) -> Vec<LockWait> {
        let live = record.cause.as_ref().map_or(&[][..], Cause::live_tasks);
        let is_blocked = |waits: &[Wait]| waits.contains(&Wait::Futex);
        if self.entries.len() == ENTRIES || !live.iter().any(|it| is_blocked(&it.waits)) {
            return Vec::new();
        }
        let (last_steps, traced) = (record.last_steps(), record.steps_to_trace());
        let (mut positions, mut queues) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for task in live.iter().filter(|it| on_threads.contains(&it.task)) {
            let step = last_steps[task.task].filter(|step| traced.contains(step));
            let Some((since, frames)) = step.and_then(|it| Some((it, trace.last_frames(it)?)))
            else {
                positions.insert(task.task, Position::Unknown);
                continue;
            };
            let call = LockCall::of(&frames);
            let blocking = call.as_ref().filter(|_| is_blocked(&task.waits));
            let address = blocking.and_then(|call| self.lock_of(task.task, call, stacks));
            let position = match (call, address) {
                (None, _) if is_in_condvar(&frames) => Position::InCondvar,
                (None, _) => Position::Outside,
                (Some(call), Some(address)) => {
                    let claim = Claim {
                        task: task.task,
                        share: call.share(),
                        places: Vec::from_iter(places::of_any_call(&frames)),
                    };
                    let (kind, queue) = (call.kind, queues.entry(address).or_default());
                    queue.push(Waiter { since, kind, claim });
                    Position::Blocked(address)
                }
                (Some(_), None) => Position::Unknown,
            };
            positions.insert(task.task, position);
        }

        let mut waits = Vec::new();
        for (address, mut queue) in queues {
            queue.sort_unstable_by_key(|waiter| waiter.since);
            let kind = queue[0].kind;
            let holds = self.holds(address, kind, &positions, stacks);
            for (place, waiter) in queue.iter().enumerate() {
                let holders = (holds.0.iter())
                    .map(|(&task, hold)| (Standing::Holds, hold.claim(task, hold.share, stacks)));
                let ahead = (queue[..place].iter()).map(|it| (Standing::Ahead, it.claim.clone()));
                let (own, count) = (waiter.claim.clone(), holds.0.len() + place);
                waits.push(lock_wait(kind, own, holders.chain(ahead), count));
            }
        }
        waits
    }

    /// The address of the lock in whose `call` a task is blocked.
    fn lock_of(&self, task: TaskIndex, call: &LockCall, stacks: &Stacks) -> Option<usize> {
        let own = (self.entries.iter().rev()).filter(|it| it.task as usize == task);
        let is_at_lock = |entry: &&Entry| {
            let call = entry.stack.and_then(|it| LockCall::of(stacks.frames(it)));
            call.is_some_and(|call| !call.is_parking)
        };
        let touched = || Some(own.take(OPERATIONS_IN_PARKING).find(is_at_lock)?.address);
        let futex = self.futexes.get(&task).copied();
        // std's slow paths are precompiled, so the log may not have the call at all.
        match (call.is_std, call.kind) {
            (true, LockKind::Mutex) => futex,
            // Its writers wait on the word next to the lock's own.
            (true, _) => touched().filter(|it| futex.is_some_and(|futex| futex.abs_diff(*it) <= 4)),
            (false, _) => touched(),
        }
    }

    /// Who holds the lock at `address`, after all that the log has of it.
    fn holds(
        &self,
        address: usize,
        kind: LockKind,
        positions: &FxHashMap<TaskIndex, Position>,
        stacks: &Stacks,
    ) -> Holds {
        let (mut calls, mut effects) = (FxHashMap::default(), Vec::new());
        for entry in self.entries.iter().filter(|it| it.address == address) {
            let call = (calls.entry(entry.stack))
                .or_insert_with(|| LockCall::of(stacks.frames(entry.stack?)));
            match call.as_ref().filter(|call| call.kind == kind) {
                Some(call) => effects.extend(call.effect(entry.access).map(|it| (entry, it))),
                // Either the address was something else's, or this may be a release.
                None => effects.clear(),
            }
        }
        // A call that has not returned has not taken the lock.
        for (&task, position) in positions {
            let may_be_in_call = match position {
                Position::Blocked(own) => *own == address,
                Position::Unknown => true,
                Position::Outside | Position::InCondvar => false,
            };
            let is_own = |(entry, _): &(&Entry, _)| entry.task as usize == task;
            if may_be_in_call && let Some(last) = effects.iter().rposition(is_own) {
                match effects[last].1 {
                    Effect::Take(_) => drop(effects.remove(last)),
                    _ => effects[last].1 = Effect::Release,
                }
            }
        }
        let mut holds = Holds::default();
        for (entry, effect) in effects {
            let task = entry.task as usize;
            match effect {
                Effect::Take(share) => holds.take(task, 1, share, entry.stack),
                Effect::Convert(share) => {
                    holds.0.entry(task).and_modify(|it| it.share = share);
                }
                Effect::Release => holds.release(task, 1),
            }
        }
        // A mutex has one holder, so any others have released it to wait on a `Condvar`.
        if kind == LockKind::Mutex && holds.0.len() > 1 {
            (holds.0).retain(|task, _| !matches!(positions.get(task), Some(Position::InCondvar)));
            if holds.0.len() > 1 {
                holds.0.clear();
            }
        }
        holds
    }
}
