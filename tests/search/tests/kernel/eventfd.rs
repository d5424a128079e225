//! Event counters.

use crate::support::*;

pub fn counter(start: c_uint, flags: c_int) -> Fd {
    Fd::own(sys!(eventfd(start, flags)).unwrap())
}

impl Fd {
    pub fn add(&self, n: u64) -> Res {
        self.write(n.to_ne_bytes())
    }

    /// Reads the counter of an eventfd or a timerfd.
    pub fn count(&self) -> Res<u64> {
        Ok(u64::from_ne_bytes(self.read(8)?.try_into().unwrap()))
    }
}

#[test]
fn a_read_takes_the_initial_value_and_leaves_zero() {
    let e = counter(7, EFD_NONBLOCK);
    assert_eq!((e.count(), e.count()), (Ok(7), Err(EAGAIN)));
}

#[test]
fn writes_add_up() {
    let e = counter(1, 0);
    assert_eq!((e.add(2), e.add(4), e.count()), (Ok(8), Ok(8), Ok(7)));
}

#[test]
fn adding_zero_leaves_it_unreadable() {
    let e = counter(0, EFD_NONBLOCK);
    assert_eq!((e.add(0), e.count()), (Ok(8), Err(EAGAIN)));
}

#[test]
fn a_semaphore_counts_down_by_one() {
    let e = counter(2, EFD_SEMAPHORE | EFD_NONBLOCK);
    assert_eq!([(); 3].map(|()| e.count()), [Ok(1), Ok(1), Err(EAGAIN)]);
}

#[test]
fn a_write_that_would_overflow_is_refused_whole() {
    let e = counter(0, EFD_NONBLOCK);
    assert_eq!(e.add(u64::MAX - 2), Ok(8));
    assert_eq!((e.add(2), e.add(1)), (Err(EAGAIN), Ok(8)));
    assert_eq!(e.count(), Ok(u64::MAX - 1));
}

#[test]
fn the_largest_number_is_invalid() {
    assert_eq!(counter(0, EFD_NONBLOCK).add(u64::MAX), Err(EINVAL));
}

#[test]
fn short_buffers_are_invalid_and_change_nothing() {
    let e = counter(1, 0);
    assert_eq!((e.read(7), e.write([1; 7])), (Err(EINVAL), Err(EINVAL)));
    assert_eq!(e.count(), Ok(1));
}

#[test]
fn a_long_buffer_gets_eight_bytes() {
    assert_eq!(counter(3, 0).read(32), Ok(3u64.to_ne_bytes().into()));
}

#[test]
fn flags_are_set_or_rejected() {
    assert_eq!(counter(0, EFD_NONBLOCK).modes(), (true, false));
    assert_eq!(counter(0, EFD_CLOEXEC).modes(), (false, true));
    assert_eq!(sys!(eventfd(0, 2)), Err(EINVAL));
}

#[test]
fn readiness_follows_the_count() {
    let e = counter(0, 0);
    assert_eq!(e.ready(), POLLOUT);
    e.add(1).unwrap();
    assert_eq!(e.ready(), POLLIN | POLLOUT);
    e.add(u64::MAX - 2).unwrap();
    assert_eq!(e.ready(), POLLIN);
}

#[test]
fn a_write_wakes_a_blocked_reader() {
    let e = counter(0, 0);
    scope(|s| {
        s.spawn(|| e.add(5));
        assert_eq!(e.count(), Ok(5));
    });
}

#[test]
fn a_read_wakes_a_blocked_writer() {
    let e = counter(0, 0);
    e.add(u64::MAX - 1).unwrap();
    scope(|s| {
        s.spawn(|| assert_eq!(e.count(), Ok(u64::MAX - 1)));
        assert_eq!(e.add(3), Ok(8));
    });
    assert_eq!(e.count(), Ok(3));
}

#[test]
fn one_write_wakes_two_semaphore_readers() {
    let e = counter(0, EFD_SEMAPHORE);
    scope(|s| {
        s.spawn(|| assert_eq!(e.count(), Ok(1)));
        s.spawn(|| assert_eq!(e.count(), Ok(1)));
        e.add(2).unwrap();
    });
}

#[test]
fn the_libc_helpers_read_and_write() {
    let (e, mut value) = (counter(1, EFD_NONBLOCK), 0);
    assert_eq!(sys!(eventfd_write(e.0, 2)), Ok(0));
    assert_eq!(e.count(), Ok(3));
    e.add(4).unwrap();
    assert_eq!((sys!(eventfd_read(e.0, &mut value)), value), (Ok(0), 4));
}
