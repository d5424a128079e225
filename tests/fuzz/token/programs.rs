//! Programs that never panic, and that together meet each kind of choice that a token can make.

use std::cell::RefCell;
use std::fmt::Debug;
use std::future::ready;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use futures_util::{AsyncReadExt, AsyncWriteExt};
use runq_exec::net::{TcpListener, TcpStream, UdpSocket};
use runq_exec::sim::{self, Faults};
use runq_exec::tag::Tags;
use runq_exec::time::{sleep, timeout};
use runq_exec::{Group, join, scope, select, spawn, yield_now};

pub type Log = Rc<RefCell<Vec<String>>>;

const TICK: Duration = Duration::from_millis(1);

fn note(log: &Log, event: impl Debug) {
    log.borrow_mut().push(format!("{event:?}"));
}

pub async fn run(program: usize, log: &Log) {
    match program {
        0..=2 => choices(log).await,
        3 => missed_signal(log).await,
        _ => network(log).await,
    }
}

async fn choices(log: &Log) {
    let group = Group::builder().priority(1).exclusive().build();
    let tasks = [0, 1, 2, 3].map(|name| {
        let log = log.clone();
        let task = async move {
            note(&log, (name, sim::choose(3), sim::random()));
            yield_now().await;
            note(&log, select! { n = ready(0) => n, n = ready(1) => n });
            note(&log, (name, sim::cancellable(sleep(TICK)).await));
        };
        if name == 3 {
            group.spawn(task)
        } else {
            spawn(task)
        }
    });
    let step = async |name| {
        yield_now().await;
        note(log, name);
    };
    join!(step('a'), step('b'));
    scope(async |scope| {
        scope.spawn(step('c'));
        scope.spawn(step('d'));
    })
    .await;
    for task in tasks {
        task.await.unwrap();
    }
}

/// Deadlocks if the signal comes first, and spins for ever on one choice.
async fn missed_signal(log: &Log) {
    let tags = Tags::new();
    let (theirs, log) = (tags.clone(), log.clone());
    let waiter = spawn(async move { note(&log, theirs.wait("go").await) });
    spawn(async move { tags.signal(&"go") });
    if sim::choose(2) == 1 {
        loop {
            yield_now().await;
        }
    }
    waiter.await.unwrap();
}

async fn network(log: &Log) {
    let faults = Faults::new()
        .latency(TICK..=3 * TICK)
        .partitions(5 * TICK)
        .crashes(2 * TICK);
    sim::set_faults(
        faults
            .lost_datagrams()
            .repeated_datagrams()
            .reordered_datagrams(),
    );
    sim::host("stream", || async { _ = echo_stream().await });
    sim::host("datagram", || async { _ = echo_datagrams().await });
    note(log, timeout(50 * TICK, ask_stream()).await);
    note(log, timeout(50 * TICK, ask_datagrams()).await);
}

async fn echo_stream() -> io::Result<()> {
    let (mut stream, _) = TcpListener::bind("0.0.0.0:7").await?.accept().await?;
    let mut buffer = [0; 8];
    while let count @ 1.. = stream.read(&mut buffer).await? {
        stream.write_all(&buffer[..count]).await?;
    }
    Ok(())
}

async fn ask_stream() -> io::Result<()> {
    let mut stream = TcpStream::connect("stream:7").await?;
    stream.write_all(b"run").await?;
    stream.write_all(b"queue").await?;
    let mut reply = [0; 8];
    stream.read_exact(&mut reply).await?;
    assert_eq!(&reply, b"runqueue");
    Ok(())
}

async fn echo_datagrams() -> io::Result<()> {
    let (socket, mut buffer) = (UdpSocket::bind("0.0.0.0:7").await?, [0]);
    loop {
        let (_, sender) = socket.recv_from(&mut buffer).await?;
        socket.send_to(&buffer, sender).await?;
    }
}

async fn ask_datagrams() -> io::Result<[u8; 2]> {
    let (socket, mut replies) = (UdpSocket::bind("0.0.0.0:0").await?, [0; 2]);
    for byte in [1, 2] {
        socket.send_to(&[byte], "datagram:7").await?;
    }
    for reply in replies.chunks_mut(1) {
        socket.recv_from(reply).await?;
    }
    Ok(replies)
}
