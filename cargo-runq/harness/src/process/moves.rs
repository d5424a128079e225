//! Which worker of a multi-thread runtime polls a task.
//!
//! A task starts on the worker that is first in line, and resumes on the one that last polled it,
//! unless that one is busy or the strategy moves the task.
//! Workers are alike but for their thread-locals, so a move changes no order of steps.

use std::rc::Rc;

use runq_exec_core::seam::QueueId;
use runq_exec_search::model::{Event, TaskIndex, Topic};

use super::Process;
use super::thread::{Activity, Reach, Thread};

impl Process {
    /// The thread for the poll of `task` that has just begun, which `offered` could make.
    pub(super) fn worker_for(
        &self,
        task: TaskIndex,
        queue: QueueId,
        offered: Rc<Thread>,
    ) -> Rc<Thread> {
        let executor = match &*offered.activity.borrow() {
            Activity::Serving(executor, _) => Some(executor.clone()),
            _ => None,
        };
        let Some(executor) = executor.filter(|it| it.is_multi_thread() && self.rules.keeps_workers)
        else {
            return offered;
        };
        // While this is borrowed, nothing is allocated on the program's heap.
        let mut recorder = self.simulation.recorder.borrow_mut();
        let last = (recorder.roster.tracked[task].worker).unwrap_or(offered.number.0);
        // Only its own thread serves the executor of a `block_on`, so that future never moves.
        let is_idle = |thread: &&Rc<Thread>| match thread.serves(&executor) {
            Some(Reach::Any) => true,
            reach => reach == Some(Reach::Queue(queue)),
        };
        let live = self.live.borrow();
        let idle = live.values().filter(is_idle);
        let own = idle.clone().find(|it| it.number.0 == last);
        let mut others = idle.filter(|it| it.number.0 != last);
        // With its own worker busy, it moves in any case.
        let options = own.map_or(1, |_| 1 + others.clone().count());
        let answer = recorder.ask_if(false, Topic::Move, options);
        let worker = match answer {
            0 => own,
            _ => others.nth(answer - 1),
        };
        let worker = worker.cloned().unwrap_or(offered);
        recorder.roster.tracked[task].worker = Some(worker.number.0);
        if worker.number.0 != last && self.simulation.is_final_replay() {
            recorder.log(Event::Moved);
        }
        worker
    }
}
