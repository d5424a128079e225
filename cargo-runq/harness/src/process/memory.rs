//! Passes the test's accesses to the model of memory, and that one's questions to the search.

use std::ops::Range;

use runq_exec_search::model::{
    Access, AccessKind, Caller, Cause, DataRace, Ending, FaultPoint, Ordering, Reordering, Topic,
};
use runq_exec_search::rng::scramble;
use runq_exec_sim::run::{Harness, Recorder};

use super::Process;
use super::parts::order::Order;
use crate::callers::{Frame, find_accessor, is_in_program, start_of_tests_frames};
use crate::memory::{Atomic, Memory, Unseen, ignored};
use crate::protocol::{Kind, Role};

/// The most points that are listed for one load and one store. Only random runs reach the others.
const POINTS_AT_A_SITE: u32 = 3;

impl Process {
    /// Runs `body` on the second heap, unless this is a call of the search's own allocator. A race ends the run.
    fn with_memory<T>(
        &self,
        body: impl FnOnce(&mut Memory, &mut Recorder) -> Result<T, DataRace>,
    ) -> Option<T> {
        let mut recorder = self
            .simulation
            .recorder
            .try_borrow_mut()
            .ok()
            .filter(|_| self.rules.is_weak)?;
        let result = body(&mut self.weak.memory.borrow_mut(), &mut recorder);
        drop(recorder);
        Some(result.unwrap_or_else(|race| {
            self.is_inside.set(true);
            self.end_step(&self.threads.running(), Ending::Stopped);
            self.end(Some(Cause::DataRace(race)))
        }))
    }

    pub fn note_order(&self, order: Order) {
        let has_room = self.with_memory(|memory, _| {
            memory.take_tokens();
            if matches!(order, Order::Resumes | Order::Jumps) {
                memory.note_time(self.simulation.world.elapsed());
            }
            match order {
                Order::Starts => {
                    ignored::clear();
                    memory.lend_stack(start_of_tests_frames());
                    return Ok(memory.threads.start());
                }
                Order::Joins(number) => memory.threads.join(number.0),
                Order::Ends => memory.threads.end(),
                Order::Leaves => {}
                Order::Resumes => {
                    ignored::clear();
                    memory.threads.resume(self.threads.running_number().0);
                }
                Order::MeetsSystem => {
                    memory.threads.acquire(Unseen::System);
                    memory.threads.release(Unseen::System);
                }
                Order::Waits => memory.threads.release(Unseen::Waits),
                Order::MeetsExecutor => memory.threads.release(Unseen::Executor),
                Order::Jumps => memory.jumps += 1,
            }
            Ok(true)
        });
        if has_room == Some(false) {
            self.refuse("it has more than 65,000 threads, which `--weak-memory` cannot follow");
        }
    }

    /// The test's code has woken a task, or has cloned its waker.
    pub fn note_waker(&self) {
        if self.is_in_test() {
            self.note_order(Order::MeetsExecutor);
        }
    }

    #[inline]
    pub fn before_access(&self, range: Range<usize>, is_write: bool, frame: &Frame) {
        // Until there is a second thread, all that happens is before whatever that does. And nothing
        // writes the constants that lie among the program's code.
        if !self.threads.is_concurrent() || !self.rules.is_weak || is_in_program(range.start) {
            ignored::add(range.start);
        } else if (self.weak.memory.try_borrow_mut())
            .is_ok_and(|mut it| !it.is_of_no_interest(range.clone(), is_write))
        {
            self.before_new_access(range, is_write, frame);
        }
    }

    #[inline(never)]
    fn before_new_access(&self, range: Range<usize>, is_write: bool, frame: &Frame) {
        if !self.is_in_test() {
            return;
        }
        let (by, kind) = (
            find_accessor(frame, false),
            [AccessKind::Read, AccessKind::Write][usize::from(is_write)],
        );
        if by.role != Role::Volatile && !self.weak.volatile_sites.contains(&by.site) {
            self.with_memory(|memory, recorder| {
                let (task, site) = (recorder.current as u32, by.site);
                memory.access(range, Access { kind, task, site }, by)
            });
        }
    }

    /// Gives what a load is to read, or what a store is to leave.
    pub fn after_operation(
        &self,
        kind: AccessKind,
        range: Range<usize>,
        old: u64,
        new: u64,
        frame: &Frame,
    ) -> u64 {
        if !self.is_in_test() {
            return new;
        }
        let (by, mut has_deviated) = (find_accessor(frame, false), false);
        if by.role == Role::Lock
            && matches!(kind, AccessKind::Load(_) | AccessKind::FailedExchange(_))
            && self.rules.is_weak
        {
            // Rule C.
            self.next_point.take();
        }
        let value = self.with_memory(|memory, recorder| {
            let (task, site) = (recorder.current as u32, by.site);
            let access = Access { kind, task, site };
            let operation = Atomic {
                access,
                by,
                range,
                old,
                new,
            };
            if matches!(kind, AccessKind::Load(_)) {
                memory.note_time(self.simulation.world.elapsed());
            }
            memory.atomic(&operation, &mut |topic, options| {
                let chosen = self.choose_reordering(recorder, access, topic, options);
                has_deviated = chosen.is_some();
                chosen
            })
        });
        if has_deviated {
            self.note_deviation();
        }
        value.unwrap_or(new)
    }

    fn choose_reordering(
        &self,
        recorder: &mut Recorder,
        own: Access,
        topic: Topic,
        options: &[(Access, [u64; 2])],
    ) -> Option<usize> {
        let (question, mut findings) = (recorder.next_question(topic), self.findings.record());
        let Some(chosen) = recorder
            .answer(false, question, 1 + options.len())
            .checked_sub(1)
        else {
            let site = scramble(u64::from(own.site) << 32 | u64::from(options[0].0.site));
            let mut visits = self.weak.visits.borrow_mut();
            let earlier = visits.entry(site).or_default();
            if *earlier < POINTS_AT_A_SITE {
                findings.weak_points.push(FaultPoint {
                    question,
                    faults: options.len() as u32,
                    site,
                    earlier: std::mem::replace(earlier, *earlier + 1),
                    caller: Caller::Unknown,
                });
            }
            return None;
        };
        let ((other, values), deviation) = (options[chosen], recorder.record.spans.len() - 1);
        findings.reorderings.push(Reordering {
            deviation,
            own,
            other,
            values,
        });
        Some(chosen)
    }

    pub fn after_fence(&self, ordering: Ordering) {
        if self.is_in_test() {
            self.with_memory(|memory, _| {
                memory.take_tokens();
                memory.threads.fence(ordering);
                Ok(())
            });
        }
    }

    pub fn before_free(&self, block: Range<usize>, frame: &Frame) {
        let is_in_test = self.is_in_test();
        self.with_memory(|memory, recorder| {
            memory.free(block, || {
                let by = is_in_test.then(|| find_accessor(frame, true))?;
                let (kind, task, site) = (AccessKind::Free, recorder.current as u32, by.site);
                matches!(by.kind, Kind::Workspace | Kind::Dependency).then_some(Access {
                    kind,
                    task,
                    site,
                })
            })
        });
    }

    pub fn note_stack(&self, stack: Range<usize>) {
        self.with_memory(|memory, _| {
            memory.begin_on(stack);
            Ok(())
        });
    }

    /// The memory has a new owner.
    pub fn forget_accesses(&self, range: Range<usize>) {
        self.with_memory(|memory, _| {
            memory.forget(range);
            Ok(())
        });
    }
}
