//! The last accesses to each byte of one chunk of memory, and the histories of the atomics there.

use std::ops::Range;

use runq_probe::protocol::CHUNK;

use super::clock::{Clock, Event, Slot, Time};
use super::history::History;

/// Bytes are followed in words.
const WORD: usize = 8;
/// The most accesses that are kept for a word.
const KEPT: usize = 3;

/// An access to some bytes of a word.
#[derive(Clone, Copy, Default)]
pub struct Touch {
    pub time: Time,
    pub site: u32,
    pub task: u32,
    pub slot: Slot,
    /// A bit for each byte of the word. Zero if it stands for no access.
    pub bytes: u8,
    /// The number that the shadow has given to its `AccessKind`.
    pub kind: u8,
}

impl Touch {
    /// The first two kinds are a plain write and a free. An atomic store counts as a read, as it races only with those.
    #[inline]
    fn writes(&self) -> bool {
        self.kind < 2
    }

    #[inline]
    fn is_before(&self, clock: &Clock) -> bool {
        self.time <= clock.get(self.slot)
    }
}

/// Each range that its methods take lies within it.
pub struct Chunk {
    /// One stands for all until a part of the chunk is touched, which keeps large copies cheap.
    words: Vec<[Touch; KEPT]>,
    pub atomics: Vec<History>,
}

impl Chunk {
    pub fn new() -> Self {
        Self {
            words: vec![Default::default()],
            atomics: Vec::new(),
        }
    }

    /// The place in `words` of each word that `range` reaches, with a bit for each byte there.
    #[inline]
    fn places(&self, range: Range<usize>) -> impl Iterator<Item = (usize, u8)> + use<> {
        let (mut start, mask) = (range.start, self.words.len() - 1);
        let is_one = mask == 0 && range.len() == CHUNK;
        let end = if is_one { start + WORD } else { range.end };
        std::iter::from_fn(move || {
            let (place, first) = (
                (start < end).then_some((start / WORD) & mask)?,
                start % WORD,
            );
            let count = (WORD - first).min(end - start);
            start += count;
            Some((place, u8::MAX >> (WORD - count) << first))
        })
    }

    /// Makes ready to change `range` and nothing else.
    #[inline]
    fn split_for(&mut self, range: &Range<usize>) {
        if self.words.len() == 1 && range.len() < CHUNK {
            self.words.resize(CHUNK / WORD, self.words[0]);
        }
    }

    /// Whether the thread has made as strong an access there since its last release, so that this one
    /// can show nothing new.
    #[inline]
    pub fn repeats(&self, range: Range<usize>, is_write: bool, now: Event) -> bool {
        self.places(range).all(|(place, bytes)| {
            let covers = |it: &Touch| {
                (it.slot, it.time) == (now.slot, now.time)
                    && bytes & !it.bytes == 0
                    && (!is_write || it.writes() && self.atomics.is_empty())
            };
            let [first, second, third] = &self.words[place];
            covers(first) || covers(second) || covers(third)
        })
    }

    /// An earlier access with which one would race, by a thread that has this clock.
    #[inline]
    pub fn find_rival(&self, range: Range<usize>, is_write: bool, clock: &Clock) -> Option<Touch> {
        self.places(range).find_map(|(place, bytes)| {
            let races = |it: &&Touch| {
                it.bytes & bytes != 0 && (is_write || it.writes()) && !it.is_before(clock)
            };
            self.words[place].iter().find(races).copied()
        })
    }

    /// Adds an access that races with none.
    #[inline]
    pub fn add(&mut self, range: Range<usize>, access: Touch, clock: &Clock) {
        if access.writes() {
            self.forget_atomics(&range);
        }
        self.split_for(&range);
        for (place, bytes) in self.places(range) {
            let (touches, mut new) = (&mut self.words[place], Touch { bytes, ..access });
            for touch in touches.iter_mut() {
                if (touch.slot, touch.time, touch.site, touch.kind)
                    == (new.slot, new.time, new.site, new.kind)
                {
                    new.bytes |= std::mem::take(&mut touch.bytes);
                } else if new.writes() || !touch.writes() && touch.is_before(clock) {
                    // Whatever would race with that one races with this one.
                    touch.bytes &= !bytes;
                }
            }
            let worth = |it: &Touch| (it.writes(), !it.is_before(clock));
            let unused = touches.iter().position(|it| it.bytes == 0);
            let least = unused.or_else(|| (0..KEPT).min_by_key(|it| worth(&touches[*it])));
            touches[least.expect("it keeps some")] = new;
        }
    }

    pub fn forget(&mut self, range: Range<usize>) {
        self.forget_atomics(&range);
        if range.len() == CHUNK {
            self.words.truncate(1);
        }
        self.split_for(&range);
        for (place, bytes) in self.places(range) {
            (self.words[place].iter_mut()).for_each(|it| it.bytes &= !bytes);
        }
    }

    #[inline]
    fn forget_atomics(&mut self, range: &Range<usize>) {
        if !self.atomics.is_empty() {
            (self.atomics)
                .retain(|it| it.address + it.size <= range.start || range.end <= it.address);
        }
    }
}
