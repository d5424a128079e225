//! The C library's own locks. All but the semaphore return their error in place of `errno`.

use crate::file_locks::waits_for;
use crate::support::*;
use std::cell::UnsafeCell;
use std::mem::zeroed;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// A C object at a fixed address, which threads may share.
struct Shared<T>(Box<UnsafeCell<T>>);

unsafe impl<T> Sync for Shared<T> {}

type Mutex = Shared<pthread_mutex_t>;
type Cond = Shared<pthread_cond_t>;
type RwLock = Shared<pthread_rwlock_t>;
type Barrier = Shared<pthread_barrier_t>;
type Semaphore = Shared<sem_t>;

impl<T> Shared<T> {
    fn new(init: impl FnOnce(*mut T) -> c_int) -> Self {
        let shared = Self(Box::new(unsafe { zeroed() }));
        assert_eq!(init(shared.0.get()), 0);
        shared
    }

    fn call(&self, function: unsafe extern "C" fn(*mut T) -> c_int) -> c_int {
        unsafe { function(self.0.get()) }
    }
}

impl Mutex {
    fn of(kind: c_int) -> Self {
        let attr = Shared::new(|attr| unsafe { pthread_mutexattr_init(attr) });
        assert_eq!(unsafe { pthread_mutexattr_settype(attr.0.get(), kind) }, 0);
        Self::new(|mutex| unsafe { pthread_mutex_init(mutex, attr.0.get()) })
    }

    fn held(kind: c_int) -> Self {
        let mutex = Self::of(kind);
        mutex.lock();
        mutex
    }

    fn lock(&self) {
        assert_eq!(self.call(pthread_mutex_lock), 0);
    }

    fn unlock(&self) {
        assert_eq!(self.call(pthread_mutex_unlock), 0);
    }

    fn lock_within(&self, time: Duration) -> c_int {
        unsafe { pthread_mutex_timedlock(self.0.get(), &spec(now(CLOCK_REALTIME) + time)) }
    }
}

impl Cond {
    fn on(clock: clockid_t) -> Self {
        let attr = Shared::new(|attr| unsafe { pthread_condattr_init(attr) });
        assert_eq!(unsafe { pthread_condattr_setclock(attr.0.get(), clock) }, 0);
        Self::new(|cond| unsafe { pthread_cond_init(cond, attr.0.get()) })
    }

    fn wait(&self, mutex: &Mutex) -> c_int {
        unsafe { pthread_cond_wait(self.0.get(), mutex.0.get()) }
    }

    /// Waits through spurious wakes, and returns the error that ended it.
    fn wait_out(&self, mutex: &Mutex, deadline: timespec) -> c_int {
        let wait = || unsafe { pthread_cond_timedwait(self.0.get(), mutex.0.get(), &deadline) };
        std::iter::repeat_with(wait)
            .find(|&error| error != 0)
            .unwrap()
    }
}

fn rwlock() -> RwLock {
    Shared::new(|lock| unsafe { pthread_rwlock_init(lock, null()) })
}

fn barrier(count: c_uint) -> Barrier {
    Shared::new(|barrier| unsafe { pthread_barrier_init(barrier, null(), count) })
}

impl Semaphore {
    fn at(value: c_uint) -> Self {
        Self::new(|sem| unsafe { sem_init(sem, 0, value) })
    }

    fn wait(&self) -> Res {
        sys!(sem_wait(self.0.get()))
    }

    fn try_wait(&self) -> Res {
        sys!(sem_trywait(self.0.get()))
    }

    fn wait_within(&self, time: Duration) -> Res {
        let deadline = spec(now(CLOCK_REALTIME) + time);
        sys!(sem_timedwait(self.0.get(), &deadline))
    }
}

fn on_threads(count: usize, body: impl Fn() + Sync) {
    scope(|s| (0..count).for_each(|_| _ = s.spawn(&body)));
}

fn elsewhere(body: impl FnOnce() -> c_int + Send) -> c_int {
    scope(|s| s.spawn(body).join().unwrap())
}

/// Has `waiters` threads wait for a flag, which is then set and announced with `wake`.
fn wakes(waiters: usize, wake: unsafe extern "C" fn(*mut pthread_cond_t) -> c_int) {
    let (mutex, cond) = (
        Mutex::of(PTHREAD_MUTEX_ERRORCHECK),
        Cond::on(CLOCK_REALTIME),
    );
    let flag = AtomicUsize::new(0);
    let wait = || {
        mutex.lock();
        while flag.load(SeqCst) == 0 {
            assert_eq!(cond.wait(&mutex), 0);
        }
        mutex.unlock();
    };
    scope(|s| {
        (0..waiters).for_each(|_| _ = s.spawn(wait));
        mutex.lock();
        flag.store(1, SeqCst);
        mutex.unlock();
        assert_eq!(cond.call(wake), 0);
    });
}

#[test]
fn a_mutex_loses_no_update() {
    let (mutex, total) = (Mutex::of(PTHREAD_MUTEX_NORMAL), AtomicUsize::new(0));
    on_threads(3, || {
        mutex.lock();
        let seen = total.load(SeqCst);
        std::thread::yield_now();
        total.store(seen + 1, SeqCst);
        mutex.unlock();
    });
    assert_eq!(total.into_inner(), 3);
}

#[test]
fn a_held_mutex_is_busy_for_everyone() {
    let mutex = Mutex::held(PTHREAD_MUTEX_NORMAL);
    assert_eq!(mutex.call(pthread_mutex_trylock), EBUSY);
    assert_eq!(elsewhere(|| mutex.call(pthread_mutex_trylock)), EBUSY);
    mutex.unlock();
    assert_eq!(mutex.call(pthread_mutex_destroy), 0);
}

