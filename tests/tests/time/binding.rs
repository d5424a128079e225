//! Timers under other wakers, on other threads and between executors.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use runq_exec::time::{Interval, ManualClock, Sleep, Timeout, WaitTimeout, sleep, sleep_until};
use runq_exec::{Executor, block_on};
use runq_exec_tests::{OnDrop, catch_panic, on_another_thread, with_deadline};

use crate::support::{Manual, Probe, ms};

const _: () = {
    const fn is_portable<T: Send + Sync + Unpin>() {}
    is_portable::<(
        Sleep,
        Interval,
        Timeout<Sleep>,
        WaitTimeout<u8>,
        ManualClock,
    )>();
};

/// A sleep of 10 ms that `probe` is waiting on.
fn pending_sleep(time: &Manual, probe: &Probe) -> Sleep {
    let _entered = time.ex.enter();
    let mut sleep = sleep(ms(10));
    assert!(probe.poll(&mut sleep).is_pending());
    sleep
}

#[test]
fn polling_outside_an_executor_says_what_to_do() {
    for duration in [ms(0), ms(60_000)] {
        let panic = catch_panic(|| Probe::default().poll(&mut sleep(duration))).unwrap_err();
        assert!(panic.message.contains("no executor"), "{panic:?}");
        assert!(panic.message.contains("runq_exec::block_on"), "{panic:?}");
    }
}

#[test]
fn sleeps_made_outside_an_executor_run_under_a_combinators_wakers() {
    with_deadline(|| {
        let sleeps: FuturesUnordered<_> = (0..3).map(|n| sleep(ms(n))).collect();
        assert_eq!(block_on(sleeps.count()), 3);
    });
}

#[test]
fn only_the_latest_waker_is_kept() {
    let (time, first, second) = (Manual::new(), Probe::default(), Probe::default());
    let mut sleep = pending_sleep(&time, &first);
    let _entered = time.ex.enter();
    assert!(second.poll(&mut sleep).is_pending());
    assert_eq!(first.held(), 0);
    time.pass(ms(10));
    assert_eq!((first.wakes(), second.wakes()), (0, 1));
}

#[test]
fn a_sleep_dropped_on_another_thread_lets_go_of_its_waker_at_once() {
    let (time, probe) = (Manual::new(), Probe::default());
    let sleep = pending_sleep(&time, &probe);
    assert_eq!(probe.held(), 1);
    on_another_thread(|| drop(sleep));
    assert_eq!(probe.held(), 0);
    time.pass(ms(10));
    assert_eq!(probe.wakes(), 0);
}

#[test]
fn a_sleep_can_be_dropped_in_a_thread_local_destructor() {
    thread_local!(static KEPT: std::cell::Cell<Option<Sleep>> = const { std::cell::Cell::new(None) });
    let (time, probe) = (Manual::new(), Probe::default());
    let sleep = pending_sleep(&time, &probe);
    on_another_thread(|| KEPT.set(Some(sleep)));
    assert_eq!(probe.held(), 0);
}

#[test]
fn a_sleep_leaves_its_old_executor_when_another_polls_it() {
    let (old, probe) = (Manual::new(), Probe::default());
    let (sleep, clock) = (pending_sleep(&old, &probe), old.clock.clone());
    on_another_thread(|| {
        let new = Manual::on(clock);
        let task = new.ex.spawn(sleep);
        new.pass(ms(9));
        assert_eq!((task.is_finished(), probe.held()), (false, 0));
        new.pass(ms(1));
        assert!(task.is_finished());
    });
    old.ex.run_until_stalled();
    assert_eq!(probe.wakes(), 0);
}

#[test]
fn dropping_the_executor_wakes_a_sleep_which_then_binds_to_another() {
    let (old, probe) = (Manual::new(), Probe::default());
    let sleep = pending_sleep(&old, &probe);
    drop(old.ex);
    assert_eq!((probe.wakes(), probe.held()), (1, 0));
    let new = Manual::on(old.clock);
    let task = new.ex.spawn(sleep);
    new.pass(ms(10));
    assert!(task.is_finished());
}

#[test]
fn a_reset_on_another_thread_wakes_the_waiter_to_set_the_timer_anew() {
    let (time, probe) = (Manual::new(), Probe::default());
    let (mut sleep, sooner) = (pending_sleep(&time, &probe), time.clock.now() + ms(1));
    on_another_thread(|| sleep.reset(sooner));
    assert_eq!(probe.wakes(), 1);
    let task = time.ex.spawn(sleep);
    time.pass(ms(1));
    assert!(task.is_finished());
}

#[test]
fn is_elapsed_reads_the_clock_of_the_executor_that_holds_the_timer() {
    let (time, probe) = (Manual::new(), Probe::default());
    time.clock.advance(ms(3_600_000));
    let sleep = pending_sleep(&time, &probe);
    assert!(!sleep.is_elapsed());
    time.clock.advance(ms(10));
    assert!(sleep.is_elapsed());
}

#[test]
fn a_waker_may_use_timers_when_it_is_woken_or_dropped() {
    struct Owner<T>(T);
    impl<T> std::task::Wake for Owner<T> {
        fn wake(self: std::sync::Arc<Self>) {}
    }
    with_deadline(|| {
        for ending in ["fired", "dropped", "replaced"] {
            let (time, probe) = (Manual::new(), Probe::default());
            let inner = pending_sleep(&time, &probe);
            let _entered = time.ex.enter();
            let reenter = OnDrop::new(|| drop(Executor::fair().enter()));
            let waker = std::sync::Arc::new(Owner((inner, std::sync::Mutex::new(reenter)))).into();
            let mut outer = Box::pin(sleep_until(time.clock.now() + ms(1)));
            let mut cx = std::task::Context::from_waker(&waker);
            assert!(outer.as_mut().poll(&mut cx).is_pending());
            drop(waker);
            match ending {
                "fired" => time.pass(ms(1)),
                "dropped" => drop(outer),
                _ => assert!(Probe::default().poll(&mut outer).is_pending()),
            }
            assert_eq!(probe.held(), 0, "{ending}");
        }
    });
}
