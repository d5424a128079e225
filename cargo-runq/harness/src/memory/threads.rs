//! What happens before each thread's next access.

use std::ops::Range;

use runq_exec_search::model::{Access, Ordering};

use super::clock::{Clock, Event, SEQ_CST, Slot, Time};

#[derive(Default)]
pub struct Thread {
    pub clock: Clock,
    /// What its `Relaxed` loads have read, which an `Acquire` fence acquires.
    pub acquirable: Clock,
    /// Its clock at its last `Release` fence, which even a `Relaxed` store releases.
    pub fenced: Clock,
    /// For each other slot, the latest store of that one's that it has read without being ordered after it.
    pub links: Vec<(Event, [Access; 2])>,
    /// The part of its stack that it has not lent to a thread which it has started.
    pub own_stack: Range<usize>,
    /// The time of its last access.
    last_active: Time,
    has_ended: bool,
}

/// A clock that stands for order which cannot be seen.
#[derive(Clone, Copy)]
pub enum Unseen {
    System,
    Executor,
    Waits,
}

pub struct Threads {
    /// By slot.
    all: Vec<Thread>,
    /// By the thread's number.
    slots: Vec<Slot>,
    /// The running thread, and its time.
    pub now: Event,
    unseen: [Clock; 3],
    /// All that happens before any `SeqCst` fence so far.
    pub fences: Clock,
    seq_cst_count: Time,
}

impl Threads {
    /// With only the first thread, which is running.
    pub fn new() -> Self {
        let mut threads = Self {
            all: vec![Thread::default(), Thread::default()],
            slots: vec![1],
            now: Event { slot: 1, time: 0 },
            unseen: Default::default(),
            fences: Clock::default(),
            seq_cst_count: 0,
        };
        threads.tick();
        threads
    }

    #[inline]
    pub fn running(&self) -> &Thread {
        &self.all[usize::from(self.now.slot)]
    }

    pub fn running_mut(&mut self) -> &mut Thread {
        &mut self.all[usize::from(self.now.slot)]
    }

    /// The running thread makes an access.
    pub fn act(&mut self) -> Event {
        self.running_mut().last_active = self.now.time;
        self.now
    }

    /// Sets what the running thread does from now on apart from what it has done.
    pub fn tick(&mut self) {
        self.now.time += 1;
        let Event { slot, time } = self.now;
        self.running_mut().clock.set(slot, time);
    }

    pub fn count_seq_cst(&mut self) -> Time {
        self.seq_cst_count += 1;
        self.seq_cst_count
    }

    /// The running thread starts the next. False if there are too many.
    pub fn start(&mut self) -> bool {
        let mut clock = self.running().clock.clone();
        // All that such a thread did happens before the new one, which can then pass for the rest of it.
        let is_free = |(slot, it): &(usize, &Thread)| {
            it.has_ended && it.last_active <= clock.get(*slot as Slot)
        };
        let place = self
            .all
            .iter()
            .enumerate()
            .find(is_free)
            .map_or(self.all.len(), |it| it.0);
        let Ok(slot) = Slot::try_from(place) else {
            return false;
        };
        self.all
            .resize_with(self.all.len().max(place + 1), Thread::default);
        // A later join of the old thread acquires from the new one, so that must know all that it knew.
        clock.join(&self.all[place].clock);
        clock.set(slot, clock.get(slot) + 1);
        self.all[place] = Thread {
            clock,
            ..Thread::default()
        };
        self.slots.push(slot);
        self.tick();
        true
    }

    pub fn end(&mut self) {
        self.running_mut().has_ended = true;
    }

    pub fn join(&mut self, number: usize) {
        let slot = self.slots[number];
        let clock = self.all[usize::from(slot)].clock.clone();
        self.running_mut().clock.join(&clock);
        self.all[usize::from(slot)]
            .clock
            .set(slot, clock.get(slot) + 1);
    }

    pub fn resume(&mut self, number: usize) {
        let slot = self.slots[number];
        let time = self.all[usize::from(slot)].clock.get(slot);
        self.now = Event { slot, time };
        self.acquire(Unseen::Executor);
    }

    pub fn acquire(&mut self, from: Unseen) {
        self.all[usize::from(self.now.slot)]
            .clock
            .join(&self.unseen[from as usize]);
    }

    pub fn release(&mut self, to: Unseen) {
        self.unseen[to as usize].join(&self.all[usize::from(self.now.slot)].clock);
        self.tick();
    }

    /// All that any thread has done so far.
    pub fn release_all(&mut self) -> Clock {
        let mut all = Clock::default();
        for (slot, thread) in self.all.iter_mut().enumerate().skip(1) {
            all.join(&thread.clock);
            thread
                .clock
                .set(slot as Slot, thread.clock.get(slot as Slot) + 1);
        }
        self.now.time += 1;
        all
    }

    pub fn acquire_all(&mut self) {
        let all = self.release_all();
        self.running_mut().clock.join(&all);
    }

    pub fn fence(&mut self, ordering: Ordering) {
        let count = (ordering == Ordering::SeqCst).then(|| self.count_seq_cst());
        let thread = &mut self.all[usize::from(self.now.slot)];
        if ordering.acquires() {
            thread.clock.join(&thread.acquirable);
        }
        if let Some(count) = count {
            thread.clock.join(&self.fences);
            thread.clock.set(SEQ_CST, count);
            self.fences.copy(&thread.clock);
        }
        if ordering.releases() {
            thread.fenced.copy(&thread.clock);
            self.tick();
        }
    }
}
