//! Signals that a process sends to itself.
//!
//! Handlers belong to the process, so each case has its own signal. The cases for `SIGALRM` cannot,
//! and take turns.

use crate::epoll::epoll;
use crate::streams::connected;
use crate::support::*;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

static PROCESS_SIGNALS: RwLock<()> = RwLock::new(());
static CAUGHT: [AtomicUsize; 65] = [const { AtomicUsize::new(0) }; 65];

/// Holds off signals to the whole process, for a call that one would cut short.
pub fn undisturbed() -> RwLockReadGuard<'static, ()> {
    PROCESS_SIGNALS
        .read()
        .unwrap_or_else(PoisonError::into_inner)
}

fn disturbing() -> RwLockWriteGuard<'static, ()> {
    PROCESS_SIGNALS
        .write()
        .unwrap_or_else(PoisonError::into_inner)
}

fn install(signal: c_int, handler: sighandler_t, flags: c_int) -> Res<sighandler_t> {
    let [mut new, mut old]: [sigaction; 2] = unsafe { std::mem::zeroed() };
    (new.sa_sigaction, new.sa_flags) = (handler, flags);
    sys!(sigaction(signal, &new, &mut old)).map(|_| old.sa_sigaction)
}

/// Installs a handler, and returns how to ask how often it has run since.
fn counting(signal: c_int, flags: c_int) -> impl Fn() -> usize {
    extern "C" fn count(signal: c_int) {
        CAUGHT[signal as usize].fetch_add(1, SeqCst);
    }
    CAUGHT[signal as usize].store(0, SeqCst);
    install(signal, count as *const () as _, flags).unwrap();
    move || CAUGHT[signal as usize].load(SeqCst)
}

fn set_of(signals: &[c_int]) -> sigset_t {
    let mut set = unsafe { std::mem::zeroed() };
    for &signal in signals {
        sys!(sigaddset(&mut set, signal)).unwrap();
    }
    set
}

/// Runs `body` with `signal` blocked on this thread.
fn blocking<T>(signal: c_int, body: impl FnOnce() -> T) -> T {
    let mask = |how| once!(pthread_sigmask(how, &set_of(&[signal]), null_mut()));
    assert_eq!(mask(SIG_BLOCK), Ok(0));
    let result = body();
    assert_eq!(mask(SIG_UNBLOCK), Ok(0));
    result
}

fn is_pending(signal: c_int) -> bool {
    let mut set = set_of(&[]);
    sys!(sigpending(&mut set)).unwrap();
    sys!(sigismember(&set, signal)) == Ok(1)
}

fn raise(signal: c_int) {
    assert_eq!(once!(raise(signal)), Ok(0));
}

/// Sets the real-time timer, and returns the whole seconds that were left.
fn itimer(value: Duration, interval: Duration) -> time_t {
    let new = itimerval {
        it_value: val(value),
        it_interval: val(interval),
    };
    let mut old = new;
    sys!(setitimer(ITIMER_REAL, &new, &mut old)).unwrap();
    old.it_value.tv_sec
}

#[test]
fn raise_runs_the_handler_before_it_returns() {
    let caught = counting(SIGUSR1, 0);
    for n in 1..=2 {
        raise(SIGUSR1);
        assert_eq!(caught(), n);
    }
}

#[test]
fn kill_reaches_the_own_process() {
    let (_turn, caught) = (disturbing(), counting(SIGUSR2, SA_RESTART));
    assert_eq!(once!(kill(getpid(), SIGUSR2)), Ok(0));
    eventually(|| caught() == 1);
}

#[test]
fn kill_checks_the_signal_number() {
    assert_eq!(once!(kill(getpid(), 0)), Ok(0));
    assert_eq!(once!(kill(getpid(), 999)), Err(EINVAL));
}

#[test]
fn a_handler_wakes_a_poll_through_a_pipe() {
    static WRITER: AtomicI32 = AtomicI32::new(-1);
    extern "C" fn notify(_: c_int) {
        _ = once!(write(WRITER.load(SeqCst), c"!".as_ptr().cast(), 1));
    }
    let (_turn, (r, w)) = (disturbing(), pipe());
    WRITER.store(w.0, SeqCst);
    install(SIGHUP, notify as *const () as _, SA_RESTART).unwrap();
    once!(kill(getpid(), SIGHUP)).unwrap();
    assert_eq!(r.take(1), got("!"));
}

#[test]
fn an_ignored_signal_is_dropped() {
    install(SIGRTMIN(), SIG_IGN, 0).unwrap();
    raise(SIGRTMIN());
    assert!(!is_pending(SIGRTMIN()));
}

