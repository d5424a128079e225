//! One task blocks its thread on a quiet runtime, whose other worker is free.
//!
//! Each function blocks once, and returns how long after it was due each other thing ran.

use std::io::Write;
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use tokio::io::AsyncReadExt;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, sleep_until};

use crate::as_task;
use crate::sockets::listen;

const BLOCK: Duration = Duration::from_millis(200);

/// Comes before each block, so that the workers have gone to sleep.
const QUIET: Duration = Duration::from_millis(30);

/// When things fall due, from the start of the block. None is due together with the blocker.
fn offsets() -> impl Iterator<Item = Duration> {
    (1..50).map(|n| BLOCK * n / 50)
}

async fn join<T>(handles: Vec<JoinHandle<T>>) -> Vec<T> {
    let mut outputs = Vec::new();
    for handle in handles {
        outputs.push(handle.await.expect("a task failed"));
    }
    outputs
}

/// A timer wakes the blocker. It first wakes one task or, every second time, spawns one.
pub fn tasks(runtime: &Runtime, block: u64) -> Vec<Duration> {
    as_task(runtime, async move {
        let (wake, woken) = oneshot::channel::<Instant>();
        let victim = async { woken.await.expect("the blocker is gone").elapsed() };
        let victim = if block.is_multiple_of(2) {
            let victim = tokio::spawn(victim);
            sleep(QUIET).await;
            victim
        } else {
            sleep(QUIET).await;
            tokio::spawn(victim)
        };
        wake.send(Instant::now()).expect("the victim is gone");
        thread::sleep(BLOCK);
        join(vec![victim]).await
    })
}

/// A timer wakes the blocker, and other tasks' timers fall due while it blocks.
pub fn timers(runtime: &Runtime, _: u64) -> Vec<Duration> {
    as_task(runtime, async {
        let start = Instant::now() + QUIET;
        let victim = |offset| {
            let due: Instant = start + offset;
            tokio::spawn(async move {
                sleep_until(due.into()).await;
                due.elapsed()
            })
        };
        let victims = offsets().map(victim).collect();
        sleep_until(start.into()).await;
        thread::sleep(BLOCK);
        join(victims).await
    })
}

/// A server's first request blocks. A delay is from a later `connect` until its request is read.
pub fn connections(runtime: &Runtime, _: u64) -> Vec<Duration> {
    let (listener, address) = runtime.block_on(async { listen() });
    let server = runtime.spawn(async move {
        let mut handlers = Vec::new();
        for index in 0..=offsets().count() {
            let (mut stream, _) = listener.accept().await.expect("cannot accept");
            handlers.push(tokio::spawn(async move {
                stream.read_u8().await.expect("cannot read");
                if index == 0 {
                    thread::sleep(BLOCK);
                }
                Instant::now()
            }));
        }
        join(handlers).await
    });
    let connect = || TcpStream::connect(address).expect("cannot connect");
    let request = |mut stream: TcpStream| stream.write_all(&[0]).expect("cannot write");
    let blocker = connect();
    thread::sleep(QUIET);
    request(blocker);
    let start = Instant::now();
    let victim = |offset: Duration| {
        thread::sleep(offset.saturating_sub(start.elapsed()));
        // This thread's own lateness is not the runtime's.
        let due = Instant::now();
        request(connect());
        due
    };
    let due: Vec<_> = offsets().map(victim).collect();
    let read = runtime.block_on(server).expect("the server failed");
    let victims = read.into_iter().skip(1).zip(due);
    victims.map(|(read, due)| read - due).collect()
}
