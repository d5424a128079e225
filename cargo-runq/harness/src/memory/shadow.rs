//! Finds the chunks of the memory that has been touched.

use std::ops::Range;

use runq_exec_search::model::{Access, AccessKind};
use runq_probe::protocol::CHUNK;
use rustc_hash::FxHashMap;

use super::chunk::{Chunk, Touch};
use super::clock::{Clock, Event};
use super::history::History;
use super::ignored;

/// How many chunks can be found without a hash.
const RECENT: usize = 256;

pub struct Shadow {
    /// The place in `chunks` for each chunk's number.
    places: FxHashMap<usize, u32>,
    chunks: Vec<Chunk>,
    /// What `places` gives for some chunks.
    recent: [(usize, Option<u32>); RECENT],
    /// The places of the chunks that have been removed.
    spare: Vec<u32>,
    /// Each kind of access so far, since a touch has room only for its number.
    kinds: Vec<AccessKind>,
}

/// The parts of `range` in each chunk.
#[inline]
fn parts(mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let part = range.start..range.end.min((range.start / CHUNK + 1) * CHUNK);
        range.start = part.end;
        (!part.is_empty()).then_some(part)
    })
}

impl Shadow {
    pub fn new() -> Self {
        Self {
            places: FxHashMap::default(),
            chunks: Vec::new(),
            recent: [(usize::MAX, None); RECENT],
            spare: Vec::new(),
            // In the order that `Touch::writes` expects.
            kinds: vec![AccessKind::Write, AccessKind::Free, AccessKind::Read],
        }
    }

    #[inline]
    fn find(&mut self, address: usize) -> Option<usize> {
        let number = address / CHUNK;
        if self.recent[number % RECENT].0 != number {
            self.make_recent(number);
        }
        self.recent[number % RECENT].1.map(|it| it as usize)
    }

    #[cold]
    #[inline(never)]
    fn make_recent(&mut self, number: usize) {
        self.recent[number % RECENT] = (number, self.places.get(&number).copied());
    }

    #[inline]
    fn chunk(&mut self, address: usize) -> &mut Chunk {
        let place = self
            .find(address)
            .unwrap_or_else(|| self.add_chunk(address / CHUNK));
        &mut self.chunks[place]
    }

    #[cold]
    fn add_chunk(&mut self, number: usize) -> usize {
        let place = self.spare.pop().unwrap_or_else(|| {
            self.chunks.push(Chunk::new());
            self.chunks.len() as u32 - 1
        });
        ignored::remove(number * CHUNK);
        self.places.insert(number, place);
        self.recent[number % RECENT] = (number, Some(place));
        place as usize
    }

    #[inline]
    pub fn is_untouched(&mut self, range: Range<usize>) -> bool {
        parts(range).all(|it| self.find(it.start).is_none())
    }

    /// Like `Chunk::repeats`. It is false for an access to several chunks.
    #[inline]
    pub fn repeats(&mut self, range: Range<usize>, is_write: bool, now: Event) -> bool {
        range.start / CHUNK == (range.end - 1) / CHUNK
            && (self.find(range.start))
                .is_some_and(|it| self.chunks[it].repeats(range, is_write, now))
    }

    /// The parts of `range` that have a chunk.
    pub fn touched(&mut self, range: Range<usize>) -> Vec<Range<usize>> {
        // A stack or a mapping may be far larger than all that has been touched.
        if range.len() / CHUNK <= self.places.len() {
            return Vec::from_iter(parts(range).filter(|it| self.find(it.start).is_some()));
        }
        let part =
            |number: &usize| range.start.max(number * CHUNK)..range.end.min((number + 1) * CHUNK);
        Vec::from_iter(self.places.keys().map(part).filter(|it| !it.is_empty()))
    }

    /// An earlier access in `range` with which one would race, by a thread that has this clock.
    pub fn find_rival(
        &mut self,
        range: Range<usize>,
        is_write: bool,
        clock: &Clock,
    ) -> Option<(Access, Event)> {
        let Touch {
            time,
            site,
            task,
            slot,
            kind,
            ..
        } = parts(range).find_map(|part| {
            let place = self.find(part.start)?;
            self.chunks[place].find_rival(part, is_write, clock)
        })?;
        let kind = self.kinds[usize::from(kind)];
        Some((Access { kind, task, site }, Event { slot, time }))
    }

    /// Adds an access that races with none.
    pub fn add(&mut self, range: Range<usize>, access: Access, now: Event, clock: &Clock) {
        let known = self.kinds.iter().position(|it| *it == access.kind);
        let kind = known.unwrap_or_else(|| {
            self.kinds.push(access.kind);
            self.kinds.len() - 1
        });
        let touch = Touch {
            time: now.time,
            site: access.site,
            task: access.task,
            slot: now.slot,
            bytes: 0,
            kind: kind as u8,
        };
        parts(range).for_each(|part| self.chunk(part.start).add(part, touch, clock));
    }

    /// The memory has a new owner.
    pub fn forget(&mut self, range: Range<usize>) {
        for part in self.touched(range) {
            self.chunk(part.start).forget(part);
        }
    }

    /// Like `forget`, for whole chunks, which then count as untouched.
    pub fn remove(&mut self, range: Range<usize>) {
        for part in self.touched(range) {
            let number = part.start / CHUNK;
            *self.chunk(part.start) = Chunk::new();
            self.spare.extend(self.places.remove(&number));
            self.recent[number % RECENT] = (number, None);
        }
    }

    /// Those of the chunk that has `address`.
    pub fn atomics(&mut self, address: usize) -> &mut Vec<History> {
        &mut self.chunk(address).atomics
    }
}
