//! Picking each step, and recording it.

use std::rc::Rc;

use runq_exec_search::model::{Ending, OUTSIDE, TaskIndex};

use super::Process;
use super::offers::Offer;
use super::thread::{Activity, Picked, Thread};

impl Process {
    /// The thread to run next, with its step begun. Ends the run if there can be none.
    pub(super) fn pick(&self, is_preemption: bool) -> Rc<Thread> {
        loop {
            self.close_step(Ending::Blocked);
            self.check_limits();
            let offers = self.offers();
            if let Some(thread) = offers.urgent.clone().filter(|_| !is_preemption) {
                return self.resume(thread, OUTSIDE);
            } else if !offers.steps.is_empty() {
                return self.choose(offers.steps, is_preemption);
            }
            match offers.spinner {
                None => self.wait_out_stall(),
                Some(_) if self.relieve_spin() => {}
                Some(offer) if offer.thread.acting_task().is_none() => {
                    self.count_event();
                    return self.resume(offer.thread, OUTSIDE);
                }
                Some(offer) => return self.choose(vec![offer], false),
            }
        }
    }

    fn choose(&self, mut offers: Vec<Offer>, is_preemption: bool) -> Rc<Thread> {
        let mut recorder = self.simulation.recorder.borrow_mut();
        let identify = |offer: &Offer| match (offer.queue, &*offer.thread.activity.borrow()) {
            (Some(_), _) => (offer.key, recorder.identify(offer.key, offer.id), 0),
            (None, activity) => {
                let task = offer.thread.acting_task().unwrap_or(OUTSIDE);
                match activity {
                    Activity::Preempted(rest) => (offer.key, task, *rest),
                    _ => (offer.key, task, 0),
                }
            }
        };
        let known = Vec::from_iter(offers.iter().map(identify));
        let place = recorder.choose_among(known.iter().copied(), is_preemption);
        let ((key, task, rest), offer) = (known[place], offers.swap_remove(place));
        match rest {
            0 => recorder.begin_step(task),
            _ => recorder.resume(task, rest),
        };
        drop(recorder);
        self.open_step.set(Some(task));
        // The step may be a thread's, which has no poll.
        self.simulation.forget_lateness(offer.id);
        let thread = match offer.queue {
            Some(queue) => self.worker_for(task, queue, offer.thread),
            None => offer.thread,
        };
        self.trace_block_on(&thread, task);
        self.count_event();
        let thread = self.resume(thread, task);
        (thread.picked).set(offer.queue.map(|queue| Picked { queue, key, task }));
        thread
    }

    fn resume(&self, thread: Rc<Thread>, task: TaskIndex) -> Rc<Thread> {
        self.simulation.recorder.borrow_mut().current = task;
        thread.activity.replace(Activity::Ready);
        thread.slot.take();
        thread.picked.set(None);
        let has_spun = thread.spun_at.take().is_some();
        thread
            .spins
            .borrow_mut()
            .begin_step(has_spun, self.rules.is_paced);
        thread
    }

    /// A step has ended that was no spin.
    pub(super) fn note_progress(&self) {
        self.progress.set(self.progress.get() + 1);
    }

    /// Begins a step of `task`, unless one is open. Code that runs between polls has none at first.
    pub(super) fn ensure_step(&self, task: TaskIndex) {
        if self.open_step.get() != Some(task) {
            self.close_step(Ending::Blocked);
            self.simulation.recorder.borrow_mut().begin_step(task);
            self.open_step.set(Some(task));
            self.count_event();
        }
    }

    /// Ends the step of whatever the running thread is doing, at the point where it is.
    pub(super) fn end_own_step(&self, me: &Thread, ending: Ending) {
        if ending != Ending::Spun {
            self.note_progress();
        }
        let Some(task) = me.acting_task() else {
            self.extra_steps.set(self.extra_steps.get() + 1);
            return self.close_step(Ending::Blocked);
        };
        self.ensure_step(task);
        if let Some(trace) = self
            .simulation
            .trace
            .as_ref()
            .filter(|_| ending != Ending::Ended)
        {
            trace.note_only_place(self.simulation.recorder.borrow().record.steps.len() - 1);
        }
        self.close_step(ending);
    }

    /// Ends the open step, if there is one, and gives its task what has happened since the last.
    pub(super) fn close_step(&self, ending: Ending) {
        let mut recorder = self.simulation.recorder.borrow_mut();
        let acting = std::mem::replace(&mut recorder.current, OUTSIDE);
        recorder.account_for(acting);
        if let Some(task) = self.open_step.take() {
            recorder.mark_ending(task, ending);
        }
    }

    /// A test that only starts a runtime has no step worth showing before its future's first.
    pub(super) fn forget_opening_step(&self) {
        let record = &mut self.simulation.recorder.borrow_mut().record;
        if self.events.get() == 1 && record.steps.len() == 1 {
            record.steps.clear();
            record.events.clear();
        }
    }

    fn check_limits(&self) {
        let simulation = &self.simulation;
        if simulation.recorder.borrow().is_over {
            self.end(None);
        } else if simulation.is_at_limit(self.extra_steps.get()) {
            self.end(simulation.cause_at_limit(&self.all_executors(), || self.live_tasks()));
        }
    }
}