#[test]
fn sigkill_cannot_be_handled() {
    assert_eq!(install(SIGKILL, SIG_IGN, 0), Err(EINVAL));
}

#[test]
fn resethand_restores_the_default() {
    let caught = counting(SIGURG, SA_RESETHAND);
    raise(SIGURG);
    assert_eq!((caught(), install(SIGURG, SIG_DFL, 0)), (1, Ok(SIG_DFL)));
}

#[test]
fn a_blocked_signal_waits_and_merges() {
    let caught = counting(SIGWINCH, 0);
    blocking(SIGWINCH, || {
        [SIGWINCH; 2].into_iter().for_each(raise);
        assert_eq!((caught(), is_pending(SIGWINCH)), (0, true));
    });
    assert_eq!(caught(), 1);
}

#[test]
fn blocked_real_time_signals_queue() {
    let signal = SIGRTMIN() + 1;
    let caught = counting(signal, 0);
    blocking(signal, || [signal; 3].into_iter().for_each(raise));
    assert_eq!(caught(), 3);
}

#[test]
fn ppoll_lets_a_pending_signal_in_and_is_not_restarted() {
    let (_quiet, signal) = (undisturbed(), SIGRTMIN() + 2);
    let (caught, limit) = (counting(signal, SA_RESTART), spec(Duration::from_secs(10)));
    blocking(signal, || {
        raise(signal);
        let result = once!(ppoll(null_mut(), 0, &limit, &set_of(&[])));
        assert_eq!((result, caught()), (Err(EINTR), 1));
    });
}

#[test]
fn epoll_pwait_lets_a_pending_signal_in() {
    let (_quiet, signal) = (undisturbed(), SIGRTMIN() + 3);
    let (caught, ep) = (counting(signal, 0), epoll());
    let mut event = epoll_event { events: 0, u64: 0 };
    blocking(signal, || {
        raise(signal);
        let result = once!(epoll_pwait(ep.0, &mut event, 1, PATIENCE, &set_of(&[])));
        assert_eq!((result, caught()), (Err(EINTR), 1));
    });
}

#[test]
fn a_broken_pipe_raises_sigpipe() {
    let (_, w) = pipe();
    // Rust ignores SIGPIPE, but a blocked signal stays pending even so.
    let outcome = blocking(SIGPIPE, || (w.write("x"), is_pending(SIGPIPE)));
    assert_eq!(outcome, (Err(EPIPE), true));
}

#[test]
fn alarm_fires_after_its_seconds() {
    let (_turn, caught) = (disturbing(), counting(SIGALRM, SA_RESTART));
    lasts(Duration::from_secs(1), || {
        assert_eq!(once!(alarm(1)), Ok(0));
        std::thread::sleep(Duration::from_millis(990));
        eventually(|| caught() == 1);
    });
}

#[test]
fn alarm_and_setitimer_share_one_timer() {
    let _turn = disturbing();
    assert_eq!(itimer(HOUR, Duration::ZERO), 0);
    assert!((1800..=3600).contains(&once!(alarm(100)).unwrap()));
    assert!((50..=100).contains(&itimer(Duration::ZERO, Duration::ZERO)));
    assert_eq!(once!(alarm(0)), Ok(0));
}

#[test]
fn setitimer_fires_once_without_an_interval() {
    let (_turn, caught) = (disturbing(), counting(SIGALRM, SA_RESTART));
    lasts(BRIEF, || {
        itimer(BRIEF, Duration::ZERO);
        eventually(|| caught() == 1);
    });
    assert_eq!(once!(alarm(0)), Ok(0));
}

#[test]
fn setitimer_repeats_with_an_interval() {
    let (_turn, caught) = (disturbing(), counting(SIGALRM, SA_RESTART));
    lasts(3 * BRIEF, || {
        itimer(BRIEF, BRIEF);
        eventually(|| caught() >= 3);
    });
    itimer(Duration::ZERO, Duration::ZERO);
    // Discards a last signal on its way, which the next case would count.
    install(SIGALRM, SIG_IGN, 0).unwrap();
}

all_families!(
    fn msg_nosignal_holds_back_sigpipe(f: c_int) {
        let (a, _b) = connected(f);
        a.shutdown(SHUT_WR).unwrap();
        let send = |flags| blocking(SIGPIPE, || (a.send("x", flags), is_pending(SIGPIPE)));
        assert_eq!(send(MSG_NOSIGNAL), (Err(EPIPE), false));
        assert_eq!(send(0), (Err(EPIPE), true));
    }
);
