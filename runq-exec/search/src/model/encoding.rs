//! What passes between the command and a test's process.

use std::any::Any;
use std::sync::Arc;

use super::task::Site;
use super::*;
use crate::wire;
use crate::wire::{Reader, Wire};

wire! {
    struct BootRecord { promises, stop_points }
    struct Unsynced { data, blocks, names }
    struct Reboot { number, promises, time, files }
    struct Stop { at, loss }
    enum StopAt { Point(it), Resumed, End }
    enum Loss { Nothing, Everything, AllData, OneBlock(it), FirstName, LaterBlocks, ByChance(it) }

    enum Cause {
        Panic(a, b), Error(it), Deadlock(it), Livelock(it), Leak(it), Stuck(a, b), Rejected,
        Death(a, b), DataRace(it),
    }
    struct Caught { message, site, clocks }
    struct Clocks { std, paused }
    struct LiveTask { task, is_ready, is_paused, waits }
    enum Wait {
        Tag(it), Task(it), JoinSet, Group(it), Descriptor(it), Socket, Other(it), Futex, Timer,
        EndlessTimer,
    }

    struct Census { polls, runs, steps, questions }

    struct Fault { deviation, topic, caller, action, place, earlier_panics }
    struct FaultPoint { question, faults, site, earlier, caller }
    enum Caller { Test, CodeUnderTest, Unknown }

    struct FaultClasses(it)

    struct LockWait { kind, own, others, unlisted }
    enum LockKind { Mutex, RwLock, Semaphore }
    struct Claim { task, share, places }
    enum Share { Lock, Reading, Writing, Permits(it) }
    enum Standing { Holds, Granted, Ahead }

    enum Ordering { Relaxed, Acquire, Release, AcqRel, SeqCst }
    enum AccessKind { Read, Write, Free, Load(it), Store(it), Update(it), FailedExchange(it) }
    struct Access { kind, task, site }
    struct DataRace { earlier, later, link }
    struct Reordering { deviation, own, other, values }

    struct Plan {
        method, rules, random_seed, give_up_at, traced_steps, last_event, volatile_sites, reboot,
    }
    enum Method {
        Replay(it), Path(it), Random { method, seed, census }, Preempting { base, aim, seed },
        Moving { base, one_in, seed }, Weak { base, one_in, seed }, Stopping { base, stops, seed },
        Faulty { base, one_in, seed }, AtGap { deviations, points, in_step }, FormatOne(it),
    }
    enum RandomMethod { Urw, Pos, Pct { depth }, Uniform }
    struct Branch { choice, option }
    struct Rules {
        format, max_steps, jitter, spin_patience, foreign_wait, time_passes, spurious_polls,
        new_wakers, forbids_leaks, process,
    }

    struct ProcessRules {
        multi_thread, preempts, is_paced, hurries, keeps_workers, has_descriptors, is_weak, date,
        horizon, is_native, is_together, prints_panics, wastes_memory, faults, under_test,
    }
    enum SeedUse { None, HashOrder, Any }
    struct AtomicSite { line, caller, moment }
    enum Moment { Before, After, Spawned }
    enum Distance { InWorkspace, BelowWorkspace, Elsewhere }
    struct Gap { kind, points }
    struct GapKind { distance, follows, rival, sites, earlier_addresses }
    enum Follows { Read, Write, Spawn, LastWrite }
    enum Rival { Free, Held, Stopped, Crowd }
    struct Aim { once, by_chance, one_in, always }
    enum Death { Signal(it), Exit(it), Stuck(it), Memory(it) }

    struct Record {
        tasks, steps, deviations, spans, events, places, lock_waits, failed_at, lacks_line_tables,
        was_refused, panics, choice_points, forks, random_seed, heard_outside_world, was_curtailed,
        cut_holds_short, needs_time_to_pass, picked_tasks, topics, used_network, elapsed, process,
        cause,
    }
    struct Step { task, poll, rest, ending }
    enum Ending { Blocked, Yielded, Ended, Panicked, Preempted, Spun, Stopped }
    enum Fork { Pick { ready, held }, Answer { options } }
    enum Event {
        Clock(it), Note(it), Detail(a, b), Wake(a, b), BranchesDropped(a, b), TimedOut(it), Moved,
    }
    enum WakeSource { Poll, Timer, Network, Thread, Other }
    struct ProcessRecord {
        exit, contested, rivals, gaps, lost_panic, threads, extra_steps, read_date, seed_use,
        hurried_clock, unreached, failed_test, met_current_thread, forced_multi_thread, faults,
        fault_points, reorderings, weak_points, lines, has_disk, unseen_change, boots, reboot,
    }
    enum Exit { Unsimulated(it), OwnSearch, Native(it), Stopped }

    enum Format { One, Two }
    struct StableId(it)
    struct PollId { task, number }
    enum Deviation { Hold { poll, until }, Answer { question, answer } }
    struct Question { task, topic, ordinal }

    struct Task { id, parent, label, polls, questions }
    struct Label { name, group, spawned_at, is_main, is_thread, call, started_at }
    struct Site { file, line, column }
    struct Place { file, inside }
    struct PerTopic(it)
}

impl Wire for Topic {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(*self as u8);
    }

    fn decode(input: &mut Reader) -> Option<Self> {
        Self::ALL.get(usize::from(input.byte()?)).copied()
    }
}

/// What `Method::FormatOne` holds.
impl Wire for Arc<dyn Any + Send + Sync> {
    fn encode(&self, _: &mut Vec<u8>) {
        unreachable!("the command refuses a token of format 1");
    }

    fn decode(_: &mut Reader) -> Option<Self> {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_variant_comes_back() {
        let question = Question {
            task: StableId(u64::MAX),
            topic: Topic::EarlyStore,
            ordinal: 1,
        };
        let answer = Deviation::Answer {
            question,
            answer: 2,
        };
        let value = (answer, [Wait::Descriptor(-1), Wait::EndlessTimer]);
        assert!(wire::from_bytes(&wire::to_bytes(&value)) == Some(value));
        assert!(wire::from_bytes::<Wait>(&[u8::MAX]).is_none());
    }
}
