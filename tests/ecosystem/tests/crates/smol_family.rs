//! The crates that smol re-exports. They bring their own threads, and need no adapter.

use std::cell::Cell;
use std::net::TcpListener;
use std::process::Stdio;
use std::rc::Rc;
use std::time::Instant;

use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use runq_exec::{net::TcpStream, scope, spawn, yield_now};

use crate::support::{MOMENT, run};

#[test]
fn async_channel_keeps_order_under_back_pressure() {
    run(async || {
        let (sender, receiver) = async_channel::bounded(1);
        spawn(async move {
            for n in 0..100 {
                sender.send(n).await.unwrap();
            }
        });
        assert_eq!(receiver.collect::<Vec<u32>>().await, Vec::from_iter(0..100));
    });
}

#[test]
fn a_ready_channel_takes_nothing_from_the_budget() {
    run(async || {
        let (sender, receiver) = async_channel::unbounded();
        let neighbour_ran = Rc::new(Cell::new(false));
        let flag = neighbour_ran.clone();
        spawn(async move { flag.set(true) });
        for n in 0..1000 {
            sender.send(n).await.unwrap();
            receiver.recv().await.unwrap();
        }
        assert!(!neighbour_ran.get());
    });
}

#[test]
fn async_locks_mutex_is_held_across_a_yield() {
    run(async || {
        let count = async_lock::Mutex::new(0);
        scope(async |s| {
            for _ in 0..10 {
                s.spawn(async {
                    let mut count = count.lock().await;
                    let before = *count;
                    yield_now().await;
                    *count = before + 1;
                });
            }
        })
        .await;
        assert_eq!(count.into_inner(), 10);
    });
}

#[test]
fn async_ios_timer_fires() {
    run(async || {
        let start = Instant::now();
        async_io::Timer::after(MOMENT).await;
        assert!(start.elapsed() >= MOMENT);
    });
}

#[test]
fn async_ios_socket_hears_ours() {
    run(async || {
        let listener = async_io::Async::<TcpListener>::bind(([127, 0, 0, 1], 0)).unwrap();
        let address = listener.get_ref().local_addr().unwrap();
        spawn(async move { TcpStream::connect(address).await?.write_all(b"hi").await });
        let (mut stream, _) = listener.accept().await.unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "hi");
    });
}

#[test]
fn async_fs_reads_back_what_it_wrote() {
    run(async || {
        let path = format!("{}/{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
        async_fs::write(&path, "kept").await.unwrap();
        assert_eq!(async_fs::read_to_string(&path).await.unwrap(), "kept");
        async_fs::remove_file(&path).await.unwrap();
    });
}

#[test]
fn async_process_pipes_through_a_child_and_reaps_it() {
    run(async || {
        let mut cat = async_process::Command::new("cat");
        let mut child = cat
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(b"hi").await.unwrap();
        let output = child.output().await.unwrap();
        assert!(output.status.success());
        assert_eq!(output.stdout, b"hi");
    });
}
