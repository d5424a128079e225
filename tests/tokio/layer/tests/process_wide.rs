//! Signals, children and descriptors, which belong to the whole process.

mod support;

use std::fs;
use std::pin::pin;
use std::process::Stdio;

use futures::{FutureExt, poll};
use tokio::process::Command;
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::{LocalSet, yield_now};

use support::process::{case_in_own_process, count, use_up_descriptors};
use support::{current_thread, multi_thread, once_waiting};

const RUNTIMES: [fn() -> Runtime; 2] = [current_thread, multi_thread];

/// Runs the test of this name in a process of its own, once for each kind of runtime.
fn alone(name: &str, test: fn(Runtime)) {
    for (case, make) in RUNTIMES.into_iter().enumerate() {
        case_in_own_process(name, case, move || test(make()));
    }
}

fn listen(runtime: &Runtime) -> Signal {
    let _entered = runtime.enter();
    signal(SignalKind::user_defined1()).unwrap()
}

fn raise() {
    // SAFETY: `raise` has no preconditions.
    assert_eq!(unsafe { libc::raise(libc::SIGUSR1) }, 0);
}

fn cat(runtime: &Runtime) -> tokio::process::Child {
    let _entered = runtime.enter();
    Command::new("cat").stdin(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_signal_arrives_on_another_runtime() {
    alone("a_signal_arrives_on_another_runtime", |second| {
        for (make, is_dropped) in RUNTIMES
            .into_iter()
            .flat_map(|it| [(it, false), (it, true)])
        {
            let first = make();
            let mut listener = listen(&first);
            let _idle = (!is_dropped).then_some(first);
            raise();
            assert_eq!(second.block_on(listener.recv()), Some(()));
            assert_eq!(
                second.block_on(once_waiting(listener.recv(), raise)),
                Some(())
            );
        }
    });
}

#[test]
fn a_signal_arrives_after_a_local_set_has_waited_for_it() {
    alone(
        "a_signal_arrives_after_a_local_set_has_waited_for_it",
        |second| {
            let (first, local) = (current_thread(), LocalSet::new());
            let task = local.spawn_local(async {
                let mut listener = signal(SignalKind::user_defined1()).unwrap();
                assert_eq!(listener.recv().now_or_never(), None);
                listener
            });
            let mut listener = local.block_on(&first, task).unwrap();
            let task = local.spawn_local(async move { once_waiting(listener.recv(), raise).await });
            assert_eq!(local.block_on(&second, task).unwrap(), Some(()));
        },
    );
}

#[test]
fn a_signal_that_found_no_listener_is_forgotten() {
    alone("a_signal_that_found_no_listener_is_forgotten", |runtime| {
        runtime.block_on(async {
            let mut later = signal(SignalKind::user_defined2()).unwrap();
            drop(signal(SignalKind::user_defined1()).unwrap());
            raise();
            // SAFETY: `raise` has no preconditions.
            once_waiting(later.recv(), || {
                assert_eq!(unsafe { libc::raise(libc::SIGUSR2) }, 0)
            })
            .await;
            yield_now().await;
            let mut listener = signal(SignalKind::user_defined1()).unwrap();
            assert_eq!(listener.recv().now_or_never(), None);
        });
    });
}

#[test]
fn the_first_listener_needs_no_free_descriptor() {
    alone("the_first_listener_needs_no_free_descriptor", |runtime| {
        let _all = use_up_descriptors();
        let mut listener = listen(&runtime);
        assert_eq!(
            runtime.block_on(once_waiting(listener.recv(), raise)),
            Some(())
        );
    });
}

#[test]
fn a_child_is_awaited_on_another_runtime() {
    alone("a_child_is_awaited_on_another_runtime", |second| {
        let first = multi_thread();
        let mut child = cat(&first);
        let input = child.stdin.take();
        assert!(
            first
                .block_on(async { poll!(pin!(child.wait())) })
                .is_pending()
        );
        let status = second.block_on(once_waiting(child.wait(), || drop(input)));
        assert!(status.unwrap().success());
    });
}

#[test]
fn a_child_is_awaited_with_no_free_descriptor() {
    alone("a_child_is_awaited_with_no_free_descriptor", |runtime| {
        let mut child = cat(&runtime);
        let (input, _all) = (child.stdin.take(), use_up_descriptors());
        let status = runtime.block_on(once_waiting(child.wait(), || drop(input)));
        assert!(status.unwrap().success());
    });
}

#[test]
#[cfg(target_os = "linux")]
fn dropped_children_are_reaped_without_a_thread_each() {
    alone(
        "dropped_children_are_reaped_without_a_thread_each",
        |runtime| {
            let threads = count("/proc/self/task");
            let orphan =
                |mut child: tokio::process::Child| (child.id().unwrap(), child.stdin.take());
            let (ids, inputs): (Vec<_>, Vec<_>) = (0..20).map(|_| orphan(cat(&runtime))).unzip();
            assert!(count("/proc/self/task") <= threads + 1);
            drop(inputs);
            while ids
                .iter()
                .any(|id| fs::exists(format!("/proc/{id}")).unwrap())
            {
                // tokio reaps them whenever its driver runs.
                runtime.block_on(async { tokio::time::sleep(std::time::Duration::ZERO).await });
            }
        },
    );
}
