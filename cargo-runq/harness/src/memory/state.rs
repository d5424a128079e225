//! What each access does to the threads' clocks and to the shadow of memory.

use std::ops::Range;
use std::time::Duration;

use runq_exec_search::model::{Access, AccessKind, DataRace, Ordering, Topic};
use runq_probe::protocol::CHUNK;

use super::clock::Clock;
use super::history::{History, Store, View};
use super::ignored;
use super::shadow::Shadow;
use super::threads::{Threads, Unseen};
use crate::callers::Accessor;
use crate::protocol::{Kind, Role};

/// No store takes longer than this to reach every thread.
const LONGEST_DELAY: Duration = Duration::from_millis(1);

pub struct Memory {
    pub threads: Threads,
    shadow: Shadow,
    /// How many times the virtual clock has jumped.
    pub jumps: u32,
    /// When a spin's passing of time next counts as a jump.
    next_jump: Duration,
    /// The tokens that `unpark` has left and no `park` has taken: each one's address, value and clock.
    tokens: Vec<(usize, u64, Clock)>,
    /// A store that has been forgotten, whose allocations the next one takes.
    spare: Option<Store>,
}

/// An atomic operation that has just been made on real memory.
pub struct Atomic {
    pub access: Access,
    pub by: Accessor,
    pub range: Range<usize>,
    /// What it found there, and what it left.
    pub old: u64,
    pub new: u64,
}

/// Picks one of these stores for an operation to miss or to overtake, or none. Each comes with the value
/// that the operation would then read or write, and its own.
pub type Choose<'a> = &'a mut dyn FnMut(Topic, &[(Access, [u64; 2])]) -> Option<usize>;

/// Whether a report could name a line for it.
fn is_programs(by: Accessor) -> bool {
    matches!(by.kind, Kind::Workspace | Kind::Dependency)
}

/// What an atomic holds now.
///
/// # Safety
/// It is in a block that has not been freed, and has at most 8 bytes.
#[allow(unsafe_code)]
unsafe fn peek(address: usize, size: usize) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: the caller says so, and no other thread runs (rule 1).
    unsafe {
        bytes
            .as_mut_ptr()
            .copy_from(std::ptr::with_exposed_provenance(address), size)
    };
    u64::from_le_bytes(bytes)
}

impl Memory {
    pub fn new() -> Self {
        Self {
            threads: Threads::new(),
            shadow: Shadow::new(),
            jumps: 0,
            next_jump: LONGEST_DELAY,
            tokens: Vec::new(),
            spare: None,
        }
    }

    /// Whether an access can be left out. Most are to a thread's temporaries.
    #[inline]
    pub fn is_of_no_interest(&mut self, range: Range<usize>, is_write: bool) -> bool {
        let stack = &self.threads.running().own_stack;
        if stack.contains(&range.start) && self.shadow.is_untouched(range.clone()) {
            // The last chunk may have frames that are lent.
            if range.start + CHUNK <= stack.end {
                ignored::add(range.start);
            }
            return true;
        }
        self.shadow.repeats(range, is_write, self.threads.now)
    }

    /// While a thread spins, the clock creeps and never jumps, though others may sleep.
    pub fn note_time(&mut self, elapsed: Duration) {
        if elapsed >= self.next_jump {
            self.jumps += 1;
            self.next_jump = elapsed + LONGEST_DELAY;
        }
    }

    /// The running thread has just begun, on this stack.
    pub fn begin_on(&mut self, stack: Range<usize>) {
        self.shadow.remove(stack.clone());
        self.threads.running_mut().own_stack = stack;
    }

    /// The running thread starts another, which may borrow from its frames from this address on.
    pub fn lend_stack(&mut self, address: usize) {
        let stack = &mut self.threads.running_mut().own_stack;
        if stack.contains(&address) {
            stack.end = address;
        }
    }

    /// A plain read or write.
    pub fn access(
        &mut self,
        range: Range<usize>,
        access: Access,
        by: Accessor,
    ) -> Result<(), DataRace> {
        if is_programs(by) {
            return self.touch(range, access);
        } else if by.kind == Kind::Ours {
            self.threads.release(Unseen::Executor);
        }
        // Any atomic that was there is gone.
        if access.kind == AccessKind::Write {
            self.shadow.forget(range);
        }
        Ok(())
    }

