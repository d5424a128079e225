//! The programs that the stored tokens were made for. Each logs all that it can see of its schedule.
//!
//! A token names tasks, polls and questions by their places in a program, so these must not change.

use std::fmt::Display;
use std::future::{poll_fn, ready};
use std::io;
use std::pin::pin;
use std::task::Waker;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::task::LocalSpawnExt;
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use runq_exec::net::{TcpListener, TcpStream, UdpSocket};
use runq_exec::pool::LocalPool;
use runq_exec::sim::{self, Faults};
use runq_exec::time::{Instant, sleep, timeout};
use runq_exec::{Group, Turn, join, scope, select, spawn, spawn_blocking, yield_now};
use runq_exec_tests::Log;

const MS: Duration = Duration::from_millis(1);

/// A log whose events say when they happened.
#[derive(Clone)]
struct TimedLog {
    log: Log,
    start: Instant,
}

impl TimedLog {
    fn new(log: Log) -> Self {
        let start = Instant::now();
        Self { log, start }
    }

    fn push(&self, event: impl Display) {
        let micros = self.start.elapsed().as_micros();
        self.log.push(format_args!("{event}@{micros}"));
    }
}

pub async fn tasks(log: Log) {
    let nested = log.clone();
    let parent = spawn(async move {
        let child = spawn(nested.yielder("child", 2));
        nested.yielder("parent", 2).await;
        child.await.unwrap();
    });
    let others = ["a", "b"].map(|name| spawn(log.yielder(name, 3)));
    parent.await.unwrap();
    for task in others {
        task.await.unwrap();
    }
}

/// Ends without waiting for its tasks, so one that is held may never run.
pub async fn detached(log: Log) {
    spawn(log.yielder("a", 2));
    spawn(log.yielder("b", 2));
    log.yielder("main", 4).await;
}

pub async fn draws(log: Log) {
    let tasks = ["a", "b"].map(|name| {
        let log = log.clone();
        spawn(async move {
            log.push(format_args!("{name}{}", sim::random()));
            yield_now().await;
            log.push(format_args!("{name}{}", sim::random_range(10..1000)));
        })
    });
    for task in tasks {
        task.await.unwrap();
    }
}

pub async fn combinators(log: Log) {
    let other = spawn(log.yielder("other", 3));
    for _ in 0..2 {
        log.push(select! { n = ready(0) => n, n = ready(1) => n, n = ready(2) => n });
        join!(log.yielder("x", 2), log.yielder("y", 2));
    }
    scope(async |s| drop(["a", "b", "c"].map(|name| s.spawn(log.yielder(name, 2))))).await;
    log.push(sim::choose(5));
    other.await.unwrap();
}

/// Schedule 1 has four points at which to cancel.
pub async fn cancels(log: Log) {
    let other = spawn(sim::cancellable(log.yielder("other", 3)));
    log.push(sim::cancellable(log.yielder("main", 3)).await.is_some());
    log.push(other.await.unwrap().is_some());
}

pub async fn wakers(log: Log) {
    let tasks = ["a", "b"].map(|name| {
        let log = log.clone();
        spawn(async move {
            let mut work = pin!(async {
                spawn(log.yielder("child", 2)).await.unwrap();
                yield_now().await;
            });
            let mut last = None::<Waker>;
            poll_fn(|cx| {
                let last = last.replace(cx.waker().clone());
                let is_new = last.is_some_and(|last| !last.will_wake(cx.waker()));
                log.push(format_args!("{name}:{is_new}"));
                work.as_mut().poll(cx)
            })
            .await;
        })
    });
    for task in tasks {
        task.await.unwrap();
    }
}

pub async fn timers(log: Log) {
    let log = TimedLog::new(log);
    let timer = |(name, millis): (&'static str, u32)| {
        let log = log.clone();
        async move {
            sleep(millis * MS).await;
            log.push(name);
        }
    };
    let tasks = [("a", 2), ("b", 2), ("c", 5)].map(|it| spawn(timer(it)));
    log.push(timeout(MS, log.log.yielder("busy", 3)).await.is_ok());
    let together = [("x", 3), ("y", 3), ("z", 3)].map(timer);
    FuturesUnordered::from_iter(together).count().await;
    for task in tasks {
        task.await.unwrap();
    }
}

pub async fn blocking(log: Log) {
    let jobs = ["first", "second"].map(|name| {
        let log = log.clone();
        spawn_blocking(move || log.push(name))
    });
    spawn(log.yielder("task", 3)).await.unwrap();
    for job in jobs {
        log.after(job, "joined").await;
    }
}

