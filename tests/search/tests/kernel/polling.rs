//! `poll`, `ppoll` and `select`.

use crate::eventfd::counter;
use crate::pipes::{full, holding};
use crate::streams::connected;
use crate::support::*;
use crate::timerfd::timer;

const ZERO: Duration = Duration::ZERO;
const LONG: Duration = Duration::from_millis(PATIENCE as u64);

fn ppoll(fd: &Fd, timeout: Option<timespec>) -> Res<c_short> {
    let mut entry = pollfd {
        fd: fd.0,
        events: POLLIN,
        revents: 0,
    };
    let timeout = timeout.as_ref().map_or(null(), std::ptr::from_ref);
    sys!(ppoll(&mut entry, 1, timeout, null())).map(|_| entry.revents)
}

fn set_of(fds: &[&Fd]) -> fd_set {
    let mut set = unsafe { std::mem::zeroed() };
    fds.iter().for_each(|fd| unsafe { FD_SET(fd.0, &mut set) });
    set
}

/// Selects among the first `n` numbers, and returns what is left in the three sets.
fn select_below(n: c_int, fds: [&[&Fd]; 3], timeout: &mut timeval) -> Res<[Vec<c_int>; 3]> {
    let [mut r, mut w, mut e] = fds.map(set_of);
    let count = sys!(select(n, &mut r, &mut w, &mut e, timeout))?;
    let left = |set| (0..n).filter(|&fd| unsafe { FD_ISSET(fd, &set) }).collect();
    let ready: [Vec<_>; 3] = [r, w, e].map(left);
    assert_eq!(count, ready.concat().len());
    Ok(ready)
}

fn select(fds: [&[&Fd]; 3], timeout: Duration) -> [Vec<c_int>; 3] {
    let n = fds.concat().iter().map(|fd| fd.0 + 1).max().unwrap_or(0);
    select_below(n, fds, &mut val(timeout)).unwrap()
}

#[test]
fn an_empty_pipe_is_only_writable() {
    let (r, w) = pipe();
    assert_eq!((r.ready(), w.ready()), (0, POLLOUT));
}

#[test]
fn a_full_pipe_is_only_readable() {
    let (r, w) = full();
    assert_eq!((r.wait(POLLIN | POLLOUT), w.ready()), (POLLIN, 0));
}

#[test]
fn an_ended_pipe_is_readable_only_while_it_has_data() {
    let (r, _) = holding(1);
    r.wait(0);
    assert_eq!(r.ready(), POLLIN | POLLHUP);
    r.take(1).unwrap();
    assert_eq!(r.ready(), POLLHUP);
}

#[test]
fn a_pipe_without_a_reader_has_an_error() {
    let ((_, empty), (_, full)) = (pipe(), full());
    assert_eq!((empty.ready(), full.ready()), (POLLOUT | POLLERR, POLLERR));
}

#[test]
fn hangups_and_errors_come_unasked() {
    let ((r, _), (_, w)) = (pipe(), pipe());
    assert_eq!((r.wait(0), w.wait(0)), (POLLHUP, POLLERR));
}

#[test]
fn other_events_come_only_when_asked_for() {
    let e = counter(1, 0);
    assert_eq!((e.poll(POLLIN, 0), e.poll(POLLOUT, 0)), (POLLIN, POLLOUT));
    assert_eq!(e.poll(0, 0), 0);
}

#[test]
fn a_pipe_knows_the_normal_bands_and_an_eventfd_does_not() {
    let (r, w) = holding(1);
    assert_eq!(r.wait(POLLRDNORM), POLLRDNORM);
    assert_eq!(w.wait(POLLWRNORM), POLLWRNORM);
    assert_eq!(counter(1, 0).poll(POLLRDNORM | POLLWRNORM, 0), 0);
}

#[test]
fn a_number_that_is_not_open_is_an_event() {
    let (r, _w) = pipe();
    let answer = poll(&[(r.0, POLLIN), (BAD.0, 0)], PATIENCE);
    assert_eq!(answer, (Ok(1), vec![0, POLLNVAL]));
}

#[test]
fn negative_numbers_are_skipped() {
    let e = counter(1, 0);
    let answer = poll(&[(-1, POLLIN), (!e.0, POLLIN), (e.0, POLLIN)], 0);
    assert_eq!(answer, (Ok(1), vec![0, 0, POLLIN]));
}

#[test]
fn poll_counts_entries_and_not_events() {
    let e = counter(1, 0);
    let answer = poll(&[(e.0, POLLIN | POLLOUT), (e.0, POLLIN)], 0);
    assert_eq!(answer, (Ok(2), vec![POLLIN | POLLOUT, POLLIN]));
}

