//! What a process does for the executors in it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use runq_bridge::{Flavor, LockEvent, Search};
use runq_exec_core::Runq;
use runq_exec_core::seam::{
    Burst, Choice, Chooser, Directed, Director, JobRunner, Outcome, Payload, Progress, QueueId,
    RunqExt,
};
use runq_exec_core::time::ManualClock;
use runq_exec_search::model::{Ending, OUTSIDE, WakeSource};
use runq_exec_sim::run::Executors;

use super::Process;
use super::idle::FULL_POLL_STEPS;
use super::thread::{Activity, KnownExecutor, Picked, Polling, Reach, Thread, ThreadNumber};

/// In production's order, the other threads come first after this many polls of one executor.
const POLLS_IN_A_TURN: u32 = 61;

impl Search for Process {
    fn forces_multi_thread(&self) -> bool {
        self.findings.borrow_mut().forced_multi_thread |= self.rules.multi_thread;
        self.rules.multi_thread
    }

    fn note_runtime(&self, root: QueueId, flavor: Flavor) {
        self.findings.borrow_mut().met_current_thread |= flavor == Flavor::CurrentThread;
        self.executor(root).flavor.set(Some(flavor));
    }

    fn rouse(&self, root: QueueId) {
        self.executor(root).is_roused.set(true);
    }

    fn before_task_operation(&self) {
        self.before_call();
    }

    fn after_spawn(&self) {
        self.let_child_start();
    }

    fn note_spent_budget(&self) {
        self.has_spent_budget.set(true);
    }

    fn note_lock(&self, address: usize, event: LockEvent) {
        self.log_semaphore(address, event);
    }
}

impl Director for Process {
    fn clock(&self) -> ManualClock {
        self.simulation.world.clock.clone()
    }

    fn add_executor(&self, directed: Weak<dyn Directed>) {
        // This forgets those that have been dropped, one of which may have had the same root.
        self.known_executors();
        self.executors.borrow_mut().push(Rc::new(KnownExecutor {
            root: directed.upgrade().expect("it is new").root().id(),
            directed,
            flavor: Cell::new(None),
            main_queue: RefCell::default(),
            is_roused: Cell::new(false),
            turn: Cell::new(POLLS_IN_A_TURN),
        }));
    }

    fn burst(&self, run: &dyn Directed, queue: &Runq, burst: Burst<'_, '_>) -> Progress {
        let _inside = self.mark_inside(true);
        let (me, executor) = (self.me(), self.executor(run.root().id()));
        if queue != run.root() {
            executor.main_queue.replace(Some(queue.clone()));
        }
        let reach = match burst.target {
            Some(key) => Reach::Strip(queue.id(), key),
            None => Reach::Queue(queue.id()),
        };
        loop {
            if burst.target.is_none() {
                let _outside = self.mark_inside(false);
                queue.drop_killed();
            }
            if let Some(picked) = self.take_picked(&me, queue, reach) {
                return self.poll(&me, executor, picked, queue, burst);
            } else if !queue.has_work() || executor.is_roused.get() {
                return Progress::default();
            }
            self.serve(&me, &executor, reach);
        }
    }

    fn look(&self, run: &dyn Directed) {
        let _inside = self.mark_inside(true);
        let (simulation, executor) = (&self.simulation, self.executor(run.root().id()));
        let all = self.all_executors().seen_by(run.root().id());
        let is_native = executor.is_native();
        if !is_native {
            simulation.waking(WakeSource::Network, || simulation.world.flush());
        }
        simulation.fire_timers(&all);
        all.collect_outside_work();
        let main_queue = executor.main_queue.borrow().clone();
        let has_work = || run.root().has_work() || main_queue.as_ref().is_some_and(Runq::has_work);
        if is_native && !has_work() && !all.has_work() {
            simulation.note_stall();
            while !has_work() && simulation.serve_advance(&all) {}
        }
    }

    fn sleep(&self, run: &dyn Directed) {
        let _inside = self.mark_inside(true);
        let executor = self.executor(run.root().id());
        executor.turn.set(0);
        self.serve(&self.me(), &executor, Reach::Any);
    }

    fn closing(&self, root: &Runq) {
        let _inside = self.mark_inside(true);
        if self.rules.is_native && self.running.get() == ThreadNumber::TEST {
            self.simulation.check_leaks(root, None);
        }
    }

    fn job_runner(&self) -> Option<&dyn JobRunner> {
        None
    }

    fn lose_job_panic(&self, payload: &Payload) {
        if self.rules.is_native {
            self.simulation
                .recorder
                .borrow_mut()
                .end_with_panic(payload);
        }
    }
}

