//! The ways in which a run ends, each of which ends the process.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use runq_exec_core::Runq;
use runq_exec_core::seam::{InstantExt, RunqExt};
use runq_exec_core::time::Instant;
use runq_exec_search::model::{Cause, Death, Ending, Exit, LiveTask, Rules, SeedUse, Topic, Wait};
use runq_exec_sim::run::{Harness, Test};

use super::Process;
use super::parts::threads::{Activity, ThreadNumber};
use super::readiness::wait_for;
use crate::{debugger, shared_file};

/// How often a run wastes memory, if it is asked to.
const MOST_WASTE: u64 = 20_000;

impl Harness for Process {
    fn note_deviation(&self) {
        debugger::runq_deviation();
        self.count_event();
    }

    fn run_native(&self, rules: Option<&Rules>, test: &mut Test<'_>) {
        match rules {
            None => self.end_without_verdict(Exit::OwnSearch),
            Some(rules) if !self.rules.is_native => self.end_without_verdict(Exit::Native(*rules)),
            Some(_) => test().unwrap_or_else(|cause| self.end(Some(cause))),
        }
    }

    fn fails_lookup(&self, name: &str) -> bool {
        self.has_fault(Topic::FailLookup, || {
            format!("fail its lookup of {name:?} with `EAI_AGAIN`")
        })
    }

    fn refuse(&self, why: &str) -> ! {
        self.end_without_verdict(Exit::Unsimulated(why.to_owned()))
    }
}

impl Process {
    /// The running thread has called `exit`. For libtest's thread, that is the test's verdict.
    pub fn exit(&self, status: i32) -> ! {
        self.is_inside.set(true);
        if self.threads.running_number() != ThreadNumber::LIBTEST {
            let task = self.threads.running().task_or_outside();
            self.end(Some(Cause::Death(task, Death::Exit(status))));
        }
        if status == 0 {
            self.offer_last_stop();
        }
        self.end((status != 0).then(|| self.why_failed(ThreadNumber::TEST)))
    }

    /// Where tests run together, libtest joins each and then prints its verdict, which is the only
    /// sign of whether a panic was expected.
    pub fn hear_output(&self, text: &[u8]) {
        if self.rules.is_together
            && self.threads.running_number() == ThreadNumber::LIBTEST
            && text.ends_with(b"FAILED")
        {
            self.end(Some(self.why_failed(self.findings.judged_test.get())));
        }
    }

    fn why_failed(&self, test: ThreadNumber) -> Cause {
        let task = self.threads.get(test).task;
        (self.findings).why_failed(&self.simulation.recorder.borrow().record, task)
    }

    /// The number of the test that a failure is put down to, among those that run together.
    fn blame(&self, cause: &Cause) -> usize {
        match cause {
            Cause::Panic(..) | Cause::Rejected => {
                self.threads.get(self.findings.judged_test.get()).test
            }
            Cause::Death(..) | Cause::DataRace(_) => self.threads.running().test,
            _ => self
                .threads
                .live_tests()
                .iter()
                .map(|it| it.test)
                .min()
                .unwrap_or(0),
        }
    }

    fn end_without_verdict(&self, exit: Exit) -> ! {
        self.findings.record().exit = Some(exit);
        self.end(None)
    }

    /// A run that crashes leaves no record. So the command makes it again, and has it stop here at
    /// its last event. The command then puts in the true cause.
    pub(super) fn count_event(&self) {
        let is_last = self.steps.count_event();
        self.waste_memory_if_asked();
        if is_last {
            self.is_inside.set(true);
            let task = self.simulation.recorder.borrow().current;
            self.send_record(Some(Cause::Death(task, Death::Exit(0))));
        }
    }

    /// Allocates more than a preemption or a step would, wherever one could come. If a test fails
    /// from this alone, it is counting allocations, and the search has found no race.
    pub(super) fn waste_memory_if_asked(&self) {
        static WASTED: AtomicU64 = AtomicU64::new(0);
        if self.rules.wastes_memory && WASTED.fetch_add(1, Relaxed) < MOST_WASTE {
            let _heap = self.use_second_heap();
            std::hint::black_box([(); 32].map(|()| Vec::<u8>::with_capacity(4096)));
        }
    }

