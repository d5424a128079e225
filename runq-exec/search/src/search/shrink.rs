//! Cutting a failing schedule down to the deviations that matter.

use std::time::{Duration, Instant};

use super::runner::Runner;
use super::source::Source;
use super::tree::Tree;
use crate::model::{Aim, Cause, Deviation, Loss, Method, Record, Stop, StopAt, Task, Topic};

/// The most tasks that are each tried as the only one to be held.
const LONE_HOLDS: usize = 16;
/// The steps to spend on looking afresh for a schedule with fewer deviations.
const FRESH_SEARCH_STEPS: usize = 100_000;
/// The single preemptions that are tried afresh, and the most of them at one site.
const FRESH_PREEMPTIONS: usize = 200;
const FRESH_OPERATIONS: u32 = 8;
/// The cut points that are tried for one stop in place of two.
const FRESH_STOPS: u32 = 12;
/// A run that never ends is first shrunk under a step limit that is this many times lower.
const SHORTER_LIMIT: usize = 100;

/// The time for shrinking is up.
struct OutOfTime;

struct Shrinker<'r, 'a> {
    runner: &'r mut Runner<'a>,
    best: Record,
    began: Instant,
    limit: Duration,
}

/// Also says whether it got to the end, where no single deviation can be removed.
pub(super) fn shrink(runner: &mut Runner<'_>, found: Record, limit: Duration) -> (Record, bool) {
    let is_endless =
        matches!(found.cause, Some(Cause::Livelock(_))) && !found.deviations.is_empty();
    let quick = is_endless.then(|| shrink_endless(runner, &found, limit));
    (quick.flatten()).unwrap_or_else(|| shrink_alike(runner, found, limit))
}

/// Shrinks a livelock under a lower step limit, as each attempt runs up to that limit. `None` if the
/// result is no livelock under the real limit.
fn shrink_endless(
    runner: &mut Runner<'_>,
    found: &Record,
    limit: Duration,
) -> Option<(Record, bool)> {
    let max_steps = runner.rules.max_steps;
    runner.rules.max_steps /= SHORTER_LIMIT;
    let short = Some(runner.replay(found)).filter(|it| it.fails_like(found));
    let shrunk = short.map(|short| shrink_alike(runner, short, limit));
    runner.rules.max_steps = max_steps;
    let (shrunk, is_minimal) = shrunk?;
    let whole = runner.replay(&shrunk);
    whole.fails_like(found).then_some((whole, is_minimal))
}

fn shrink_alike(runner: &mut Runner<'_>, found: Record, limit: Duration) -> (Record, bool) {
    let mut shrinker = Shrinker {
        runner,
        best: found,
        began: Instant::now(),
        limit,
    };
    let finished = shrinker.best.deviations.is_empty() || shrinker.all_passes().is_ok();
    (shrinker.best, finished)
}

impl Shrinker<'_, '_> {
    fn all_passes(&mut self) -> Result<(), OutOfTime> {
        self.stop_once()?;
        self.separate_moves()?;
        self.keep_preemptions_alone()?;
        self.hold_one_task_alone()?;
        self.remove_chunks()?;
        while self.lengthen_one_hold_for_another()? {
            self.remove_chunks()?;
        }
        self.preempt_afresh()?;
        self.search_afresh()?;
        self.shorten_holds()?;
        self.remove_chunks()
    }

    fn run(&mut self, method: Method) -> Result<Record, OutOfTime> {
        if self.began.elapsed() >= self.limit {
            return Err(OutOfTime);
        }
        Ok(self.runner.try_instead(&self.best, method))
    }

    /// Keeps `record` if it fails in the same way.
    fn adopt(&mut self, record: Record) -> bool {
        let is_alike = record.fails_like(&self.best) && !record.heard_outside_world;
        if is_alike {
            self.best = record;
        }
        is_alike
    }

    fn attempt(&mut self, deviations: &[Deviation]) -> Result<bool, OutOfTime> {
        let record = self.run(Method::Replay(deviations.to_vec()))?;
        Ok(self.adopt(record))
    }

