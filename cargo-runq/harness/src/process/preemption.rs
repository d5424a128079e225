//! Preemption, which may come before or after any atomic operation of the test's, or any call on a
//! file, a descriptor or the environment.

use runq_exec_search::model::{AtomicSite, Ending, Moment, TaskIndex};
use runq_exec_sim::run::is_printing_panic;

use super::parts::contention::{Point, TASKS};
use super::parts::threads::Activity;
use super::parts::touches::{Effect, Touch};
use super::{Order, Process};
use crate::callers::{self, Frame, Operation};
use crate::debugger;

/// Keeps the names of calls apart from those of atomic operations, which earlier tokens count.
const CALL_MARK: u32 = 0x6361_6c6c;

impl Process {
    /// The running thread is about to make an atomic operation. `locate` gives `None` for our own.
    #[inline]
    pub fn before_atomic(
        &self,
        address: usize,
        writes: bool,
        locate: impl FnOnce() -> Option<Operation>,
    ) {
        if self.threads.is_concurrent()
            && self.rules.preempts
            && self.may_switch()
            && !self.threads.running().spins.borrow_mut().skip(address)
            && let Some(operation) = locate()
        {
            self.before_operation(operation, address, writes);
        }
        if self.locks.is_some() && address != TASKS {
            self.log_atomic(address, writes);
        }
    }

    /// The running thread has made the operation that it last announced. A compare-and-swap that
    /// failed has not written.
    #[inline]
    #[cfg_attr(not(runq_preempt), expect(dead_code))]
    pub fn after_atomic(&self, has_written: bool) {
        // The log is borrowed already if this is an allocator's operation, made as the log grows.
        if let Some(Ok(mut log)) = self.locks.as_ref().map(|it| it.try_borrow_mut()) {
            log.note_outcome(has_written);
        }
        // The point is not for an operation of the allocator's, made as the model of memory grows.
        if !self.is_inside.get()
            && !self.is_using_second_heap()
            && let Some(point) = self.next_point.take()
        {
            let _inside = self.mark_inside(true);
            self.preempt_if_wanted(point);
        }
    }

    /// Makes a `call`, before and after which the thread may be preempted. `frame` is where the call
    /// was trapped, if it was.
    pub fn around_call<T>(
        &self,
        frame: Option<&Frame>,
        touches: impl FnOnce() -> Vec<Touch>,
        call: impl FnOnce() -> T,
    ) -> T {
        let call = || self.ordered(call);
        // Only a replay prints its panics, and it must count the same calls as its search did.
        let may_preempt = self.threads.is_concurrent()
            && self.rules.preempts
            && self.may_switch()
            && !is_printing_panic();
        let Some(task) = may_preempt
            .then(|| self.threads.running().acting_task())
            .flatten()
        else {
            return call();
        };
        let inside = self.mark_inside(true);
        let (mut after, mut located) = (Vec::new(), None);
        for (touched, effect) in touches() {
            let operation = *located.get_or_insert_with(|| locate(frame));
            let operation = Operation {
                is_count: effect == Effect::Amends,
                ..operation
            };
            let points = self.note_operation(operation, touched.0, effect != Effect::Reads, task);
            self.preempt_if_wanted(points[0]);
            after.push(points[1]);
        }
        drop(inside);
        let result = call();
        let _inside = self.mark_inside(true);
        after.into_iter().for_each(|it| self.preempt_if_wanted(it));
        result
    }

    pub fn before_futex_wait(&self) {
        self.note_order(Order::Waits);
    }

    /// Makes a system call, which may order this thread before or after any other that makes one.
    pub fn ordered<T>(&self, call: impl FnOnce() -> T) -> T {
        let is_tests = self.is_in_test();
        let note = || is_tests.then(|| self.note_order(Order::MeetsSystem));
        note();
        let result = call();
        note();
        result
    }

    /// Like `around_call`, for a call that std makes with its lock on the environment held. A rival
    /// that a preemption lets in may have to wait for that, so it gets its turn when it is woken.
    pub fn around_locked_call<T>(
        &self,
        touch: impl FnOnce() -> Touch,
        call: impl FnOnce() -> T,
    ) -> T {
        let before = self.steps.progress();
        let result = self.around_call(None, || vec![touch()], call);
        if self.may_switch() {
            let was_preempted = self.steps.progress() != before;
            self.threads.running().gives_way_at_wake.set(was_preempted);
        }
        result
    }

    /// The running thread has started a task or a thread, which in production may get ahead of it.
    pub(super) fn let_child_start(&self) {
        if self.rules.preempts
            && self.may_switch()
            && let Some(task) = self.threads.running().acting_task()
            && let Some(mut operation) = callers::locate_call()
        {
            let _inside = self.mark_inside(true);
            operation.site.moment = Moment::Spawned;
            let [point, _] = self.note_operation(operation, TASKS, true, task);
            self.preempt_if_wanted(point);
        }
    }

    fn before_operation(&self, operation: Operation, address: usize, writes: bool) {
        let (_inside, thread) = (self.mark_inside(true), self.threads.running());
        self.waste_memory_if_asked();
        let spin = thread.spins.borrow_mut().count(address);
        if let Some(steps) = spin {
            self.stop_spinner(steps);
        }
        if let Some(task) = thread.acting_task() {
            let [before, after] = self.note_operation(operation, address, writes, task);
            self.preempt_if_wanted(before);
            self.next_point.set(Some(after));
        }
    }

    /// Counts an operation of `task`, and gives the points before and after it.
    fn note_operation(
        &self,
        operation: Operation,
        address: usize,
        writes: bool,
        task: TaskIndex,
    ) -> [Point; 2] {
        let (recorder, mut contention) = (self.use_second_heap(), self.contention.borrow_mut());
        let own = &recorder.roster.tasks[task];
        let (poll, thread) = (own.poll(own.polls), self.threads.running().logical_thread());
        contention.note(operation, address, writes, task, poll, thread)
    }

    fn preempt_if_wanted(&self, point: Point) {
        let mut recorder = self.use_second_heap();
        let poll = recorder.roster.tasks[point.task].poll(point.rest);
        if !recorder.wants_preemption(poll, point.site, point.earlier) {
            return;
        }
        // A replay lists these only where the run did preempt, so this is on the second heap too.
        let others = self.candidates();
        drop(recorder);
        let spinner = others.spinner.and_then(|it| it.thread.acting_task());
        if !others.steps.is_empty() || spinner.is_some() {
            debugger::runq_deviation();
            let thread = self.threads.running();
            self.end_step(&thread, Ending::Preempted);
            thread.activity.replace(Activity::Preempted(point.rest));
            thread.slot.put(true);
            self.switch(&thread, true);
        }
    }
}

/// The calls of C code and of `tokio::fs` have no caller that is the test's, and share one site.
fn locate(frame: Option<&Frame>) -> Operation {
    let site = AtomicSite {
        line: 0,
        caller: 0,
        moment: Moment::Before,
    };
    let found = callers::locate_call_in(frame);
    Operation {
        site: found.map_or(site, |it| it.site),
        name: found.map_or(0, |it| it.name) ^ CALL_MARK,
        is_count: false,
    }
}