    pub(super) fn end(&self, cause: Option<Cause>) -> ! {
        self.is_inside.set(true);
        if matches!(cause, Some(Cause::Livelock(_)))
            && self.has_had(Topic::Silence)
            && self.simulation.world.network.next_deadline().is_some()
        {
            self.refuse("it ticks for too long to see a silent connection time out");
        }
        if cause
            .as_ref()
            .is_some_and(|it| !matches!(it, Cause::Panic(..)))
        {
            debugger::runq_failure();
        }
        self.steps.close(Ending::Ended);
        self.descriptors.ip.hear_network();
        let (ip, unix) = (&self.descriptors.ip, &self.descriptors.unix);
        self.findings.record().unreached = ip.first_unreached().or(unix.unreached.take());
        self.send_record(cause)
    }

    fn send_record(&self, cause: Option<Cause>) -> ! {
        let mut findings = std::mem::take(&mut *self.findings.record());
        let recorder = self.simulation.recorder.borrow();
        if let Some(Cause::Panic(task, caught)) = recorder.lost_panic() {
            let label = &recorder.roster.tasks[task].label;
            let line = caught.message.lines().next().unwrap_or_default();
            let at = (caught.site.as_ref()).map_or_else(String::new, |it| format!(" at {it}"));
            findings.lost_panic = Some(format!(
                "{label} panicked{at}, and nobody awaited it: {line}"
            ));
        }
        drop(recorder);
        findings.failed_test =
            (cause.as_ref().filter(|_| self.rules.is_together)).map_or(0, |it| self.blame(it));
        findings.extra_steps = self.steps.extra();
        findings.hurried_clock = self.clock.has_hurried();
        findings.threads = self.threads.count() - 1;
        self.contention.take().write_to(&mut findings);
        self.boot.write_to(&mut findings);
        self.faults.take().write_to(&mut findings);
        let mut record = self.simulation.finish(Ok(cause));
        // The record has a seed already if the test has drawn from `sim::random`.
        if record.random_seed.replace(self.threads.seed).is_some() {
            findings.seed_use = SeedUse::Any;
        }
        self.explain_lock_waits(&mut record);
        record.process = Some(Box::new(findings));
        shared_file::exit_with(&record)
    }

    /// Every task and thread that has not ended.
    pub(super) fn live_tasks(&self) -> Vec<LiveTask> {
        let mut queues = Vec::new();
        for executor in self.executors.live() {
            queues.extend(executor.main_queue.borrow().clone());
            queues.push(Runq::from_id(executor.root));
        }
        let mut live = (self.simulation.recorder.borrow_mut()).live_tasks(queues.iter());
        for wait in live.iter_mut().flat_map(|it| &mut it.waits) {
            if let Wait::Descriptor(number) = *wait
                && let Ok(file) = self.descriptors.get(number)
            {
                *wait = wait_for(file.kind());
            }
        }
        let is_endless = |deadline: &Duration| {
            let left = deadline.saturating_sub(self.now());
            self.simulation.world.clock.now() + left >= Instant::never()
        };
        for thread in self.threads.live().values() {
            let waits = match &*thread.activity.borrow() {
                // It is in a `block_on`, whose own future is listed.
                Activity::InExecutor(..) | Activity::Ended => continue,
                Activity::Waiting(Wait::Timer, Some(deadline)) if is_endless(deadline) => {
                    vec![Wait::EndlessTimer]
                }
                Activity::Waiting(wait, _) => vec![wait.clone()],
                Activity::Ready | Activity::Preempted(_) => Vec::new(),
            };
            live.extend(thread.acting_task().map(|task| LiveTask {
                task,
                is_ready: waits.is_empty(),
                is_paused: false,
                waits,
            }));
        }
        live.sort_by_key(|it| it.task);
        live
    }
}
