//! The tasks that have not ended: how many there are, and how a shutdown reaches those that wait.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use runq_exec_core::task::AbortHandle;
use slab::Slab;

use super::primitives::{AtomicBool, AtomicU64, CachePadded, Mutex, lock};

/// A list keeps room for this many tasks.
const MIN_CAPACITY: usize = 4096;

/// It has a shard for each worker, and a last one for all other threads.
pub(super) struct LiveTasks {
    shards: Box<[CachePadded<Shard>]>,
    /// Whether a list may have far more room than tasks.
    is_sparse: AtomicBool,
}

struct Shard {
    spawned: AtomicU64,
    ended: AtomicU64,
    /// A task is listed when it first has to wait, as a shutdown finds the others in the queues.
    /// `None` once the runtime is closed.
    listed: Mutex<Option<Slab<AbortHandle>>>,
}

/// Where a task is listed.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    shard: u32,
    key: u32,
}

impl LiveTasks {
    pub fn new(workers: usize) -> Self {
        let shard = |_| Shard {
            spawned: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            listed: Mutex::new(Some(Slab::new())),
        };
        Self {
            shards: (0..=workers).map(shard).map(CachePadded::new).collect(),
            is_sparse: AtomicBool::new(false),
        }
    }

    fn index(&self, worker: Option<usize>) -> usize {
        worker.unwrap_or(self.shards.len() - 1)
    }

    /// Only `worker` itself may call this.
    #[inline]
    pub fn count_spawn(&self, worker: usize) {
        let spawned = &self.shards[worker].spawned;
        spawned.store(spawned.load(Relaxed) + 1, Relaxed);
    }

    /// Forgets a task that has ended on the calling thread, which is `worker` or no worker.
    #[inline]
    pub fn remove(&self, entry: Option<Entry>, worker: Option<usize>) {
        if let Some(Entry { shard, key }) = entry
            && let Some(listed) = &mut *lock(&self.shards[shard as usize].listed)
        {
            // This may free the cell, which runs none of the user's code.
            listed.remove(key as usize);
            if is_sparse(listed) {
                self.is_sparse.store(true, Relaxed);
            }
        }
        let ended = &self.shards[self.index(worker)].ended;
        // Release: whoever counts the end must count the spawn too.
        match worker {
            Some(_) => ended.store(ended.load(Relaxed) + 1, Release),
            None => _ = ended.fetch_add(1, Release),
        }
    }

    /// `None` once the runtime is closed.
    pub fn list(&self, task: AbortHandle, worker: Option<usize>) -> Option<Entry> {
        let shard = self.index(worker);
        let key = lock(&self.shards[shard].listed).as_mut()?.insert(task);
        let key = u32::try_from(key).expect("a worker has fewer than 2^32 tasks");
        let shard = shard as u32;
        Some(Entry { shard, key })
    }

    /// How many there are, with those that were `spawned_outside` the workers.
    pub fn count(&self, spawned_outside: impl FnOnce() -> u64) -> usize {
        let ended: u64 = self.shards.iter().map(|it| it.ended.load(Acquire)).sum();
        let spawned: u64 = self.shards.iter().map(|it| it.spawned.load(Relaxed)).sum();
        (spawned + spawned_outside() - ended) as usize
    }

    /// Gives back the room that a burst of tasks has left.
    pub fn trim(&self) {
        if self.is_sparse.load(Relaxed) && self.is_sparse.swap(false, Relaxed) {
            for shard in &self.shards {
                let listed = &mut *lock(&shard.listed);
                (listed.iter_mut().filter(|it| is_sparse(it))).for_each(Slab::shrink_to_fit);
            }
        }
    }

    /// Aborts every listed task, which queues those that wait. No more can be listed.
    pub fn close(&self) {
        for shard in &self.shards {
            let listed = lock(&shard.listed).take();
            (listed.into_iter().flatten()).for_each(|(_, task)| task.abort());
        }
    }
}

fn is_sparse(listed: &Slab<AbortHandle>) -> bool {
    listed.capacity() > MIN_CAPACITY.max(8 * listed.len())
}