impl Chooser for Process {
    fn choose(&self, kind: Choice, options: usize) -> usize {
        use Choice::{Budget, BudgetAtStart, BudgetBetweenChildren, BudgetCheck};
        let is_native = |it: &Polling| it.executor.is_native();
        match kind {
            // tokio's budget is always the same, and tests count on that.
            Budget | BudgetCheck | BudgetAtStart | BudgetBetweenChildren
                if !self.me().polling.borrow().as_ref().is_some_and(is_native) =>
            {
                0
            }
            _ => self.simulation.choose(kind, options),
        }
    }
}

impl Process {
    fn executor(&self, root: QueueId) -> Rc<KnownExecutor> {
        let executors = self.executors.borrow();
        let found = executors.iter().rfind(|it| it.root == root);
        found.expect("each executor is added as it is made").clone()
    }

    /// Waits until a task is picked for this thread, or there is something else for it to do.
    fn serve(&self, me: &Thread, executor: &Rc<KnownExecutor>, reach: Reach) {
        self.close_step(Ending::Blocked);
        self.forget_opening_step();
        me.activity
            .replace(Activity::Serving(executor.clone(), reach));
        if executor.turn.get() > 0 {
            me.slot.put(true);
        } else {
            executor.turn.set(POLLS_IN_A_TURN);
            let live = self.live.borrow();
            let workers = live.values().filter(|it| it.serves(executor).is_some());
            workers.for_each(|worker| worker.slot.put(false));
        }
        self.delay_ready_threads();
        self.switch(me, false);
        if me.picked.get().is_none() {
            self.simulation.recorder.borrow_mut().current = me.acting_task().unwrap_or(OUTSIDE);
        }
    }

    /// The task that was picked for this thread, unless a hook has since put it out of reach.
    fn take_picked(&self, me: &Thread, queue: &Runq, reach: Reach) -> Option<Picked> {
        let picked = me.picked.take().filter(|it| it.queue == queue.id())?;
        let mut is_ready = reach == Reach::Strip(picked.queue, picked.key);
        if reach == Reach::Queue(picked.queue) {
            queue.visit_runnable(|strip| {
                is_ready = strip.key == picked.key;
                !is_ready
            });
        }
        (is_ready && self.open_step.get() == Some(picked.task)).then_some(picked)
    }

    fn poll(
        &self,
        me: &Thread,
        executor: Rc<KnownExecutor>,
        Picked { key, task, .. }: Picked,
        queue: &Runq,
        mut burst: Burst<'_, '_>,
    ) -> Progress {
        let simulation = &self.simulation;
        let polls = simulation.recorder.borrow().roster.tasks[task].polls;
        let poll = simulation.before_poll(key, polls);
        me.readings.set(0);
        let outer = me.polling.replace(Some(Polling {
            task,
            executor: executor.clone(),
        }));
        let outside = self.mark_inside(false);
        let mut progress = poll.run(queue, &mut burst);
        drop(outside);
        progress.polls = 1;
        me.polling.replace(outer);

        self.ensure_step(task);
        self.open_step.set(None);
        self.note_progress();
        let mut recorder = simulation.recorder.borrow_mut();
        recorder.end_step(task, &progress);
        if progress.panic.is_some() && me.number == ThreadNumber::TEST {
            (self.escaped_panic).set(recorder.record.panics.len().checked_sub(1));
        }
        let steps = recorder.record.steps.len();
        drop(recorder);
        let has_yielded = matches!(progress.outcome, Outcome::Yielded | Outcome::Spent);
        let left = executor.turn.get().saturating_sub(1);
        executor.turn.set(if has_yielded { 0 } else { left });
        // A worker would have fired the timers that the poll has made due, as `advance` does.
        if has_yielded && executor.is_multi_thread() {
            simulation.fire_timers(&self.all_executors());
        }
        if !progress.main_ended && !progress.panic.is_some() {
            let all = self.all_executors().for_delays();
            let outside = self.mark_inside(false);
            simulation.world.after_step(poll.host, steps);
            drop(outside);
            let is_native = executor.is_native();
            let all = if is_native {
                all.seen_by(executor.root)
            } else {
                all
            };
            simulation.after_poll(&all, &poll, progress.outcome);
            self.charge(match self.has_spent_budget.take() {
                _ if is_native => 0,
                true => FULL_POLL_STEPS,
                false => 1,
            });
        }
        let mut recorder = simulation.recorder.borrow_mut();
        recorder.account_for(OUTSIDE);
        recorder.current = me.acting_task().unwrap_or(OUTSIDE);
        progress
    }
}
