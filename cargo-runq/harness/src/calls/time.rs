//! Clocks and sleeps.

use std::ffi::c_int;
use std::time::Duration;

use libc::{clockid_t, timespec};
use runq_exec::__internal::Process;

use crate::baton::with_process;
use crate::mailbox::MAILBOX;
use crate::real::{real, set_errno};

fn is_date(clock: clockid_t) -> bool {
    use libc::{CLOCK_REALTIME, CLOCK_REALTIME_ALARM, CLOCK_REALTIME_COARSE, CLOCK_TAI};
    [
        CLOCK_REALTIME,
        CLOCK_REALTIME_ALARM,
        CLOCK_REALTIME_COARSE,
        CLOCK_TAI,
    ]
    .contains(&clock)
}

fn read(clock: clockid_t) -> Option<Duration> {
    // These count processor time, which does not pass in a sleep.
    if clock < 0
        || [
            libc::CLOCK_PROCESS_CPUTIME_ID,
            libc::CLOCK_THREAD_CPUTIME_ID,
        ]
        .contains(&clock)
    {
        return None;
    }
    let simulated = with_process(|process| match process.read_clock() {
        now if is_date(clock) => process.date_at(now),
        now => now,
    });
    simulated.or_else(|| {
        MAILBOX
            .get()
            .filter(|_| !is_date(clock))
            .map(|it| it.start_time())
    })
}

/// The monotonic time at which a wait for `time` ends. It is a span, unless it is on a `clock`.
/// `None` if it is malformed.
pub fn deadline(process: &Process, time: &timespec, clock: Option<clockid_t>) -> Option<Duration> {
    let nanos = u32::try_from(time.tv_nsec)
        .ok()
        .filter(|it| *it < 1_000_000_000)?;
    let (time, now) = (
        Duration::new(time.tv_sec.try_into().ok()?, nanos),
        process.now(),
    );
    Some(match clock {
        None => now.saturating_add(time),
        Some(clock) if is_date(clock) => {
            now.saturating_add(time.saturating_sub(process.date_at(now)))
        }
        Some(_) => time,
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    let Some(now) = read(clock) else {
        // SAFETY: the caller's arguments are passed on (rule 3).
        return unsafe { real!(clock_gettime(clock, time)) };
    };
    let (tv_sec, tv_nsec) = (now.as_secs() as _, now.subsec_nanos().into());
    // SAFETY: the caller's pointer is writable (rule 3).
    unsafe { time.write(timespec { tv_sec, tv_nsec }) };
    0
}

/// Unlike the others, this returns its error. No signal cuts a simulated sleep short.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
) -> c_int {
    let simulated = with_process(|process| {
        let clock = Some(clock).filter(|_| flags & libc::TIMER_ABSTIME != 0);
        // SAFETY: the caller's pointer is readable (rule 3).
        let deadline = deadline(process, unsafe { &*time }, clock);
        deadline.map_or(libc::EINVAL, |deadline| {
            process.sleep_until(deadline);
            0
        })
    });
    // SAFETY: the caller's arguments are passed on (rule 3).
    simulated.unwrap_or_else(|| unsafe { real!(clock_nanosleep(clock, flags, time, left)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
    // SAFETY: that function asks the same of these pointers.
    match unsafe { clock_nanosleep(libc::CLOCK_MONOTONIC, 0, time, left) } {
        0 => 0,
        error => set_errno(error),
    }
}
