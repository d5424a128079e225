//! `flock` and open file description locks, which both exclude threads of one process.

use crate::support::*;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// The same file, opened twice.
fn opened_twice() -> (Fd, Fd) {
    let folder = Folder::new();
    (folder.open(), folder.open())
}

fn range(kind: c_int, start: off_t, len: off_t) -> flock {
    flock {
        l_type: kind as _,
        l_whence: SEEK_SET as _,
        l_start: start,
        l_len: len,
        l_pid: 0,
    }
}

impl Fd {
    fn flock(&self, operation: c_int) -> Res {
        sys!(flock(self.0, operation))
    }

    fn try_flock(&self, operation: c_int) -> Res {
        self.flock(operation | LOCK_NB)
    }

    fn lock(&self, command: c_int, mut range: flock) -> Res<flock> {
        sys!(fcntl(self.0, command, &raw mut range)).map(|_| range)
    }

    fn try_range(&self, kind: c_int, start: off_t, len: off_t) -> Res {
        self.lock(F_OFD_SETLK, range(kind, start, len)).map(|_| 0)
    }
}

/// Checks that `acquire`, on another thread, does not return before `release` is called.
pub fn waits_for(acquire: impl FnOnce() + Send, release: impl FnOnce()) {
    let released = AtomicBool::new(false);
    scope(|s| {
        s.spawn(|| {
            acquire();
            assert!(released.load(SeqCst));
        });
        released.store(true, SeqCst);
        release();
    });
}

#[test]
fn an_exclusive_flock_excludes_until_unlocked() {
    let (a, b) = opened_twice();
    assert_eq!(a.flock(LOCK_EX), Ok(0));
    assert_eq!(
        [LOCK_EX, LOCK_SH].map(|op| b.try_flock(op)),
        [Err(EAGAIN); 2]
    );
    assert_eq!((a.flock(LOCK_UN), b.try_flock(LOCK_EX)), (Ok(0), Ok(0)));
}

#[test]
fn shared_flocks_coexist() {
    let (a, b) = opened_twice();
    assert_eq!((a.try_flock(LOCK_SH), b.try_flock(LOCK_SH)), (Ok(0), Ok(0)));
}

#[test]
fn a_failed_upgrade_loses_the_shared_flock() {
    let (a, b) = opened_twice();
    assert_eq!((a.flock(LOCK_SH), b.flock(LOCK_SH)), (Ok(0), Ok(0)));
    assert_eq!(
        (a.try_flock(LOCK_EX), b.try_flock(LOCK_EX)),
        (Err(EAGAIN), Ok(0))
    );
}

#[test]
fn duplicates_share_a_flock_until_the_last_closes() {
    let (a, b) = opened_twice();
    let copy = a.dup().unwrap();
    assert_eq!((a.flock(LOCK_EX), copy.try_flock(LOCK_EX)), (Ok(0), Ok(0)));
    drop(a);
    assert_eq!(b.try_flock(LOCK_EX), Err(EAGAIN));
    drop(copy);
    assert_eq!(b.try_flock(LOCK_EX), Ok(0));
}

#[test]
fn a_blocked_flock_wakes_on_unlock() {
    let (a, b) = opened_twice();
    a.flock(LOCK_EX).unwrap();
    waits_for(
        || assert_eq!(b.flock(LOCK_EX), Ok(0)),
        || _ = a.flock(LOCK_UN),
    );
}

#[test]
fn a_blocked_flock_wakes_on_close() {
    let (a, b) = opened_twice();
    a.flock(LOCK_SH).unwrap();
    waits_for(|| assert_eq!(b.flock(LOCK_EX), Ok(0)), || drop(a));
}

#[test]
fn flock_checks_its_arguments() {
    assert_eq!(Folder::new().open().flock(LOCK_SH | LOCK_EX), Err(EINVAL));
    assert_eq!(BAD.flock(LOCK_EX), Err(EBADF));
}

#[test]
fn ranges_conflict_only_where_they_overlap() {
    let (a, b) = opened_twice();
    assert_eq!(a.try_range(F_WRLCK, 0, 10), Ok(0));
    assert_eq!(b.try_range(F_RDLCK, 9, 1), Err(EAGAIN));
    assert_eq!(b.try_range(F_WRLCK, 10, 1), Ok(0));
}

#[test]
fn read_locks_coexist_and_a_length_of_zero_has_no_end() {
    let (a, b) = opened_twice();
    assert_eq!(a.try_range(F_RDLCK, 0, 0), Ok(0));
    assert_eq!(b.try_range(F_RDLCK, 0, 0), Ok(0));
    assert_eq!(b.try_range(F_WRLCK, 1 << 30, 1), Err(EAGAIN));
}

#[test]
fn unlocking_the_middle_splits_a_range() {
    let (a, b) = opened_twice();
    a.try_range(F_WRLCK, 0, 3).unwrap();
    a.try_range(F_UNLCK, 1, 1).unwrap();
    let results = [0, 1, 2].map(|at| b.try_range(F_WRLCK, at, 1));
    assert_eq!(results, [Err(EAGAIN), Ok(0), Err(EAGAIN)]);
}

#[test]
fn getlk_describes_only_anothers_lock() {
    let (a, b) = opened_twice();
    a.try_range(F_WRLCK, 5, 10).unwrap();
    let [own, other] = [&a, &b].map(|fd| fd.lock(F_OFD_GETLK, range(F_RDLCK, 0, 0)).unwrap());
    assert_eq!(
        [own.l_type, other.l_type].map(c_int::from),
        [F_UNLCK, F_WRLCK]
    );
    assert_eq!((other.l_start, other.l_len, other.l_pid), (5, 10, -1));
}

#[test]
fn a_blocked_range_lock_wakes_on_unlock() {
    let (a, b) = opened_twice();
    a.try_range(F_WRLCK, 0, 10).unwrap();
    let acquire = || _ = b.lock(F_OFD_SETLKW, range(F_WRLCK, 5, 10)).unwrap();
    waits_for(acquire, || _ = a.try_range(F_UNLCK, 5, 5));
}

#[test]
fn a_blocked_range_lock_wakes_on_close() {
    let (a, b) = opened_twice();
    a.try_range(F_WRLCK, 0, 0).unwrap();
    let acquire = || _ = b.lock(F_OFD_SETLKW, range(F_RDLCK, 0, 1)).unwrap();
    waits_for(acquire, || drop(a));
}

#[test]
fn flocks_and_range_locks_ignore_each_other() {
    let (a, b) = opened_twice();
    assert_eq!(
        (a.flock(LOCK_EX), b.try_range(F_WRLCK, 0, 0)),
        (Ok(0), Ok(0))
    );
}