#[test]
fn a_regular_file_is_always_ready() {
    let (file, (r, _w)) = (Folder::new().open(), pipe());
    let answer = poll(&[(r.0, POLLIN), (file.0, POLLIN | POLLOUT)], PATIENCE);
    assert_eq!(answer, (Ok(1), vec![0, POLLIN | POLLOUT]));
}

#[test]
fn poll_waits_out_its_timeout() {
    let (r, _w) = pipe();
    assert_eq!(lasts(BRIEF, || r.poll(POLLIN, 5)), 0);
}

#[test]
fn poll_on_nothing_sleeps() {
    assert_eq!(lasts(BRIEF, || poll(&[], 5)), (Ok(0), vec![]));
}

#[test]
fn another_thread_wakes_an_endless_poll() {
    let ((idle, _held), (r, w)) = (pipe(), pipe());
    let closer = spawn(move || drop(w));
    let answer = poll(&[(idle.0, POLLIN), (r.0, POLLIN)], -1);
    assert_eq!(answer, (Ok(1), vec![0, POLLHUP]));
    closer.join().unwrap();
}

#[test]
fn the_earlier_of_two_timers_ends_a_poll() {
    let (late, soon) = (timer(0), timer(0));
    late.arm(HOUR);
    soon.arm(BRIEF);
    let answer = poll(&[(late.0, POLLIN), (soon.0, POLLIN)], PATIENCE);
    assert_eq!(answer, (Ok(1), vec![0, POLLIN]));
}

#[test]
fn ppoll_waits_out_less_than_a_millisecond() {
    let (e, timeout) = (counter(0, 0), Duration::from_micros(700));
    assert_eq!(lasts(timeout, || ppoll(&e, Some(spec(timeout)))), Ok(0));
}

#[test]
fn ppoll_without_a_timeout_waits_for_an_event() {
    let e = counter(0, 0);
    scope(|s| {
        s.spawn(|| e.add(1));
        assert_eq!(ppoll(&e, None), Ok(POLLIN));
    });
}

#[test]
fn ppoll_rejects_a_bad_timeout_even_when_ready() {
    let timeout = timespec {
        tv_sec: 0,
        tv_nsec: -1,
    };
    assert_eq!(ppoll(&counter(1, 0), Some(timeout)), Err(EINVAL));
}

#[test]
fn select_keeps_only_what_is_ready() {
    let ((r, w), e) = (pipe(), counter(1, 0));
    let ready = select([&[&r, &e], &[&w], &[&r, &e]], ZERO);
    assert_eq!(ready, [vec![e.0], vec![w.0], vec![]]);
}

#[test]
fn select_counts_a_file_once_for_each_set() {
    let file = Folder::new().open();
    let ready = select([&[&file]; 3], ZERO);
    assert_eq!(ready, [vec![file.0], vec![file.0], vec![]]);
}

#[test]
fn select_takes_a_hangup_as_readable() {
    let (r, _) = pipe();
    assert_eq!(select([&[&r]; 3], LONG), [vec![r.0], vec![], vec![]]);
}

#[test]
fn select_takes_an_error_as_readable_and_writable() {
    let (_, w) = full();
    assert_eq!(select([&[&w]; 3], LONG), [vec![w.0], vec![w.0], vec![]]);
}

#[test]
fn a_select_that_times_out_clears_its_sets_and_its_timeout() {
    let (e, mut timeout) = (counter(0, 0), val(BRIEF));
    let ready = lasts(BRIEF / 2, || {
        select_below(e.0 + 1, [&[&e], &[], &[]], &mut timeout)
    });
    assert_eq!(ready.unwrap().concat(), []);
    assert_eq!((timeout.tv_sec, timeout.tv_usec), (0, 0));
}

#[test]
fn select_ignores_numbers_from_its_limit_on() {
    let e = counter(1, 0);
    let ready = select_below(e.0, [&[&e]; 3], &mut val(ZERO));
    assert_eq!(ready.unwrap().concat(), []);
}

#[test]
fn select_rejects_a_negative_limit_or_timeout() {
    assert_eq!(select_below(-1, [&[]; 3], &mut val(ZERO)), Err(EINVAL));
    let mut timeout = timeval {
        tv_sec: -1,
        tv_usec: 0,
    };
    assert_eq!(select_below(0, [&[]; 3], &mut timeout), Err(EINVAL));
}

all_families!(
    fn another_threads_write_wakes_select(f: c_int) {
        let (a, b) = connected(f);
        scope(|s| {
            s.spawn(|| a.put("x"));
            assert_eq!(select([&[&a, &b], &[], &[]], LONG)[0], [b.0]);
        });
    }
);
