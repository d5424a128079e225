//! The usual reasons for a failure, and the limits of the simulation that may be behind it.

use std::time::Duration;

use crate::model::{Caught, Cause, Death, Deviation, Event, Record, Topic, Wait};

/// The clock stops a thousand years after the process first used it.
const END_OF_CLOCK: Duration = Duration::from_secs(999 * 365 * 24 * 60 * 60);

pub(super) fn advice(record: &Record, cause: &Cause) -> impl Iterator<Item = &'static str> {
    let timer = timer_advice(record, cause);
    let is_process = record.process.is_some();
    let network = (record.was_refused && !is_process).then_some(
        "A connection was refused, or a name was not resolved. The network is simulated, loopback \
         too: it reaches only the sockets that this test binds, and its names are those of \
         `sim::host`. Start the server in the test, or reach a real one with \
         `#[runq_exec::test(real)]`.",
    );
    let lines = record.lacks_line_tables.then_some(
        "Lines are missing where this binary has no line tables. Build it with \
         `debug = \"line-tables-only\"` or more in its Cargo profile, and without `strip`.",
    );
    let reasons = match is_process {
        true => Vec::from(advice_for_process(record, cause)),
        false => vec![usual_reasons(record, cause)],
    };
    [timer]
        .into_iter()
        .chain(reasons)
        .chain([network, lines])
        .flatten()
}

fn advice_for_process(record: &Record, cause: &Cause) -> [Option<&'static str>; 7] {
    let reasons = match cause {
        Cause::Livelock(_) => Some(
            "Something spins or ticks for ever, and the test does not end. It may be deadlocked \
             beside a timer.",
        ),
        Cause::Death(_, Death::Stuck(_)) => Some(
            "The usual cause is a loop with no `.await`. `--watchdog` sets this limit. A loop that \
             waits for another thread must sleep, yield or use an atomic to let it run, and under \
             `--no-preempt` an atomic will not do.",
        ),
        _ => None,
    };
    let is_forced = (record.process.as_ref()).is_some_and(|it| it.forced_multi_thread);
    let flag = is_forced.then_some(
        "This test asks for a current-thread runtime, and `--multi-thread` gave it a multi-thread \
         one. If it passes without that flag, it may be the test that assumes tokio's order.",
    );
    let needs = |topic| record.deviations.iter().any(|it| it.topic() == Some(topic));
    let split = (needs(Topic::Split) || needs(Topic::ShortWrite) || needs(Topic::Merge)).then_some(
        "This needs TCP to deliver part of a write, or to deliver it a moment later, as it may. If \
         only the test counts on one `read` getting it all, it is the test that assumes too much.",
    );
    let port = needs(Topic::ReusePort).then_some(
        "Linux may hand a port out again as soon as it is closed. To keep a free port, keep the \
         socket that was bound to it, and pass that on.",
    );
    let wake = needs(Topic::SpuriousWake).then_some(
        "A `Condvar` or `park_timeout` may wake for no reason. Check the condition in a loop, as \
         `wait_while` does.",
    );
    let has_moved = (record.events.iter()).any(|(_, event)| matches!(event, Event::Moved));
    let is_by_move = record.deviations.iter().any(Deviation::is_move)
        || has_moved && record.deviations.is_empty();
    let moved = is_by_move.then_some(
        "On a multi-thread runtime, a task may resume on another thread after any `.await`. It \
         then sees that thread's id and `thread_local!` values. `tokio::task_local!` values \
         follow the task.",
    );
    let fault = (record.faults().last()).map(|it| advice_for_fault(it.topic));
    [reasons, moved, flag, split, port, wake, fault]
}