    fn touch(&mut self, range: Range<usize>, access: Access) -> Result<(), DataRace> {
        let is_write = matches!(access.kind, AccessKind::Write | AccessKind::Free);
        let find_rival = |this: &mut Self| {
            this.shadow
                .find_rival(range.clone(), is_write, &this.threads.running().clock)
        };
        if find_rival(self).is_some() {
            self.take_tokens();
            if let Some((earlier, event)) = find_rival(self) {
                let mut links = self.threads.running().links.iter();
                let link = links.find(|it| it.0.slot == event.slot && it.0.time >= event.time);
                return Err(DataRace {
                    earlier,
                    later: access,
                    link: link.map(|it| it.1),
                });
            }
        }
        let now = self.threads.act();
        self.shadow
            .add(range, access, now, &self.threads.running().clock);
        Ok(())
    }

    /// The block is about to be freed. `by` says who does that, if any of it has been touched.
    #[allow(unsafe_code)]
    pub fn free(
        &mut self,
        block: Range<usize>,
        by: impl FnOnce() -> Option<Access>,
    ) -> Result<(), DataRace> {
        self.tokens.retain(|it| !block.contains(&it.0));
        let parts = self.shadow.touched(block);
        let Some(access) = (!parts.is_empty()).then(by).flatten() else {
            return Ok(());
        };
        // The last count of an `Arc` may have been dropped unseen (rule A).
        let has_changed = |part: &Range<usize>| {
            let mut all = self.shadow.atomics(part.start).iter();
            // SAFETY: it lies in `block`, and a history is of at most 8 bytes.
            let now = |it: &History| unsafe { peek(it.address, it.size) };
            all.any(|it| part.contains(&it.address) && now(it) != it.last().value)
        };
        if parts.iter().any(has_changed) {
            self.threads.acquire_all();
        }
        parts.into_iter().try_for_each(|it| self.touch(it, access))
    }

    /// The memory has a new owner.
    pub fn forget(&mut self, range: Range<usize>) {
        self.shadow.forget(range);
    }

    /// `park` takes its token without instrumentation. Only the running thread can have taken one since
    /// the last call.
    #[allow(unsafe_code)]
    pub fn take_tokens(&mut self) {
        // SAFETY: a token is in its thread's handle on the heap, and `free` forgets it with that.
        let is_taken = |it: &mut (usize, u64, Clock)| unsafe { peek(it.0, 4) } != it.1;
        for (.., clock) in self.tokens.extract_if(.., is_taken) {
            self.threads.running_mut().clock.join(&clock);
        }
    }

    /// Gives what a load is to read, or what a store is to leave.
    pub fn atomic(&mut self, operation: &Atomic, choose: Choose<'_>) -> Result<u64, DataRace> {
        let Atomic {
            access, by, range, ..
        } = operation;
        let is_fenced = by.role == Role::Fenced;
        self.take_tokens();
        if is_fenced {
            self.threads.fence(Ordering::SeqCst);
        }
        if by.role == Role::Lock && !by.is_count {
            self.threads.acquire(Unseen::Waits);
        }
        let mut history = self.take_history(operation);
        let reads = !matches!(access.kind, AccessKind::Store(_));
        let writes = matches!(access.kind, AccessKind::Store(_) | AccessKind::Update(_));
        let skipped = self.choose_skipped(operation, &mut history, choose);
        let seq_cst = (access.kind.ordering() == Some(Ordering::SeqCst))
            .then(|| self.threads.count_seq_cst());
        let place = skipped.unwrap_or(history.last_place() + 1);
        if reads {
            self.read(operation, history.get(place - 1), seq_cst);
        }
        let touched = match is_programs(*by) {
            true => self.touch(range.clone(), *access),
            false => Ok(()),
        };
        if writes {
            let store = self.store(operation, history.get(place - 1), seq_cst);
            self.spare = history.insert(place, store);
        }
        let value = if writes {
            history.last().value
        } else {
            history.get(place - 1).value
        };
        self.shadow.atomics(range.start).push(history);
        match (by.kind, by.role) {
            _ if is_fenced => self.threads.fence(Ordering::SeqCst),
            (_, Role::Scope) if !writes => self.threads.acquire_all(),
            (Kind::Ours, _) => self.threads.release(Unseen::Executor),
            (_, Role::Lock) if writes && !by.is_count => self.threads.release(Unseen::System),
            _ => {}
        }
        touched.and(Ok(value))
    }