    /// A second boot does much what the first does, so its stop alone may be enough. It has other
    /// tasks, and so removing the first stop would not show that.
    fn stop_once(&mut self) -> Result<(), OutOfTime> {
        let boots = self.best.process.as_ref().map_or(&[][..], |it| &it.boots);
        let [_, second, _] = boots else { return Ok(()) };
        let last = second.stop_points.len().saturating_sub(1) as u32;
        let points = (0..FRESH_STOPS).filter_map(|earlier| last.checked_sub(earlier));
        for at in [StopAt::End].into_iter().chain(points.map(StopAt::Point)) {
            for loss in [
                Loss::Everything,
                Loss::AllData,
                Loss::OneBlock(0),
                Loss::LaterBlocks,
            ] {
                let (base, stops) = (
                    Box::new(Method::Replay(Vec::new())),
                    vec![Stop { at, loss }],
                );
                let record = self.run(Method::Stopping {
                    base,
                    stops,
                    seed: 0,
                })?;
                if self.adopt(record) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Most failures need only moves, or none. Moves alone come first, because a preemption can
    /// force a task off its worker, and would then get the blame for what a move does.
    fn separate_moves(&mut self) -> Result<(), OutOfTime> {
        let could_move = |task: &Task| task.questions[Topic::Move as usize] > 0;
        let all = self.best.deviations.iter().copied();
        let (moves, others): (Vec<_>, Vec<_>) = all.partition(Deviation::is_move);
        if others.is_empty() || !self.best.tasks.iter().any(could_move) {
            return Ok(());
        }
        let (base, one_in, seed) = (Box::new(Method::Replay(Vec::new())), 1, 0);
        let record = self.run(Method::Moving { base, one_in, seed })?;
        if !self.adopt(record) && !moves.is_empty() {
            self.attempt(&others)?;
        }
        Ok(())
    }

    /// One preemption that lasts until all else has run is the commonest cause, and the clearest.
    fn keep_preemptions_alone(&mut self) -> Result<(), OutOfTime> {
        let preemptions = self.best.deviations.iter().filter(|it| it.is_preemption());
        let all = Vec::from_iter(preemptions.copied());
        for &one in all.iter().take(LONE_HOLDS) {
            if self.best.deviations.len() == 1 || self.attempt(&[lengthened(one)])? {
                return Ok(());
            }
        }
        if all.len() > 1 {
            self.attempt(&all)?;
        }
        Ok(())
    }

    /// A random walk lets one task get ahead by many short holds of another. None of those can be
    /// removed by itself, but one long hold may replace them all.
    fn hold_one_task_alone(&mut self) -> Result<(), OutOfTime> {
        let (mut tasks, mut holds) = (Vec::new(), Vec::new());
        for &deviation in &self.best.deviations {
            if let Deviation::Hold { poll, .. } = deviation
                && tasks.len() < LONE_HOLDS
                && !tasks.contains(&poll.task)
            {
                tasks.push(poll.task);
                holds.push(lengthened(deviation));
            }
        }
        for hold in holds {
            if self.best.deviations.len() > 1 && self.attempt(&[hold])? {
                break;
            }
        }
        Ok(())
    }

    /// Removes ever smaller chunks, from the end, until no single deviation can go.
    fn remove_chunks(&mut self) -> Result<(), OutOfTime> {
        let mut size = self.best.deviations.len();
        while size > 0 {
            let before = self.best.deviations.len();
            let mut end = before;
            while end > 0 {
                let start = end.saturating_sub(size);
                let all = &self.best.deviations;
                self.attempt(&[&all[..start], &all[end..]].concat())?;
                end = start.min(self.best.deviations.len());
            }
            let left = self.best.deviations.len();
            if size > 1 || left == before {
                size = (size / 2).min(left);
            }
        }
        Ok(())
    }

    /// True if one hold, made as long as it can be, has done the work of a second deviation.
    fn lengthen_one_hold_for_another(&mut self) -> Result<bool, OutOfTime> {
        let all = self.best.deviations.clone();
        for (long, &hold) in all.iter().enumerate() {
            if lengthened(hold) == hold {
                continue;
            }
            for spare in (0..all.len()).filter(|&spare| spare != long) {
                let mut fewer = all.clone();
                fewer[long] = lengthened(hold);
                fewer.remove(spare);
                if self.attempt(&fewer)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// One preemption at another place may do the work of several deviations.
    fn preempt_afresh(&mut self) -> Result<(), OutOfTime> {
        let Some(process) = self
            .best
            .process
            .as_ref()
            .filter(|_| self.best.deviations.len() > 1)
        else {
            return Ok(());
        };
        let mut points = Vec::new();
        for &(site, operations) in &process.contested {
            points.extend((0..operations.min(FRESH_OPERATIONS)).map(|earlier| (site, earlier)));
        }
        points.sort_by_key(|&(site, earlier)| (site.distance(), earlier));
        for point in points.into_iter().take(FRESH_PREEMPTIONS) {
            let (base, seed) = (Box::new(Method::Replay(Vec::new())), 0);
            let aim = Aim {
                once: vec![point],
                ..Aim::default()
            };
            let record = self.run(Method::Preempting { base, aim, seed })?;
            if record.deviations.len() < self.best.deviations.len() && self.adopt(record) {
                break;
            }
        }
        Ok(())
    }

    /// Tries all schedules with fewer deviations, as the smallest need not be part of the one found.
    fn search_afresh(&mut self) -> Result<(), OutOfTime> {
        let Some(fewer @ 1..) = self.best.deviations.len().checked_sub(1) else {
            return Ok(());
        };
        // Starting a process costs as much as many steps.
        let least_cost = if self.best.process.is_some() { 500 } else { 10 };
        let runs = FRESH_SEARCH_STEPS / self.best.steps.len().max(least_cost);
        let mut tree = Tree::new(runs, fewer, self.best.random_seed.unwrap_or(0));
        while let Some((method, _)) = tree.next() {
            let record = self.run(method)?;
            tree.learn(&record);
            if self.adopt(record) {
                break;
            }
        }
        Ok(())
    }

    /// Ends each hold at the poll that it has to outlast, which tells the reader the most.
    fn shorten_holds(&mut self) -> Result<(), OutOfTime> {
        let mut index = 0;
        while let Some(&deviation) = self.best.deviations.get(index) {
            if let Deviation::Hold { poll, .. } = deviation {
                let (first, last) = self.best.spans[index];
                // A run that hits its step limit has chosen one step more than it took.
                let steps = first..last.min(self.best.steps.len());
                let ends: Vec<_> = steps.map(|step| self.best.poll_at(step)).collect();
                let mut all = self.best.deviations.clone();
                let (mut low, mut high) = (0, ends.len());
                while low < high {
                    let middle = low + (high - low) / 2;
                    let until = Some(ends[middle]);
                    all[index] = Deviation::Hold { poll, until };
                    if self.attempt(&all)? {
                        high = middle;
                    } else {
                        low = middle + 1;
                    }
                }
            }
            index += 1;
        }
        Ok(())
    }
}

fn lengthened(deviation: Deviation) -> Deviation {
    match deviation {
        Deviation::Hold { poll, .. } => Deviation::Hold { poll, until: None },
        Deviation::Answer { .. } => deviation,
    }
}
