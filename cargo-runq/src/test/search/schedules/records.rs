//! Gets a record of each run, however its process ends, and keeps what the runs have in common.

use std::time::{Duration, SystemTime};

use runq_exec_search::model::{
    Cause, Death, Exit, Label, NativeOptions, OUTSIDE, Plan, ProcessRecord, Record, SeedUse,
    StableId, Task,
};

use super::interface::{Purpose, Ran, Runs};

pub(super) struct Records<'a> {
    pub runs: &'a mut dyn Runs,
    /// The date at which each run begins, in seconds since 1970.
    pub date: u64,
    pub prints_panics: bool,
    pub seen: Seen,
}

/// What the runs so far have met.
#[derive(Default)]
pub(super) struct Seen {
    /// The options of a `#[runq_exec::test]`, once it has given them.
    pub native: Option<NativeOptions>,
    pub is_stopped: bool,
    /// Set once a failure has been put down to a hurried clock. No later run hurries it.
    pub keeps_pace: bool,
    pub met_current_thread: bool,
    pub cut_short: usize,
    pub lost_panic: Option<String>,
    pub unreached: Option<String>,
    /// Why the latest run with no verdict had none.
    pub discarded: Option<String>,
    /// The longest time of a run that passed beyond the horizon.
    pub longest: Option<Duration>,
}

impl<'a> Records<'a> {
    pub fn new(runs: &'a mut dyn Runs, prints_panics: bool) -> Self {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            runs,
            // Rounded up, so that every file is older.
            date: since_1970.as_secs() + 1,
            prints_panics,
            seen: Seen::default(),
        }
    }

    /// Like `of`. But what was taken for a spin may have been work, which a hurried clock has timed
    /// out, so such a run is made again at the true pace. Its failure stands if that takes too long.
    pub fn of_schedule(&mut self, plan: Plan, purpose: Purpose) -> Record {
        let record = self.of(plan.clone(), purpose);
        let is_endless = |it: &Record| matches!(it.cause, Some(Cause::Livelock(_)));
        let was_hurried = record.process.as_ref().is_some_and(|it| it.hurried_clock);
        if record.cause.is_none() || !was_hurried || is_endless(&record) {
            return record;
        }
        self.seen.keeps_pace = true;
        let again = self.of(
            plan,
            if purpose == Purpose::Shown {
                purpose
            } else {
                Purpose::Repeat
            },
        );
        self.seen.keeps_pace = !is_endless(&again);
        if self.seen.keeps_pace { again } else { record }
    }

    pub fn of(&mut self, mut plan: Plan, purpose: Purpose) -> Record {
        if purpose == Purpose::Search && !self.runs.has_time() {
            return end_of_search();
        } else if let Some(native) = &self.seen.native {
            native.apply(&mut plan.rules);
        }
        let process = plan.rules.process.get_or_insert_default();
        process.prints_panics = self.prints_panics;
        process.hurries &= !self.seen.keeps_pace;
        // The token's run never read the date.
        if process.date == 0 {
            process.date = self.date;
        }
        let mut record = match self.runs.run(&plan, purpose) {
            Ran::Whole(record) => *record,
            Ran::Died(death, events) => self.of_death(plan.clone(), death, events),
            Ran::Unsimulated(why) => void(Exit::Unsimulated(why)),
            Ran::Stopped => void(Exit::Stopped),
            Ran::CutShort => {
                self.seen.cut_short += 1;
                return end_of_search();
            }
        };
        let (seen, process) = (&mut self.seen, record.process.get_or_insert_default());
        match &process.exit {
            Some(Exit::Native(native)) if seen.native.is_none() => {
                seen.native = Some(native.clone());
                return self.of(plan, purpose);
            }
            Some(Exit::Unsimulated(why)) => seen.discarded = Some(why.clone()),
            Some(Exit::Stopped) => seen.is_stopped = true,
            Some(_) => seen.discarded = Some("it starts a search of its own".into()),
            None => {}
        }
        let horizon = plan.rules.process.and_then(|it| it.horizon);
        if horizon.is_some_and(|horizon| record.elapsed > horizon) {
            seen.longest = seen.longest.max(Some(record.elapsed));
        }
        seen.met_current_thread |= process.met_current_thread;
        seen.lost_panic = seen.lost_panic.take().or(process.lost_panic.take());
        seen.unreached = seen.unreached.take().or(process.unreached.take());
        record.cause.take_if(|_| process.exit.is_some());
        record
    }

    /// A process that dies gives no record, so it is run again up to just before.
    fn of_death(&mut self, mut plan: Plan, death: Death, events: u64) -> Record {
        plan.last_event = Some(events);
        let mut record = match self.runs.run(&plan, Purpose::Repeat) {
            Ran::Whole(record) => *record,
            Ran::Stopped => return void(Exit::Stopped),
            Ran::Died(..) | Ran::Unsimulated(_) | Ran::CutShort => Record {
                tasks: vec![Task::new(StableId::OUTSIDE, OUTSIDE, Label::default())],
                ..Record::default()
            },
        };
        let task = match record.cause {
            Some(Cause::Death(task, _)) => task,
            _ => OUTSIDE,
        };
        // An overrun has no final replay. This run stops short of it, and so can stand in for one.
        if matches!(death, Death::Stuck(_) | Death::Memory(_)) {
            plan.traced_steps = Some(record.steps_to_trace());
            if let Ran::Whole(traced) = self.runs.run(&plan, Purpose::Repeat)
                && record.first_difference(&traced).is_none()
            {
                record = *traced;
            }
        }
        // The last step may have used either.
        record.random_seed = Some(plan.random_seed);
        let process = record.process.get_or_insert_default();
        (process.read_date, process.seed_use) = (true, SeedUse::Any);
        record.cause = Some(Cause::Death(task, death));
        record
    }
}

/// Stands for a run that is not made, and has the search ask for no more.
pub(super) fn end_of_search() -> Record {
    void(Exit::Stopped)
}

fn void(exit: Exit) -> Record {
    Record {
        process: Some(Box::new(ProcessRecord {
            exit: Some(exit),
            ..ProcessRecord::default()
        })),
        ..Record::default()
    }
}