fn advice_for_fault(topic: Topic) -> &'static str {
    match topic {
        Topic::Interrupt => {
            "A signal may end a wait with `EINTR`, which is `ErrorKind::Interrupted`. Make the call again."
        }
        Topic::FailAccept => {
            "`accept` may fail while its listener is sound. A server should go on accepting."
        }
        Topic::LoseDatagram | Topic::RepeatDatagram | Topic::HoldDatagram => {
            "UDP may lose a datagram, repeat it, or let a later one overtake it."
        }
        Topic::ShortTransfer | Topic::InterruptTransfer => {
            "A read or a write may move fewer bytes than it was asked to, or fail with `EINTR`. \
             `read_exact` and `write_all` go on after both."
        }
        Topic::StepClock => {
            "The wall clock, which `SystemTime` reads, may be set at any time. `Instant` never steps."
        }
        Topic::Silence => {
            "No error comes from a connection that has gone silent, unless it has keepalive or \
             unacknowledged bytes. Give each wait on it a timeout."
        }
        _ => {
            "Correct code may answer this fault with an error, and a test that returns or unwraps \
             that error passes. If this one would have, look for where the error was dropped."
        }
    }
}

/// Why a deadlocked task's timer does not end the deadlock, if there is such a timer.
pub(super) fn timer_advice(record: &Record, cause: &Cause) -> Option<&'static str> {
    let Cause::Deadlock(live) = cause else {
        return None;
    };
    let any_waits_for = |wait| live.iter().any(|task| task.waits.contains(&wait));
    Some(if record.elapsed >= END_OF_CLOCK {
        "The clock has reached its end, a thousand years on, as it does in \
         `advance(Duration::MAX)`. No timer fires after that, so advance it by less."
    } else if any_waits_for(Wait::EndlessTimer) {
        "A timer that is set a thousand years ahead or more, as by `sleep(Duration::MAX)`, never \
         fires."
    } else if any_waits_for(Wait::Timer) {
        "The executor has a `ManualClock` of its own, which the simulation does not advance."
    } else {
        return None;
    })
}

fn usual_reasons(record: &Record, cause: &Cause) -> Option<&'static str> {
    let moved_clock_lately = || {
        let is_tick = |(_, event): &&(usize, Event)| matches!(event, Event::Clock(_));
        let last_tick = record.events.iter().rfind(is_tick);
        last_tick.is_some_and(|(step, _)| *step > record.steps.len() / 2)
    };
    Some(match cause {
        Cause::Deadlock(_) => {
            "If a task waits on a real thread or descriptor, this may be a limit of the simulation, \
             which waits for those only briefly. `#[runq_exec::test(real)]` runs the test outside \
             the simulation, and `foreign_wait` waits longer within it."
        }
        Cause::Livelock(_) if moved_clock_lately() => {
            "Timers tick for ever, and the test does not end. It may be deadlocked beside them; or \
             wait on a real thread or descriptor (see `#[runq_exec::test(real)]`); or watch std's \
             `Instant` in place of `runq_exec::time::Instant`. `max_steps` raises the limit."
        }
        Cause::Livelock(_) => {
            "The clock moves only when nothing is ready. The usual causes: spinning on `yield_now` \
             for a timer, for a lower priority, or for a neighbour on an exclusive queue; for a \
             real thread (see `#[runq_exec::test(real)]`); or on std's `Instant`, in place of \
             `runq_exec::time::Instant`. `max_steps` raises the limit."
        }
        Cause::Stuck(..) => {
            "This may be a limit of the simulation: no task runs while a job does, and no other \
             job, so a job cannot wait for either. `#[runq_exec::test(real)]` runs the test on real \
             threads."
        }
        Cause::Panic(_, Caught { message, .. }) | Cause::Error(message)
            if message.contains("Elapsed") =>
        {
            "A timeout expires as soon as nothing is ready. If this one waited on a real thread or \
             descriptor, this may be a limit of the simulation, and \
             `#[runq_exec::test(real)]` runs the test outside the simulation."
        }
        Cause::Panic(_, caught) if !record.elapsed.is_zero() && mentions_time(&caught.message) => {
            "Time is virtual here: `runq_exec::time::Instant` sees it, and std's `Instant` does not."
        }
        _ => return None,
    })
}

fn mentions_time(message: &str) -> bool {
    ["elapsed", "Instant", "Duration"]
        .iter()
        .any(|word| message.contains(word))
}
