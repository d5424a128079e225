//! Preemption, which may come before or after any atomic operation.

use runq_exec_search::model::{Ending, Moment, TaskIndex};

use super::Process;
use super::contention::{Operation, Point};
use super::gaps::{Access, TASKS};
use super::thread::{Activity, Thread};

impl Process {
    /// The running thread is about to make an atomic operation. `locate` gives `None` for our own.
    #[inline]
    pub fn before_atomic(
        &self,
        address: usize,
        writes: bool,
        locate: impl FnOnce() -> Option<Operation>,
    ) {
        if self.is_concurrent.get()
            && self.rules.preempts
            && self.may_switch()
            && !self.me().spins.borrow_mut().skip(address)
            && let Some(operation) = locate()
        {
            self.consider(operation, address, writes);
        }
        if self.locks.is_some() && address != TASKS {
            self.log_atomic(address, writes);
        }
    }

    /// A call of ours stands for an atomic operation of tokio's, on a task that may yet have to run.
    pub(super) fn before_call(&self) {
        self.before_atomic(TASKS, true, || self.supervisor.locate_call());
        self.next_point.take();
    }

    /// The running thread has started a task or a thread, which in production may get ahead of it.
    pub(super) fn let_child_start(&self) {
        if self.rules.preempts
            && self.may_switch()
            && let Some(task) = self.me().acting_task()
            && let Some(operation) = self.supervisor.locate_call()
        {
            let _inside = self.mark_inside(true);
            let [point, _] = self.note(operation, Moment::Spawned, TASKS, true, task);
            self.preempt_if_wanted(point);
        }
    }

    /// The running thread has made the operation that it last announced. A compare-and-swap that
    /// failed has not written.
    #[inline]
    #[cfg_attr(not(runq_preempt), expect(dead_code))]
    pub fn after_atomic(&self, has_written: bool) {
        if self.locks.is_some() {
            self.log_outcome(has_written);
        }
        if !self.is_inside.get()
            && let Some(point) = self.next_point.take()
        {
            let _inside = self.mark_inside(true);
            self.preempt_if_wanted(point);
        }
    }

    fn consider(&self, operation: Operation, address: usize, writes: bool) {
        let _inside = self.mark_inside(true);
        self.waste_memory_if_asked();
        let me = self.me();
        let spin = me.spins.borrow_mut().count(address);
        if let Some(steps) = spin {
            self.give_way(steps);
        }
        let Some(task) = me.acting_task() else {
            return;
        };
        let [before, after] = self.note(operation, Moment::Before, address, writes, task);
        self.preempt_if_wanted(before);
        self.next_point.set(Some(after));
    }

    /// Counts an operation of `task`, and gives the points before and after it.
    fn note(
        &self,
        operation: Operation,
        moment: Moment,
        address: usize,
        writes: bool,
        task: TaskIndex,
    ) -> [Point; 2] {
        // While this is borrowed, nothing is allocated on the program's heap.
        let recorder = self.simulation.recorder.borrow();
        let (mut contention, own) = (self.contention.borrow_mut(), &recorder.roster.tasks[task]);
        let [mut before, after] = contention.count(operation, task);
        before.site.moment = moment;
        let access = Access {
            address,
            writes,
            is_count: operation.is_count,
            party: self.me().party(),
            poll: own.poll(own.polls),
            site: before.site,
            rests: [before.rest, after.rest],
        };
        contention.touch(access, before.earlier);
        [before, after]
    }

    fn preempt_if_wanted(&self, point: Point) {
        let mut recorder = self.simulation.recorder.borrow_mut();
        let poll = recorder.roster.tasks[point.task].poll(point.rest);
        let is_wanted = recorder.wants_preemption(poll, point.site, point.earlier);
        drop(recorder);
        if is_wanted {
            self.preempt(&self.me(), point.rest);
        }
    }

    /// Does nothing unless another strip can run.
    fn preempt(&self, me: &Thread, rest: u32) {
        // A replay does not get here in vain, and must find the program's heap as this run does.
        let recorder = self.simulation.recorder.borrow();
        let offers = self.offers();
        drop(recorder);
        if offers.steps.is_empty()
            && offers
                .spinner
                .as_ref()
                .is_none_or(|it| it.thread.acting_task().is_none())
        {
            return;
        }
        self.end_own_step(me, Ending::Preempted);
        me.activity.replace(Activity::Preempted(rest));
        me.slot.put(true);
        self.switch(me, true);
    }
}
