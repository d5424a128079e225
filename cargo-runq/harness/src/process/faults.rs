//! Asking the search about a fault of `--faults`, and the faults of time. `calls/faults/` has those
//! of sockets and files.
//!
//! Nothing is asked unless its class is allowed. A replay may allow fewer classes than its search
//! did, so a question that is answered with no fault must change nothing, on the program's heap or off it.

use std::backtrace::Backtrace;
use std::time::Duration;

use runq_exec_core::task::Id;
use runq_exec_search::model::{Fault, ProcessRules, Question, Topic};
use runq_exec_search::rng::scramble;
use runq_exec_sim::run::{Harness, is_printing_panic};

use super::Process;
use crate::callers;

/// What the wall clock may step by, in seconds.
const CLOCK_STEPS: [i64; 3] = [-1, -3600, 3600];
/// What is late may miss one of the nearest so many deadlines, or the furthest.
const NEAR_DEADLINES: usize = 3;
/// It misses by this much, which is the resolution of tokio's timers.
const MARGIN: Duration = Duration::from_millis(1);

impl Process {
    /// Whether the running thread may now meet a fault on `topic`.
    pub fn allows(&self, topic: Topic) -> bool {
        topic.class().is_some_and(|it| self.rules.faults.has(it))
            && !self.is_using_second_heap()
            && !is_printing_panic()
            && self.threads.running().acting_task().is_some()
    }

    /// Like `allows`, for a call that our own code makes too.
    pub fn allows_in_test(&self, topic: Topic) -> bool {
        !self.rules.faults.is_empty() && self.may_switch() && self.allows(topic)
    }

    pub fn has_had(&self, topic: Topic) -> bool {
        self.faults.borrow().has(topic)
    }

    /// Does work that only a run with faults does. Its own calls meet none.
    pub fn privately<T>(&self, work: impl FnOnce() -> T) -> T {
        let _guards = (self.mark_inside(true), self.use_second_heap());
        work()
    }

    /// The one of `faults` that is to happen now, if any. `action` words it for the report.
    pub fn choose_fault<T: Copy>(
        &self,
        topic: Topic,
        faults: &[T],
        action: impl FnOnce(T) -> String,
    ) -> Option<T> {
        if faults.is_empty() || !self.allows(topic) {
            return None;
        }
        let _inside = self.mark_inside(true);
        let (mut recorder, mut log) = (self.use_second_heap(), self.faults.borrow_mut());
        let current = recorder.current;
        let task = &mut recorder.roster.tasks[current];
        let question = Question {
            task: task.id,
            topic,
            ordinal: task.questions[topic as usize],
        };
        let caller = callers::caller(topic == Topic::FailAccept);
        if caller.is_scaffolding(topic, self.rules.under_test) {
            // A token's replay spares nothing, and must count alike.
            task.questions[topic as usize] = question.ordinal.wrapping_add(1);
            return None;
        }
        // A task that is late has not begun its poll, so no call tells it from another.
        let calls = if topic == Topic::LateTask {
            task.id.0
        } else {
            callers::hash_stack()
        };
        let site = scramble(calls ^ (faults.len() as u64) << 8 ^ topic as u64);
        let Some(answer) = recorder
            .ask_if(false, topic, 1 + faults.len())
            .checked_sub(1)
        else {
            log.add_point(question, faults.len() as u32, site, caller);
            return None;
        };
        recorder.take_panics(current);
        let fault = Fault {
            deviation: recorder.record.spans.len() - 1,
            topic,
            caller,
            action: action(faults[answer]),
            place: None,
            earlier_panics: recorder.record.panics.len(),
        };
        // Before a poll, a backtrace would lead to whoever runs the executor.
        let is_before_poll =
            topic == Topic::LateTask && self.threads.running().picked.get().is_some();
        let is_traced = self.simulation.is_final_replay() && !is_before_poll;
        log.add_fault(fault, is_traced.then(Backtrace::force_capture));
        drop((recorder, log));
        self.note_deviation();
        Some(faults[answer])
    }

    /// Like `choose_fault`, where there is only one.
    pub fn has_fault(&self, topic: Topic, action: impl FnOnce() -> String) -> bool {
        self.choose_fault(topic, &[()], |()| action()).is_some()
    }

    /// A step before the first reading would only be another date to start from.
    pub(super) fn step_clock_if_chosen(&self, now: Duration) {
        if self.allows_in_test(Topic::StepClock)
            && self.findings.record().read_date
            && self.wall_clock.may_step(now)
            && let Some(seconds) = self.choose_fault(Topic::StepClock, &CLOCK_STEPS, |seconds| {
                let way = if seconds < 0 { "back" } else { "forward" };
                format!("step the wall clock {way} by {}s", seconds.abs())
            })
        {
            self.privately(|| self.wall_clock.step(now, seconds));
        }
    }

    /// A delay that is just too long for one of the deadlines that are set. `what` is to be late.
    pub fn choose_delay(&self, topic: Topic, what: impl FnOnce() -> String) -> Option<Duration> {
        let delays = self.allows(topic).then(|| {
            self.privately(|| {
                let mut all = self.all_timers().times_left();
                all.retain(|left| !left.is_zero() && *left <= ProcessRules::HORIZON);
                all.sort_unstable();
                all.dedup_by(|later, earlier| *later - *earlier < MARGIN);
                let furthest = all.pop();
                let chosen = all.into_iter().take(NEAR_DEADLINES).chain(furthest);
                Vec::from_iter(chosen.map(|left| left + MARGIN))
            })
        })?;
        self.choose_fault(topic, &delays, |delay| {
            format!("have {} {delay:.0?} late, just after a timeout", what())
        })
    }

    /// The running thread is about to take a step of `strip`, which is itself or a task. The search
    /// may have Linux leave it waiting for a processor first. No other worker takes the task meanwhile.
    pub(super) fn be_late_if_chosen(&self, strip: Id) {
        let (late, own) = (&self.threads.late, self.threads.running().slot.id);
        if !late.borrow().contains(&own)
            && let Some(delay) = self.choose_delay(Topic::LateTask, || "it run".into())
        {
            self.privately(|| late.borrow_mut().extend([own, strip]));
            self.sleep_until(self.now() + delay);
            late.borrow_mut().retain(|it| ![own, strip].contains(it));
        }
    }
}
