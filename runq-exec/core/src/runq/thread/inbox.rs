//! Where wakes from other threads wait for the thread that owns the task.

use std::collections::HashSet;
use std::mem;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use crate::runq::ids::{Id, MAX_OWNERS, Owner, QueueId, Word};
use crate::sync::{AtomicBool, Mutex, WakerMap, lock, per_process};
use crate::unwind::wake_all;

/// Inboxes are never freed, so a waker finds one from its word alone, with no lock and no count.
/// Page `n` holds those of the owners from `2^n` up to the next power of two.
struct Registry {
    pages: [OnceLock<Box<[Inbox]>>; Owner::BITS as usize],
    owners: Mutex<Owners>,
}

#[derive(Default)]
struct Owners {
    highest: Owner,
    retired: Vec<Owner>,
}

per_process! {
    static REGISTRY: Registry = Registry { pages: Default::default(), owners: Mutex::default() };
}

/// Below this many words, duplicates cost less than looking for them.
const DEDUPLICATE_FROM: usize = 256;
/// A larger buffer is given back after use.
const KEPT_WORDS: usize = 4096;

// Aligned so that two threads' inboxes share no cache line.
#[repr(align(128))]
pub struct Inbox {
    owner: Owner,
    /// Mirrors `!mail.words.is_empty()`. Only a hint: going to sleep is decided under the lock.
    has_mail: AtomicBool,
    mail: Mutex<Mail>,
}

#[derive(Default)]
struct Mail {
    open: bool,
    words: Vec<Word>,
    /// Ends the sleep of the executor that is running on the thread.
    sleeper: Option<Waker>,
    /// Queues that something other than our own run loop steps.
    watchers: WakerMap,
    /// Outlives each owning thread, so that ids never repeat.
    serials_issued: u64,
}

impl Inbox {
    pub(in crate::runq) fn of(owner: Owner) -> &'static Self {
        let page = owner.ilog2();
        let first = 1 << page;
        let inboxes = REGISTRY.pages[page as usize].get_or_init(|| {
            let inbox = |owner| Self {
                owner,
                has_mail: AtomicBool::new(false),
                mail: Mutex::default(),
            };
            (first..=first | (first - 1)).map(inbox).collect()
        });
        &inboxes[usize::from(owner - first)]
    }

    /// Gives the calling thread an inbox of its own.
    pub(in crate::runq) fn open() -> &'static Self {
        let mut owners = lock(&REGISTRY.owners);
        let owner = owners.retired.pop().unwrap_or_else(|| {
            assert!(
                owners.highest < MAX_OWNERS,
                "more than {MAX_OWNERS} threads have runqs or executors, or have exited and leaked them"
            );
            owners.highest += 1;
            owners.highest
        });
        drop(owners);
        let inbox = Self::of(owner);
        lock(&inbox.mail).open = true;
        inbox
    }

    pub(in crate::runq) fn close(&self) {
        let mut mail = lock(&self.mail);
        mail.open = false;
        mail.words = Vec::new();
        self.has_mail.store(false, Relaxed);
        drop(mail);
        lock(&REGISTRY.owners).retired.push(self.owner);
    }

    pub(in crate::runq) fn owner(&self) -> Owner {
        self.owner
    }

    pub(in crate::runq) fn reserve_serials(&self, count: u64) -> Range<u64> {
        let mut mail = lock(&self.mail);
        let first = mail.serials_issued + 1;
        mail.serials_issued += count;
        first..first + count
    }

    /// An id for a task that another thread makes for this one.
    pub(crate) fn issue_id(&self) -> Id {
        Id::new(self.owner, self.reserve_serials(1).start)
    }

    pub(in crate::runq) fn post(&self, word: Word) {
        let mut mail = lock(&self.mail);
        if !mail.open || mail.words.last() == Some(&word) {
            return;
        }
        mail.make_room();
        mail.words.push(word);
        self.has_mail.store(true, Relaxed);
        let sleeper = mail.sleeper.take();
        let watchers = mem::take(&mut mail.watchers);
        drop(mail);
        wake_all(sleeper.into_iter().chain(watchers.into_values()));
    }

    /// Ends the thread's sleep without waking a task.
    pub(crate) fn nudge(&self) {
        self.post(Word::NONE);
    }

    #[inline]
    pub(crate) fn has_mail(&self) -> bool {
        self.has_mail.load(Relaxed)
    }

    /// Takes the posted words, leaving `spare` to be filled next.
    pub(in crate::runq) fn exchange(&self, mut spare: Vec<Word>) -> Vec<Word> {
        spare.clear();
        spare.shrink_to(KEPT_WORDS);
        let mut mail = lock(&self.mail);
        self.has_mail.store(false, Relaxed);
        mem::replace(&mut mail.words, spare)
    }

    /// Runs `sleep`, which `rouse` must end, unless there is mail. The next post wakes `rouse`.
    pub(crate) fn sleep_unless_mail(&self, rouse: &Waker, sleep: impl FnOnce()) {
        let mut mail = lock(&self.mail);
        if !mail.words.is_empty() {
            return;
        }
        mail.sleeper = Some(rouse.clone());
        drop(mail);
        sleep();
        lock(&self.mail).sleeper = None;
    }

    /// Wakes `waker` at the next post, or now if there is mail.
    pub(in crate::runq) fn watch(&self, queue: QueueId, waker: Waker) {
        let mut mail = lock(&self.mail);
        if mail.words.is_empty() {
            let replaced = mail.watchers.insert(queue.0.into(), waker);
            drop(mail);
            drop(replaced);
        } else {
            drop(mail);
            waker.wake();
        }
    }

    pub(in crate::runq) fn unwatch(&self, queue: QueueId) {
        let watcher = lock(&self.mail).watchers.remove(&queue.0.into());
        drop(watcher);
    }
}

impl Mail {
    /// Drops repeated words before the buffer grows, so that waking the tasks of a thread that is
    /// not collecting takes memory for each task, not for each wake.
    fn make_room(&mut self) {
        if self.words.len() == self.words.capacity() && self.words.len() >= DEDUPLICATE_FROM {
            let mut seen = HashSet::with_capacity(self.words.len());
            self.words.retain(|word| seen.insert(*word));
            self.words.reserve(self.words.len());
        }
    }
}