    fn take_history(&mut self, Atomic { range, old, by, .. }: &Atomic) -> History {
        let all = self.shadow.atomics(range.start);
        let known = all
            .iter()
            .position(|it| it.address == range.start)
            .map(|it| all.swap_remove(it));
        let released = match known {
            Some(known) if known.size == range.len() && known.last().value == *old => return known,
            // Our own crates change theirs unseen all the time, and rule D covers them.
            Some(known) if by.kind == Kind::Ours && !by.is_count => known.last().released.clone(),
            Some(_) => self.threads.release_all(),
            None => Clock::default(),
        };
        History::new(range.start, range.len(), *old, released)
    }

    /// The place of the first store that the operation is to come before, if any.
    fn choose_skipped(
        &self,
        operation: &Atomic,
        history: &mut History,
        choose: Choose<'_>,
    ) -> Option<usize> {
        let Atomic {
            access, by, new, ..
        } = *operation;
        let is_seq_cst = access.kind.ordering() == Some(Ordering::SeqCst);
        let view = View {
            clock: &self.threads.running().clock,
            fences: is_seq_cst.then_some(&self.threads.fences),
            jumps: self.jumps,
        };
        let (topic, places) = match access.kind {
            _ if !is_programs(by) || by.role != Role::None => return None,
            AccessKind::Load(_) => (Topic::StaleRead, history.missable(&view)),
            AccessKind::Store(_) if !is_seq_cst => {
                (Topic::EarlyStore, history.overtakable(&view, new))
            }
            _ => return None,
        };
        let mut describe = |place: usize| {
            let own = if topic == Topic::StaleRead {
                history.get(place - 1).value
            } else {
                new
            };
            let other = history.get(place);
            Some((other.access?, [own, other.value]))
        };
        let options = Option::<Vec<_>>::from_iter(places.iter().map(|it| describe(*it)))?;
        (!options.is_empty())
            .then(|| choose(topic, &options))?
            .map(|it| places[it])
    }

    fn read(
        &mut self,
        Atomic { access, by, .. }: &Atomic,
        store: &mut Store,
        seq_cst: Option<u32>,
    ) {
        store.note_read(self.threads.act(), seq_cst);
        let thread = self.threads.running_mut();
        // Rule C.
        let is_attempt = by.role == Role::Lock && !matches!(access.kind, AccessKind::Update(_));
        match is_attempt || access.kind.ordering().is_some_and(Ordering::acquires) {
            true => thread.clock.join(&store.released),
            false => thread.acquirable.join(&store.released),
        }
        if let Some(other) = store
            .access
            .filter(|_| !by.is_count && !thread.clock.has_seen(store.event))
        {
            thread.links.retain(|it| it.0.slot != store.event.slot);
            thread.links.push((store.event, [other, *access]));
        }
    }

    /// The store that follows `before`.
    fn store(
        &mut self,
        Atomic {
            access,
            by,
            range,
            new,
            ..
        }: &Atomic,
        before: &Store,
        seq_cst: Option<u32>,
    ) -> Store {
        let (event, thread) = (self.threads.act(), self.threads.running());
        let Store {
            mut released,
            mut reads,
            ..
        } = self.spare.take().unwrap_or_default();
        reads.clear();
        match access.kind.ordering().is_some_and(Ordering::releases) {
            true => released.copy(&thread.clock),
            false => released.copy(&thread.fenced),
        }
        if matches!(access.kind, AccessKind::Update(_)) {
            // It goes on with a release sequence.
            released.join(&before.released);
        }
        if by.role == Role::Unpark && range.len() == 4 {
            self.tokens.retain(|it| it.0 != range.start);
            self.tokens.push((range.start, *new, released.clone()));
        }
        self.threads.tick();
        Store {
            value: *new,
            access: Some(*access),
            event,
            released,
            jumps: self.jumps,
            reads,
            seq_cst,
        }
    }
}