pub async fn groups(log: Log) {
    let exclusive = Group::builder().exclusive().turn(Turn::Polls(2)).build();
    let urgent = Group::builder().priority(1).build();
    let inner = Group::builder().turn(Turn::Length).build_in(&exclusive);
    let paused = Group::builder().build();
    paused.pause();
    paused.spawn(log.yielder("paused", 2));
    for name in ["a", "b", "c"] {
        exclusive.spawn(log.yielder(name, 3));
    }
    inner.spawn(log.yielder("inner", 2));
    urgent.spawn(log.yielder("urgent", 2));
    log.yielder("main", 3).await;
    paused.resume();
    for group in [exclusive, urgent, paused] {
        group.join().await;
    }
}

pub fn pool(log: Log) {
    let mut pool = LocalPool::new();
    for name in ["a", "b", "c"] {
        let (log, spawner) = (log.clone(), pool.spawner());
        let parent = async move {
            spawner.spawn_local(log.yielder("child", 2)).unwrap();
            log.yielder(name, 3).await;
        };
        pool.spawner().spawn_local(parent).unwrap();
    }
    pool.run_until(log.yielder("main", 2));
    log.push(pool.try_run_one());
    pool.run();
}

/// Sends back what it reads, until the stream ends.
async fn echo(log: TimedLog, mut stream: TcpStream) -> io::Result<()> {
    let mut buffer = [0; 16];
    loop {
        let count = stream.read(&mut buffer).await?;
        log.push(format_args!("server:{count}"));
        if count == 0 {
            return Ok(());
        }
        stream.write_all(&buffer[..count]).await?;
    }
}

async fn serve(log: TimedLog, listener: TcpListener) {
    while let Ok((stream, peer)) = listener.accept().await {
        log.push(peer);
        spawn(echo(log.clone(), stream));
    }
}

async fn call(log: &TimedLog, address: &str) -> io::Result<()> {
    let mut stream = TcpStream::connect(address).await?;
    stream.write_all(b"ping").await?;
    stream.write_all(b"pong").await?;
    stream.close().await?;
    loop {
        let count = stream.read(&mut [0; 16]).await?;
        log.push(format_args!("client:{count}"));
        if count == 0 {
            return Ok(());
        }
    }
}

pub async fn tcp(log: Log) {
    let log = TimedLog::new(log);
    let listener = TcpListener::bind("127.0.0.1:80").await.unwrap();
    spawn(serve(log.clone(), listener));
    let clients = [log.clone(), log]
        .map(|log| spawn(async move { call(&log, "127.0.0.1:80").await.unwrap() }));
    for client in clients {
        client.await.unwrap();
    }
}

pub async fn udp(log: Log) {
    let log = TimedLog::new(log);
    let receiver_log = log.clone();
    sim::host("receiver", move || {
        let log = receiver_log.clone();
        async move {
            let (socket, mut byte) = (UdpSocket::bind("0.0.0.0:53").await.unwrap(), [0]);
            while let Ok((_, peer)) = socket.recv_from(&mut byte).await {
                log.push(format_args!("{}:{peer}", byte[0]));
            }
        }
    });
    let faults = Faults::new().lost_datagrams().repeated_datagrams();
    sim::set_faults(faults.reordered_datagrams());
    let socket = UdpSocket::bind("0.0.0.0:0").await.unwrap();
    for byte in 0..4 {
        socket.send_to(&[byte], "receiver:53").await.unwrap();
    }
    sleep(2000 * MS).await;
}

pub async fn hosts(log: Log) {
    let log = TimedLog::new(log);
    let server_log = log.clone();
    let server = sim::host("server", move || {
        let log = server_log.clone();
        async move {
            log.push("boot");
            serve(log, TcpListener::bind("0.0.0.0:80").await.unwrap()).await;
        }
    });
    let client_log = log.clone();
    sim::host("client", move || {
        let log = client_log.clone();
        async move { log.push(call(&log, "server:80").await.is_ok()) }
    });
    let faults = Faults::new().latency(MS..=8 * MS).partitions(64 * MS);
    sim::set_faults(faults.crashes(20 * MS).max_outages(2));
    for _ in 0..2 {
        let outcome = timeout(100 * MS, call(&log, "server:80")).await;
        log.push(outcome.map_or("late", |it| it.map_or("failed", |()| "served")));
        server.restart();
    }
}

/// Small enough to search to the end, yet some of its schedules have too many deviations to write.
pub async fn chain(log: Log) {
    let other = spawn(log.yielder("other", 2));
    log.yielder("main", 2).await;
    other.await.unwrap();
    log.push((0..24).take_while(|_| sim::choose(2) == 1).count());
}
