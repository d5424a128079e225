//! The descriptors, threads and processor time that a multi-thread runtime takes.
#![cfg(target_os = "linux")]

mod support;

use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{fs, thread};

use futures::future::try_join_all;
use tokio::io::AsyncReadExt;
use tokio::net::{UdpSocket, UnixStream};
use tokio::runtime::{Builder, Handle};
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use support::process::{count, in_own_process, use_up_descriptors};
use support::{multi_thread, once_waiting, run_tasks, spawn_and_poll, wait_until, with_workers};

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn a_block_on_adds_no_descriptor() {
    in_own_process("a_block_on_adds_no_descriptor", || {
        const THREADS: usize = 50;
        let runtime = multi_thread();
        let socket = runtime.block_on(UdpSocket::bind("127.0.0.1:0")).unwrap();
        let sender = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let (before, all_wait) = (count("/proc/self/fd"), Barrier::new(THREADS + 1));
        let read = || async {
            let mut buffer = [0];
            let read = timeout(HOUR, socket.recv(&mut buffer));
            futures::join!(read, async { all_wait.wait() }).0
        };
        let during = thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| runtime.handle().block_on(read()).unwrap().unwrap());
            }
            all_wait.wait();
            let during = count("/proc/self/fd");
            for _ in 0..THREADS {
                sender.send_to(&[7], socket.local_addr().unwrap()).unwrap();
            }
            during
        });
        assert_eq!(during, before);
    });
}

#[test]
fn a_worker_adds_no_descriptor() {
    in_own_process("a_worker_adds_no_descriptor", || {
        let [one, many] = [1, 16].map(|workers| {
            let runtime = with_workers(workers);
            let wait = || async {
                let (mut near, far) = UnixStream::pair().unwrap();
                once_waiting(near.read(&mut [0]), || drop(far))
                    .await
                    .unwrap();
                sleep(Duration::from_millis(1)).await;
            };
            let tasks = (0..32).map(|_| runtime.spawn(wait()));
            runtime.block_on(try_join_all(tasks)).unwrap();
            count("/proc/self/fd")
        });
        assert_eq!(many, one);
    });
}

#[test]
fn a_read_needs_no_free_descriptor() {
    in_own_process("a_read_needs_no_free_descriptor", || {
        let runtime = multi_thread();
        let [in_main, in_task, in_place, in_job] = [(); 4].map(|()| {
            let _entered = runtime.enter();
            let (mut near, far) = UnixStream::pair().unwrap();
            // Closing either end would free a descriptor.
            let far = Arc::new(far.into_std().unwrap());
            async move {
                let writer = far.clone();
                let write = move || std::io::Write::write_all(&mut &*writer, &[7]).unwrap();
                assert_eq!(once_waiting(near.read_u8(), write).await.unwrap(), 7);
                (near, far)
            }
        });
        let _all = use_up_descriptors();
        let _first = runtime.block_on(in_main);
        let others = [
            runtime.spawn(in_task),
            runtime.spawn(async { block_in_place(|| Handle::current().block_on(in_place)) }),
            runtime.spawn_blocking(|| Handle::current().block_on(in_job)),
        ];
        runtime.block_on(try_join_all(others)).unwrap();
    });
}

#[test]
fn build_fails_if_some_workers_cannot_start() {
    in_own_process("build_fails_if_some_workers_cannot_start", || {
        const STACK: u64 = 1 << 30;
        // Room for two stacks, above what is mapped now: a sanitizer maps terabytes.
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let kib = status
            .split_whitespace()
            .skip_while(|it| *it != "VmSize:")
            .nth(1);
        let bytes = kib.unwrap().parse::<u64>().unwrap() * 1024 + STACK * 5 / 2;
        let limit = libc::rlimit {
            rlim_cur: bytes,
            rlim_max: bytes,
        };
        // SAFETY: the pointer is to a live `rlimit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);

        let threads = count("/proc/self/task");
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(4).thread_stack_size(STACK as usize);
        assert!(builder.enable_all().build().is_err());
        wait_until(|| count("/proc/self/task") == threads);
    });
}

/// The state of each other thread, and its counts of context switches.
fn other_threads() -> Vec<String> {
    let own = fs::canonicalize("/proc/thread-self").unwrap();
    let mut lines = Vec::new();
    for folder in fs::read_dir(own.parent().unwrap()).unwrap() {
        let folder = folder.unwrap().path();
        if folder != own {
            // The thread may have ended.
            let status = fs::read_to_string(folder.join("status")).unwrap_or_default();
            let is_wanted = |it: &&str| it.starts_with("State:") || it.contains("ctxt_switches:");
            lines.extend(status.lines().filter(is_wanted).map(String::from));
        }
    }
    lines
}

#[test]
fn an_idle_runtime_makes_no_context_switches() {
    in_own_process("an_idle_runtime_makes_no_context_switches", || {
        let runtime = with_workers(4);
        spawn_and_poll(&runtime, async {
            let (mut near, _far) = UnixStream::pair().unwrap();
            timeout(HOUR, near.read_u8()).await
        });
        run_tasks(&runtime, 100);
        // The workers may take any time to settle, but must then sleep through two seconds.
        wait_until(|| {
            let before = other_threads();
            assert!(before.iter().any(|it| it.contains("ctxt_switches:")));
            let is_quiet = |_| {
                thread::sleep(Duration::from_millis(100));
                other_threads() == before
            };
            !before.iter().any(|it| it.contains("running")) && (0..20).all(is_quiet)
        });
    });
}
