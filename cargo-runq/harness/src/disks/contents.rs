//! The changes to one file's bytes and length that have not been synced.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::{io, mem};

use runq_exec_search::model::{Lost, Topic};
use runq_exec_search::wire;
use rustc_hash::FxHashSet;

use super::blocks::{self, BLOCK, Piece, ZEROS};
use super::choices::{Choices, Losable};

/// Oldest first.
#[derive(Default)]
pub struct Contents(Vec<Change>);

struct Change {
    losable: Losable,
    /// Counts the calls on its disk. Each block of a write is one change.
    call: u64,
    is_write: bool,
    /// The bytes that were written or cut off. Empty if the file only grew.
    range: Range<u64>,
    /// What they held, where that was not zeros.
    old: Vec<Piece>,
    /// The length before, if it changed that and no sync has saved it.
    old_length: Option<u64>,
    /// Whether a sync of it has failed, after which Linux does not try to write it again.
    has_failed: bool,
}

wire! {
    struct Contents(it)
    struct Change { losable, call, is_write, range, old, old_length, has_failed }
}

/// What one call has done to a file.
pub struct Edited<'a> {
    pub call: u64,
    pub what: &'a dyn Fn(&Choices<'_>) -> String,
    /// In order, each within one block.
    pub written: Vec<Range<u64>>,
    /// What those held, or what was cut off.
    pub old: Vec<Piece>,
    /// Before and after.
    pub lengths: [u64; 2],
}

impl Change {
    fn block(&self) -> u64 {
        self.range.start / BLOCK
    }

    fn shrinks(&self) -> bool {
        !self.is_write && !self.range.is_empty()
    }

    /// `has_neighbour` says whether its call has a change before it, and one after it.
    fn ask(&self, has_neighbour: [bool; 2], choices: &mut Choices<'_>) -> Option<Lost> {
        let Range { start, end } = self.range;
        let is_block_special = self.is_write && (has_neighbour[1] || self.old_length.is_some());
        let part = |answer| match answer == Lost::Block as usize {
            true if self.old_length.is_some() => format!("bytes {start}..{end}, to zeros, of "),
            true => format!("bytes {start}..{end} of "),
            false if has_neighbour[0] => format!("all from byte {start} of "),
            false => String::new(),
        };
        match choices.ask(&self.losable, 2 + usize::from(is_block_special), &part) {
            0 => None,
            answer if answer == Lost::Block as usize => Some(Lost::Block),
            _ => Some(Lost::RestOfWrite),
        }
    }
}

impl Contents {
    pub fn changes(&self) -> usize {
        self.0.len()
    }

    pub fn oldest_call(&self) -> Option<u64> {
        self.0.first().map(|it| it.call)
    }

    pub fn add(&mut self, edited: Edited<'_>, choices: &mut Choices<'_>) {
        let ([mut length, new_length], mut old) =
            (edited.lengths, edited.old.into_iter().peekable());
        let mut push = |is_write, range, old, old_length| {
            self.0.push(Change {
                losable: choices.losable(Topic::LoseData, edited.what),
                call: edited.call,
                is_write,
                range,
                old,
                old_length,
                has_failed: false,
            });
        };
        for range in edited.written {
            let old = Vec::from_iter(old.next_if(|it| it.0 < range.end));
            let old_length = (range.end > length).then(|| mem::replace(&mut length, range.end));
            push(true, range, old, old_length);
        }
        if new_length < length {
            push(false, new_length..length, old.collect(), Some(length));
        } else if new_length > length {
            push(false, length..length, Vec::new(), Some(length));
        }
    }

    pub fn fail_sync(&mut self) {
        self.0.iter_mut().for_each(|it| it.has_failed = true);
    }

    /// Saves the length, and the blocks that have any of the bytes in `range`.
    pub fn sync(&mut self, range: Range<u64>) {
        let (range, mut limit) = (blocks::widen(range), u64::MAX);
        let mut saved = FxHashSet::default();
        for mut change in mem::take(&mut self.0).into_iter().rev() {
            if change.shrinks() {
                limit = limit.min(change.range.start);
            }
            (change.range.end, change.old_length) = (change.range.end.min(limit), None);
            if !change.is_write || change.range.is_empty() {
                continue;
            } else if range.contains(&change.range.start) && !change.has_failed {
                saved.insert(change.block());
            } else if !saved.contains(&change.block()) {
                self.0.push(change);
            }
        }
        self.0.reverse();
    }

    /// Leaves the file at `path` as the search says that a power cut does.
    pub fn cut_power(&mut self, path: &Path, choices: &mut Choices<'_>) -> io::Result<()> {
        let (are_lost, length) = self.choose_losses(choices);
        let changes = mem::take(&mut self.0);
        if !are_lost.contains(&true) {
            return Ok(());
        }
        let length = length.unwrap_or(fs::metadata(path)?.len());
        let file = blocks::with_access(&[path], &|| File::options().write(true).open(path))?;
        let mut limit = length;
        for (change, is_lost) in changes.iter().zip(are_lost).rev() {
            let end = limit.min(change.range.end);
            let restore = |offset: u64, bytes: &[u8]| {
                let count = end.saturating_sub(offset).min(bytes.len() as u64);
                file.write_all_at(&bytes[..count as usize], offset)
            };
            if is_lost && change.is_write {
                restore(change.range.start, &ZEROS)?;
            }
            if is_lost {
                (change.old.iter()).try_for_each(|(offset, bytes)| restore(*offset, bytes))?;
            } else if change.shrinks() {
                // What it cut off never comes back.
                limit = limit.min(change.range.start);
            }
        }
        file.set_len(length)
    }

    /// Whether each change is lost, and the length that is left if a change to that is.
    fn choose_losses(&self, choices: &mut Choices<'_>) -> (Vec<bool>, Option<u64>) {
        let (mut are_lost, mut length, mut lost_call) = (Vec::new(), None, None);
        let mut lost_blocks = FxHashSet::default();
        // Where a file was cut short and then written, the new data went to other blocks.
        let mut first_replaced = u64::MAX;
        for (index, change) in self.0.iter().enumerate() {
            let is_of_call = |index| {
                self.0
                    .get(index)
                    .is_some_and(|it: &Change| it.call == change.call)
            };
            let is_beyond = |length| !change.is_write || change.range.start >= length;
            let answer = match lost_call == Some(change.call) || length.is_some_and(is_beyond) {
                true => Some(Lost::RestOfWrite),
                false => change.ask([index.wrapping_sub(1), index + 1].map(is_of_call), choices),
            };
            if answer == Some(Lost::RestOfWrite) {
                (lost_call, length) = (Some(change.call), length.or(change.old_length));
                if change.shrinks() {
                    first_replaced = first_replaced.min(change.block());
                }
            }
            if change.is_write && (answer.is_some() || change.block() >= first_replaced) {
                lost_blocks.insert(change.block());
            }
            are_lost.push(match change.is_write {
                true => lost_blocks.contains(&change.block()),
                false => answer.is_some(),
            });
        }
        (are_lost, length)
    }
}
