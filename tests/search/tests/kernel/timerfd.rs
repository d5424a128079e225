//! Timer descriptors.

use crate::support::*;

const ZERO: Duration = Duration::ZERO;

pub fn timer(flags: c_int) -> Fd {
    Fd::own(sys!(timerfd_create(CLOCK_MONOTONIC, flags)).unwrap())
}

fn setting(value: Duration, interval: Duration) -> itimerspec {
    itimerspec {
        it_value: spec(value),
        it_interval: spec(interval),
    }
}

impl Fd {
    /// Returns the time that was left and the old interval.
    fn settime(&self, flags: c_int, new: itimerspec) -> Res<(Duration, Duration)> {
        let mut old = setting(HOUR, HOUR);
        sys!(timerfd_settime(self.0, flags, &new, &mut old))?;
        Ok((duration(old.it_value), duration(old.it_interval)))
    }

    fn gettime(&self) -> Res<(Duration, Duration)> {
        let mut time = setting(HOUR, HOUR);
        sys!(timerfd_gettime(self.0, &mut time))?;
        Ok((duration(time.it_value), duration(time.it_interval)))
    }

    pub fn arm(&self, after: Duration) {
        sys!(timerfd_settime(
            self.0,
            0,
            &setting(after, ZERO),
            null_mut()
        ))
        .unwrap();
    }

    fn arm_at(&self, time: Duration, interval: Duration) {
        self.settime(TFD_TIMER_ABSTIME, setting(time, interval))
            .unwrap();
    }
}

fn expired() -> Fd {
    let t = timer(TFD_NONBLOCK);
    t.arm(BRIEF);
    assert_eq!(t.wait(POLLIN | POLLOUT), POLLIN);
    t
}

#[test]
fn a_new_timer_is_disarmed() {
    let t = timer(TFD_NONBLOCK);
    assert_eq!(t.gettime(), Ok((ZERO, ZERO)));
    assert_eq!((t.ready(), t.count()), (0, Err(EAGAIN)));
}

#[test]
fn a_read_blocks_until_a_relative_timer_expires() {
    let t = timer(0);
    lasts(BRIEF, || {
        t.arm(BRIEF);
        assert_eq!(t.count(), Ok(1));
    });
}

#[test]
fn a_single_shot_expires_once() {
    let t = expired();
    assert_eq!((t.count(), t.poll(POLLIN, 10)), (Ok(1), 0));
    assert_eq!(t.gettime(), Ok((ZERO, ZERO)));
}

#[test]
fn an_absolute_timer_follows_its_own_clock() {
    for clock in [CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME] {
        let t = Fd::own(sys!(timerfd_create(clock, 0)).unwrap());
        let deadline = now(clock) + BRIEF;
        t.arm_at(deadline, ZERO);
        t.wait(POLLIN);
        assert!(now(clock) >= deadline);
        assert_eq!(t.count(), Ok(1));
    }
}

#[test]
fn a_deadline_in_the_past_expires() {
    let t = timer(0);
    t.arm_at(Duration::from_nanos(1), ZERO);
    assert_eq!((t.wait(POLLIN), t.count()), (POLLIN, Ok(1)));
}

#[test]
fn an_interval_repeats() {
    let t = timer(0);
    lasts(3 * BRIEF, || {
        t.settime(0, setting(BRIEF, BRIEF)).unwrap();
        let mut ticks = 0;
        while ticks < 3 {
            t.wait(POLLIN);
            ticks += t.count().unwrap();
        }
    });
}

#[test]
fn missed_intervals_are_counted() {
    let t = Fd::own(sys!(timerfd_create(CLOCK_REALTIME, 0)).unwrap());
    t.arm_at(now(CLOCK_REALTIME) - HOUR * 5 / 2, HOUR);
    assert_eq!((t.wait(POLLIN), t.count()), (POLLIN, Ok(3)));
}

#[test]
fn zero_disarms_but_keeps_the_interval() {
    let t = timer(0);
    t.arm(HOUR);
    t.settime(0, setting(ZERO, BRIEF)).unwrap();
    assert_eq!((t.poll(POLLIN, 10), t.gettime()), (0, Ok((ZERO, BRIEF))));
}

#[test]
fn setting_a_timer_discards_unread_expiries() {
    for after in [ZERO, HOUR] {
        let t = expired();
        t.arm(after);
        assert_eq!((t.ready(), t.count()), (0, Err(EAGAIN)));
    }
}

#[test]
fn gettime_is_relative_even_for_an_absolute_timer() {
    let t = timer(0);
    t.arm_at(now(CLOCK_MONOTONIC) + HOUR, BRIEF);
    let (left, interval) = t.gettime().unwrap();
    assert!((HOUR / 2..=HOUR).contains(&left));
    assert_eq!(interval, BRIEF);
}

#[test]
fn settime_returns_the_old_setting() {
    let t = timer(0);
    assert_eq!(t.settime(0, setting(HOUR, BRIEF)), Ok((ZERO, ZERO)));
    let (left, interval) = t.settime(0, setting(ZERO, ZERO)).unwrap();
    assert!((HOUR / 2..=HOUR).contains(&left));
    assert_eq!(interval, BRIEF);
}

#[test]
fn an_earlier_deadline_wakes_a_blocked_reader() {
    let t = timer(0);
    t.arm(HOUR);
    scope(|s| {
        s.spawn(|| t.arm(BRIEF));
        assert_eq!(t.count(), Ok(1));
    });
}

#[test]
fn creation_checks_the_clock_and_the_flags() {
    assert_eq!(timer(TFD_NONBLOCK | TFD_CLOEXEC).modes(), (true, true));
    assert_eq!(sys!(timerfd_create(CLOCK_MONOTONIC, 1)), Err(EINVAL));
    assert_eq!(
        sys!(timerfd_create(CLOCK_THREAD_CPUTIME_ID, 0)),
        Err(EINVAL)
    );
}

#[test]
fn settime_rejects_bad_times_and_flags() {
    let (t, mut new) = (timer(0), setting(HOUR, ZERO));
    assert_eq!(t.settime(8, new), Err(EINVAL));
    for (tv_sec, tv_nsec) in [(0, 1_000_000_000), (0, -1), (-1, 0)] {
        new.it_value = timespec { tv_sec, tv_nsec };
        assert_eq!(t.settime(0, new), Err(EINVAL));
    }
}

#[test]
fn short_reads_and_all_writes_are_invalid() {
    let t = expired();
    assert_eq!((t.read(7), t.add(1)), (Err(EINVAL), Err(EINVAL)));
    assert_eq!(t.count(), Ok(1));
}

#[test]
fn only_a_timer_has_a_time() {
    let (r, _w) = pipe();
    assert_eq!(r.settime(0, setting(HOUR, ZERO)), Err(EINVAL));
    assert_eq!((r.gettime(), BAD.gettime()), (Err(EINVAL), Err(EBADF)));
}
