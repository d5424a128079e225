//! What the final replay of a process traces, beyond that of any run.

use runq_exec_search::model::{Clocks, TaskIndex};

use super::Process;
use super::thread::Thread;

impl Process {
    /// Has the record give times as the test sees them.
    pub(super) fn trace_clocks(&self) {
        if self.simulation.is_final_replay() {
            let read = || Some(Self::current()?.clocks());
            self.simulation.recorder.borrow_mut().read_clocks = Some(read);
        }
    }

    fn clocks(&self) -> Clocks {
        let (world, executors) = (&self.simulation.world, self.executors.borrow());
        let timers = executors.iter().filter_map(|it| it.timers());
        let mut paused = timers.filter(|it| !it.is_running() && !it.runs_on(&world.clock));
        let only = paused.next().filter(|_| paused.next().is_none());
        let start = world.clock.now() - world.elapsed();
        Clocks {
            std: self.now() - self.clock.start,
            paused: only.map(|timers| timers.now() - start),
        }
    }

    /// `thread` is to take a step of `task`. The future of a `block_on` has no place of its own, so
    /// its first step notes where that was called.
    pub(super) fn trace_block_on(&self, thread: &Thread, task: TaskIndex) {
        if let Some(trace) = &self.simulation.trace {
            // While this is borrowed, nothing is allocated on the program's heap.
            let recorder = self.simulation.recorder.borrow();
            let own = &recorder.roster.tasks[task];
            if own.label.is_main && own.polls == 1 && thread.number == self.running.get() {
                trace.note_start(task);
            }
        }
    }
}
