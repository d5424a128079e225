//! Starting and ending threads, and handing the process from one to the next.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use runq_exec_core::seam::runtime::ThreadSlot;
use runq_exec_core::seam::{ThreadRole, starting_thread};
use runq_exec_search::model::{Ending, Label, TaskIndex, Wait};
use runq_exec_search::rng::Rng;

use super::thread::{Activity, Baton, Thread, ThreadNumber};
use super::{Process, job_names};

impl Process {
    /// Adds a thread that has just been made, and waits for `baton`.
    pub fn add_thread(&self, baton: &'static dyn Baton) -> ThreadNumber {
        let _inside = self.mark_inside(true);
        let number = ThreadNumber(self.threads.borrow().len());
        let slot = ThreadSlot::new(&self.queue);
        let role = starting_thread();
        let (name, place) = match (number, role) {
            (ThreadNumber::HARNESS, _) | (_, Some(ThreadRole::Worker)) => (None, None),
            (ThreadNumber::TEST, _) => (Some("test"), None),
            (_, Some(ThreadRole::Job { place, .. })) => (Some("job"), place),
            (_, None) => (Some("thread"), None),
        };
        let label = name.map(|name| Label {
            name: Some(name.into()),
            spawned_at: place.map(Into::into),
            is_thread: true,
            ..Label::default()
        });
        let thread = Rc::new(Thread {
            number,
            baton,
            slot,
            is_of_pool: role.is_some(),
            task: label.map(|label| self.admit(slot, label, role)),
            activity: RefCell::new(Activity::Ready),
            polling: RefCell::default(),
            picked: Cell::new(None),
            spun_at: Cell::new(None),
            spins: RefCell::default(),
            readings: Cell::new(0),
            file_calls: Cell::new(0),
            joiner: Cell::new(None),
            rng: Rng::seeded(self.clock.seed ^ (number.0 as u64) << 32),
        });
        self.is_concurrent.set(number.0 > ThreadNumber::TEST.0);
        self.live.borrow_mut().insert(slot.key, thread.clone());
        self.threads.borrow_mut().push(thread);
        slot.put(false);
        number
    }

    fn admit(&self, slot: ThreadSlot, label: Label, role: Option<ThreadRole>) -> TaskIndex {
        let mut recorder = self.simulation.recorder.borrow_mut();
        let parent = recorder.current;
        recorder.account_for(parent);
        let task = recorder.identify(slot.key, slot.id);
        recorder.roster.tasks[task].label = label;
        // No line of the user's starts the test's own thread.
        if let Some(trace) = &self.simulation.trace
            && self.running.get() != ThreadNumber::HARNESS
        {
            trace.note_start(task);
            if let Some(ThreadRole::Job { code, .. }) = role {
                recorder.roster.tasks[task].label.call = job_names::call_of(code);
            }
        }
        task
    }

    /// Follows [`add_thread`](Self::add_thread), once the new thread can be joined.
    pub fn thread_has_started(&self, thread: ThreadNumber) {
        let thread = self.threads.borrow()[thread.0].clone();
        // So that the record of a process that dies in this step has the thread.
        if self.is_concurrent.get() && thread.task.is_some() {
            self.count_event();
        }
        // A pool's thread is started under the pool's lock.
        if !thread.is_of_pool {
            self.let_child_start();
        }
    }

    /// The first thing that a new thread does, once it has its baton.
    pub fn enter_thread(self: &Rc<Self>) {
        self.install();
        self.swap_forest();
        self.is_inside.set(false);
    }

    /// The last thing that a thread does. It must give the baton that it gets back.
    pub fn end_thread(&self) -> &'static dyn Baton {
        self.is_inside.set(true);
        let me = self.me();
        self.end_own_step(&me, Ending::Ended);
        me.activity.replace(Activity::Ended);
        me.joiner
            .take()
            .into_iter()
            .for_each(std::task::Waker::wake);
        let next = self.pick(false);
        self.live.borrow_mut().remove(&me.slot.key);
        me.slot.free();
        self.leave_for(&next)
    }

    /// Blocks until a thread has ended.
    pub fn join(&self, thread: ThreadNumber) {
        let thread = self.threads.borrow()[thread.0].clone();
        self.wait(Wait::Task(thread.task), None, |waker| {
            thread.joiner.set(Some(waker.clone()));
            thread.has_ended()
        });
    }

    /// Returns when the calling thread is picked.
    pub(super) fn switch(&self, me: &Thread, is_preemption: bool) {
        let next = self.pick(is_preemption);
        if next.number != me.number {
            let (own, others) = (me.baton, self.leave_for(&next));
            drop(next);
            others.give();
            own.wait();
            self.swap_forest();
        }
    }

    fn leave_for(&self, next: &Thread) -> &'static dyn Baton {
        self.running.set(next.number);
        self.swap_forest();
        next.baton
    }

    /// Takes the one forest as the thread gets its baton, or gives it back.
    #[allow(unsafe_code)]
    fn swap_forest(&self) {
        // SAFETY: only the thread that holds its baton has the forest (rule 1), and a thread is
        // offered only the strips of an executor that it is running itself.
        unsafe { self.forest.swap_with_thread() }
    }
}
