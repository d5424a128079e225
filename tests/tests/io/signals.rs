use std::ffi::c_int;
use std::process::{self, Command};

use futures::{FutureExt, StreamExt, poll};
use runq_exec::signal::{ctrl_c, hangup, listen, terminate};
use runq_exec::{Executor, block_on};
use runq_exec_tests::in_child_process;

use crate::support::{once_waiting, use_up_descriptors};

/// Returns once the handler has run.
fn raise(signal: c_int) {
    // SAFETY: `raise` has no preconditions.
    assert_eq!(unsafe { libc::raise(signal) }, 0);
}

#[test]
fn a_signal_before_the_first_poll_and_the_executor_is_heard() {
    in_child_process(|| {
        let interrupt = ctrl_c();
        raise(libc::SIGINT);
        block_on(interrupt).unwrap();
    });
}

#[test]
fn sigterm_from_another_process_wakes_its_listeners_only() {
    in_child_process(|| {
        block_on(async {
            let (mut first, second, mut interrupt) = (terminate(), terminate(), ctrl_c());
            assert!(poll!(&mut first).is_pending());
            let kill = format!("kill -TERM {}", process::id());
            let mut shell = Command::new("sh").args(["-c", &kill]).spawn().unwrap();
            first.await.unwrap();
            second.await.unwrap();
            assert!(poll!(&mut interrupt).is_pending());
            assert!(shell.wait().unwrap().success());
        });
    });
}

#[test]
fn a_listener_repeats_and_counts_a_burst_as_one() {
    in_child_process(|| {
        block_on(async {
            let mut interrupts = ctrl_c();
            for burst in [1, 64, 1000, 1] {
                (0..burst).for_each(|_| raise(libc::SIGINT));
                interrupts.recv().await.unwrap();
                assert!(poll!(interrupts.next()).is_pending());
            }
        });
    });
}

#[test]
fn a_signal_between_two_listeners_goes_to_the_second_and_only_once() {
    in_child_process(|| {
        runq_exec::block_on(async {
            drop(runq_exec::signal::hangup());
            raise(libc::SIGHUP);
            runq_exec::signal::hangup().await.unwrap();
            assert!(futures::poll!(runq_exec::signal::hangup()).is_pending());
        });
    });
}

#[test]
fn a_signal_that_one_listener_heard_does_not_reach_a_later_one() {
    in_child_process(|| {
        runq_exec::block_on(async {
            let (mut hearing, deaf) = (runq_exec::signal::ctrl_c(), runq_exec::signal::ctrl_c());
            raise(libc::SIGINT);
            hearing.recv().await.unwrap();
            drop(deaf);
            assert!(futures::poll!(runq_exec::signal::ctrl_c()).is_pending());
        });
    });
}

#[test]
fn a_signal_after_several_listeners_have_gone_is_heard_whoever_heard_the_last() {
    in_child_process(|| {
        block_on(async {
            for hearers in [&[0, 1][..], &[1, 0], &[0], &[1]] {
                let mut listeners = [hangup(), hangup()];
                raise(libc::SIGHUP);
                for &index in hearers {
                    listeners[index].recv().await.unwrap();
                }
                drop(listeners);
                raise(libc::SIGHUP);
                // One that is never polled passes the signal on.
                drop(hangup());
                let mut next = hangup();
                assert!(poll!(&mut next).is_ready(), "after {hearers:?}");
                assert!(poll!(&mut next).is_pending(), "after {hearers:?}");
            }
        });
    });
}

#[test]
fn any_signal_that_can_be_caught_can_be_listened_for() {
    in_child_process(|| {
        let user = listen(libc::SIGUSR1).unwrap();
        raise(libc::SIGUSR1);
        block_on(user).unwrap();
        for number in [-1, 0, libc::SIGKILL, libc::SIGSEGV, 1000] {
            assert!(listen(number).is_err(), "{number}");
        }
    });
}

#[test]
fn a_listener_needs_no_free_descriptor() {
    in_child_process(|| {
        let all = use_up_descriptors();
        let mut listener = hangup();
        block_on(once_waiting(&mut listener, || raise(libc::SIGHUP))).unwrap();
        drop(all);
        block_on(once_waiting(&mut listener, || raise(libc::SIGHUP))).unwrap();
    });
}

#[test]
fn listeners_hold_no_descriptors() {
    in_child_process(|| {
        block_on(async {
            assert!(poll!(hangup()).is_pending());
            let free = use_up_descriptors().len();
            let mut listeners = [hangup, ctrl_c, terminate, hangup].map(|listen| listen());
            assert!(listeners.iter_mut().all(|it| it.now_or_never().is_none()));
            assert_eq!(use_up_descriptors().len(), free);
        });
    });
}

#[test]
fn a_signal_reaches_each_executor_at_its_next_look() {
    in_child_process(|| {
        let executors = [Executor::fair(), Executor::fair()];
        let tasks = executors.each_ref().map(|it| it.spawn(hangup()));
        executors.iter().for_each(Executor::run_until_stalled);
        raise(libc::SIGHUP);
        executors.iter().for_each(Executor::run_until_stalled);
        assert!(tasks.iter().all(|task| task.is_finished()));
    });
}

#[test]
fn a_listener_moves_from_an_idle_executor_to_any_other() {
    in_child_process(|| {
        let (idle, mut listener) = (Executor::fair(), hangup());
        assert!(idle.block_on(async { poll!(&mut listener) }).is_pending());
        block_on(once_waiting(&mut listener, || raise(libc::SIGHUP))).unwrap();
        futures::executor::block_on(once_waiting(listener, || raise(libc::SIGHUP))).unwrap();
    });
}

#[runq_exec::test(schedules = 5)]
async fn a_listener_never_fires_in_a_simulation() {
    // The default action of this signal is to ignore it.
    let listener = listen(libc::SIGWINCH).unwrap();
    raise(libc::SIGWINCH);
    let day = std::time::Duration::from_secs(86_400);
    assert!(runq_exec::time::timeout(day, listener).await.is_err());
}
