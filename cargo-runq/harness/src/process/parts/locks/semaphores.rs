//! tokio's locks, each of which is a semaphore with a queue.

use std::collections::BTreeSet;

use runq_bridge::LockEvent;
use runq_exec_search::model::{Claim, LockKind, LockWait, Share, Standing, TaskIndex};
use runq_exec_sim::run::{Frame, Frames};
use rustc_hash::FxHashMap;

use super::holds::{Holds, lock_wait};
use super::stacks::{StackId, Stacks};

/// The modules that make a lock of a semaphore. A channel has one too, but nobody holds that.
const KINDS: [(&str, LockKind); 3] = [
    ("sync/mutex", LockKind::Mutex),
    ("sync/rwlock", LockKind::RwLock),
    ("sync/semaphore", LockKind::Semaphore),
];
/// The most waits of one task for one lock that are explained.
const WAITS_OF_A_TASK: usize = 2;

#[derive(Default)]
pub(super) struct Semaphores {
    by_address: FxHashMap<usize, Semaphore>,
    /// Counts the waits that have begun.
    tickets: u64,
}

#[derive(Default)]
struct Semaphore {
    holds: Holds,
    waiters: FxHashMap<usize, Waiter>,
}

struct Waiter {
    ticket: u64,
    task: TaskIndex,
    permits: usize,
    stack: Option<StackId>,
    is_granted: bool,
}

impl Semaphores {
    pub fn note(
        &mut self,
        address: usize,
        event: LockEvent,
        task: TaskIndex,
        stack: impl FnOnce() -> Option<StackId>,
    ) {
        let Semaphore { holds, waiters } = self.by_address.entry(address).or_default();
        match event {
            LockEvent::Waits { waiter, permits } => {
                self.tickets += 1;
                let waiting = Waiter {
                    ticket: waiters.get(&waiter).map_or(self.tickets, |it| it.ticket),
                    task,
                    permits,
                    stack: stack(),
                    is_granted: false,
                };
                waiters.insert(waiter, waiting);
            }
            LockEvent::Grants { waiter } => {
                waiters.entry(waiter).and_modify(|it| it.is_granted = true);
            }
            LockEvent::Took { waiter, permits } => {
                waiters.remove(&waiter);
                holds.take(task, permits, Share::Permits(permits), stack());
            }
            LockEvent::GivesUp { waiter } => drop(waiters.remove(&waiter)),
            LockEvent::Releases { permits } => holds.release(task, permits),
            LockEvent::Ends => drop(self.by_address.remove(&address)),
        }
    }

    /// The waits of `tasks`, in the order in which they began.
    pub fn explain(&self, stacks: &Stacks, tasks: &BTreeSet<TaskIndex>) -> Vec<LockWait> {
        let mut waits = Vec::new();
        for semaphore in self.by_address.values() {
            let mut queue = Vec::from_iter(semaphore.waiters.values());
            queue.sort_unstable_by_key(|it| (!it.is_granted, it.ticket));
            let mut counts = FxHashMap::default();
            for (place, waiter) in queue.iter().enumerate().filter(|it| !it.1.is_granted) {
                let count = counts.entry(waiter.task).or_insert(0);
                *count += 1;
                if tasks.contains(&waiter.task) && *count <= WAITS_OF_A_TASK {
                    let wait = semaphore.explain(waiter, &queue[..place], stacks);
                    waits.extend(wait.map(|wait| (waiter.ticket, wait)));
                }
            }
        }
        waits.sort_unstable_by_key(|(ticket, _)| *ticket);
        waits.into_iter().map(|(_, wait)| wait).collect()
    }
}

impl Semaphore {
    fn explain(&self, own: &Waiter, earlier: &[&Waiter], stacks: &Stacks) -> Option<LockWait> {
        let kind = kind_of(stacks.frames(own.stack?))?;
        // A reader takes one permit, and a writer all.
        let share = |permits, last: Share| match kind {
            LockKind::Mutex => Share::Lock,
            LockKind::RwLock if permits == 1 || last == Share::Permits(1) => Share::Reading,
            LockKind::RwLock => Share::Writing,
            LockKind::Semaphore => Share::Permits(permits),
        };
        let claim = |waiter: &Waiter| Claim {
            task: waiter.task,
            share: share(waiter.permits, Share::Permits(waiter.permits)),
            places: Vec::from_iter(waiter.stack.and_then(|it| stacks.place(it))),
        };
        let holders = self.holds.0.iter().map(|(&task, hold)| {
            let share = share(hold.count, hold.share);
            (Standing::Holds, hold.claim(task, share, stacks))
        });
        let queued = earlier.iter().map(|waiter| match waiter.is_granted {
            true => (Standing::Granted, claim(waiter)),
            false => (Standing::Ahead, claim(waiter)),
        });
        let count = self.holds.0.len() + earlier.len();
        Some(lock_wait(kind, claim(own), holders.chain(queued), count))
    }
}

/// The kind of lock, known from the function that awaits its semaphore.
fn kind_of(frames: &Frames) -> Option<LockKind> {
    let is_own = |frame: &Frame| frame.is_in("", "sync/batch_semaphore");
    let caller = frames.0.get(frames.0.iter().rposition(is_own)? + 1)?;
    let known = KINDS.iter().find(|(module, _)| caller.is_in("", module));
    known.map(|(_, kind)| *kind)
}
