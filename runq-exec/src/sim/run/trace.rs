//! What the final replay traces, beyond the record of any run.

use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use super::places::{self, Resolver};
use super::recorder::Recorder;
use crate::runq::{Observed, is_polling, woken_strip};
use crate::sim::model::{Ending, Event, OUTSIDE, Place, Record, Step, WakeSource};

/// One poll of a `select!` clones its waker for each branch.
const BACKTRACES_PER_STEP: usize = 8;

pub(super) struct Trace {
    steps: BTreeSet<usize>,
    has_threads: bool,
    /// Where those steps cloned their wakers.
    clones: RefCell<BTreeMap<usize, Vec<Backtrace>>>,
    /// Where their timeouts expired, each with the index of its event.
    timeouts: RefCell<Vec<(usize, Backtrace)>>,
    /// Who is behind a wake that no poll makes.
    pub source: Cell<WakeSource>,
}

impl Trace {
    pub fn new(steps: BTreeSet<usize>, has_threads: bool) -> Self {
        Self {
            steps,
            has_threads,
            clones: RefCell::default(),
            timeouts: RefCell::default(),
            source: Cell::new(WakeSource::Other),
        }
    }

    pub fn observe(&self, observed: Observed, recorder: &mut Recorder) {
        let next = recorder.record.steps.len();
        let step = next.wrapping_sub(1);
        // A thread's step is no poll, but is told like one.
        let is_last = |step: &Step| step.task as usize == recorder.current;
        let in_thread = self.has_threads && recorder.record.steps.last().is_some_and(is_last);
        let in_poll = recorder.current != OUTSIDE && (is_polling() || in_thread);
        let is_traced = in_poll && self.steps.contains(&step);
        match observed {
            Observed::Wake(word) | Observed::PostedWake(word) => {
                let by = match observed {
                    Observed::PostedWake(_) => WakeSource::Thread,
                    _ if in_poll => WakeSource::Poll,
                    _ => self.source.get(),
                };
                if (self.steps.contains(&step) || self.steps.contains(&next))
                    && let Some((key, id)) = woken_strip(word)
                    && let Some(task) = recorder.roster.find(key, id)
                {
                    recorder.log(Event::Wake(by, task));
                }
            }
            Observed::BranchesDropped(select, branches) if in_poll => {
                recorder.log(Event::BranchesDropped(select.into(), branches));
            }
            Observed::TimedOut if in_poll => {
                if is_traced {
                    let timeout = (recorder.record.events.len(), Backtrace::force_capture());
                    self.timeouts.borrow_mut().push(timeout);
                }
                recorder.log(Event::TimedOut(None));
            }
            Observed::WakerCloned if in_poll => self.note_place(step),
            _ => {}
        }
    }

    /// Takes a backtrace of where `step` waits or is preempted, if the report may want one.
    pub fn note_place(&self, step: usize) {
        if self.steps.contains(&step) {
            let mut clones = self.clones.borrow_mut();
            let clones = clones.entry(step).or_default();
            if clones.len() == BACKTRACES_PER_STEP {
                drop(clones.remove(0));
            }
            clones.push(Backtrace::force_capture());
        }
    }

    /// Like `note_place`, where the whole thread stops, so that no earlier place matters.
    pub fn note_only_place(&self, step: usize) {
        self.clones.borrow_mut().remove(&step);
        self.note_place(step);
    }

    /// Adds to `record` the places that its report will want. Only those are resolved, which is slow.
    pub fn finish(&self, record: &mut Record) {
        if record.cause.is_none() {
            return;
        }
        let (shown, mut unplaced) = (record.shown_steps(), record.tasks_to_place());
        let mut resolver = Resolver::default();
        for (step, clones) in self.clones.take().into_iter().rev() {
            let is_latest = unplaced.remove(&(record.steps[step].task as usize));
            if is_latest || shown.contains(&step) {
                let mut places: Vec<Place> = Vec::new();
                let is_preempted = record.steps[step].ending == Ending::Preempted;
                let find = |backtrace| {
                    let own = resolver.place(backtrace);
                    own.or_else(|| is_preempted.then(|| places::in_dependency(backtrace))?)
                };
                for place in clones.iter().filter_map(find) {
                    if !places.contains(&place) {
                        places.push(place);
                    }
                }
                record.places.insert(step, places);
            }
        }
        for (event, backtrace) in self.timeouts.take() {
            let (steps, event) = &mut record.events[event];
            if shown.contains(&(*steps - 1)) {
                *event = Event::TimedOut(resolver.place(&backtrace));
            }
        }
        record.lacks_line_tables = resolver.lacks_line_tables();
    }
}