#[test]
fn a_checked_mutex_knows_its_owner() {
    let mutex = Mutex::held(PTHREAD_MUTEX_ERRORCHECK);
    assert_eq!(mutex.call(pthread_mutex_lock), EDEADLK);
    assert_eq!(elsewhere(|| mutex.call(pthread_mutex_unlock)), EPERM);
    mutex.unlock();
    assert_eq!(mutex.call(pthread_mutex_unlock), EPERM);
}

#[test]
fn a_recursive_mutex_needs_an_unlock_for_each_lock() {
    let mutex = Mutex::held(PTHREAD_MUTEX_RECURSIVE);
    mutex.lock();
    for expected in [EBUSY, 0] {
        mutex.unlock();
        assert_eq!(elsewhere(|| mutex.call(pthread_mutex_trylock)), expected);
    }
}

#[test]
fn a_timed_lock_times_out() {
    let mutex = Mutex::held(PTHREAD_MUTEX_NORMAL);
    let result = lasts(BRIEF, || elsewhere(|| mutex.lock_within(BRIEF)));
    assert_eq!(result, ETIMEDOUT);
}

#[test]
fn a_timed_lock_takes_a_free_mutex_after_its_deadline() {
    assert_eq!(
        Mutex::of(PTHREAD_MUTEX_NORMAL).lock_within(Duration::ZERO),
        0
    );
}

#[test]
fn an_unlock_wakes_a_timed_lock() {
    let mutex = Mutex::held(PTHREAD_MUTEX_NORMAL);
    waits_for(|| assert_eq!(mutex.lock_within(HOUR), 0), || mutex.unlock());
}

#[test]
fn a_signal_wakes_a_waiter() {
    wakes(1, pthread_cond_signal);
}

#[test]
fn a_broadcast_wakes_every_waiter() {
    wakes(3, pthread_cond_broadcast);
}

#[test]
fn a_timed_wait_ends_by_its_clock_and_holds_the_mutex() {
    for clock in [CLOCK_REALTIME, CLOCK_MONOTONIC] {
        let (mutex, deadline) = (Mutex::held(PTHREAD_MUTEX_ERRORCHECK), now(clock) + BRIEF);
        assert_eq!(Cond::on(clock).wait_out(&mutex, spec(deadline)), ETIMEDOUT);
        assert!(now(clock) >= deadline);
        mutex.unlock();
    }
}

#[test]
fn a_wait_needs_the_mutex_and_a_valid_deadline() {
    let (mutex, cond) = (
        Mutex::of(PTHREAD_MUTEX_ERRORCHECK),
        Cond::on(CLOCK_REALTIME),
    );
    assert_eq!(cond.wait(&mutex), EPERM);
    mutex.lock();
    let deadline = timespec {
        tv_sec: 0,
        tv_nsec: -1,
    };
    assert_eq!(cond.wait_out(&mutex, deadline), EINVAL);
}

#[test]
fn readers_share_and_keep_a_writer_out() {
    let lock = rwlock();
    assert_eq!(lock.call(pthread_rwlock_rdlock), 0);
    assert_eq!(elsewhere(|| lock.call(pthread_rwlock_trywrlock)), EBUSY);
    assert_eq!(elsewhere(|| lock.call(pthread_rwlock_tryrdlock)), 0);
}

#[test]
fn a_writer_keeps_everyone_out() {
    let lock = rwlock();
    assert_eq!(lock.call(pthread_rwlock_wrlock), 0);
    assert_eq!(elsewhere(|| lock.call(pthread_rwlock_tryrdlock)), EBUSY);
    assert_eq!(lock.call(pthread_rwlock_rdlock), EDEADLK);
    assert_eq!(lock.call(pthread_rwlock_wrlock), EDEADLK);
}

#[test]
fn readers_and_writers_wait_for_each_other() {
    let (read, write) = (pthread_rwlock_rdlock, pthread_rwlock_wrlock);
    for [first, second] in [[read, write], [write, read]] {
        let lock = rwlock();
        assert_eq!(lock.call(first), 0);
        let release = || assert_eq!(lock.call(pthread_rwlock_unlock), 0);
        waits_for(|| assert_eq!(lock.call(second), 0), release);
    }
}

#[test]
fn a_barrier_holds_everyone_and_picks_one_each_round() {
    let (barrier, arrived, picked) = (barrier(3), AtomicUsize::new(0), AtomicUsize::new(0));
    let early = AtomicUsize::new(0);
    on_threads(3, || {
        for round in 1..=2 {
            arrived.fetch_add(1, SeqCst);
            let serial = barrier.call(pthread_barrier_wait) == PTHREAD_BARRIER_SERIAL_THREAD;
            picked.fetch_add(serial.into(), SeqCst);
            early.fetch_add((arrived.load(SeqCst) < 3 * round).into(), SeqCst);
        }
    });
    assert_eq!((picked.into_inner(), early.into_inner()), (2, 0));
}

#[test]
fn a_semaphore_counts() {
    let sem = Semaphore::at(1);
    assert_eq!(sem.call(sem_post), 0);
    assert_eq!(
        [(); 3].map(|()| sem.try_wait()),
        [Ok(0), Ok(0), Err(EAGAIN)]
    );
}

#[test]
fn a_post_wakes_a_waiter() {
    let sem = Semaphore::at(0);
    waits_for(|| assert_eq!(sem.wait(), Ok(0)), || _ = sem.call(sem_post));
    assert_eq!(sem.try_wait(), Err(EAGAIN));
}

#[test]
fn a_timed_semaphore_wait_times_out() {
    let sem = Semaphore::at(0);
    assert_eq!(lasts(BRIEF, || sem.wait_within(BRIEF)), Err(ETIMEDOUT));
}
