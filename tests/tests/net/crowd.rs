//! Ten thousand connections at once. The server and its clients each have a process.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::process::Command;
use std::rc::Rc;
use std::{env, fs};

use futures::future::try_join_all;
use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use runq_exec::net::{TcpListener, TcpStream, UnixStream};
use runq_exec::{Budget, Executor, block_on, spawn};
use runq_exec_tests::in_child_process;

use crate::support::{ANY_PORT, limit_descriptors, pattern};

const CONNECTIONS: usize = 10_000;
/// Set in the clients' process.
const SERVER_ADDR: &str = "RUNQ_TEST_SERVER_ADDR";

#[test]
fn ten_thousand_connections_echo_and_leave_nothing_behind() {
    in_child_process(|| {
        limit_descriptors(CONNECTIONS as u64 + 100);
        match env::var(SERVER_ADDR) {
            Ok(addr) => block_on(clients(addr.parse().unwrap())).unwrap(),
            Err(_) => server(),
        }
    });
}

#[test]
fn an_event_behind_thousands_that_wake_nobody_is_seen_in_the_same_tick() {
    const UNAWAITED: usize = 4_000;
    in_child_process(|| {
        limit_descriptors(2 * UNAWAITED as u64 + 100);
        let executor = Executor::fair();
        let _entered = executor.enter();
        let pair = || UnixStream::pair().unwrap();
        let (unawaited, peers): (Vec<_>, Vec<_>) = (0..UNAWAITED).map(|_| pair()).unzip();
        for stream in &unawaited {
            assert!(stream.readable().now_or_never().is_none());
        }
        let (awaited, last_peer) = pair();
        executor.spawn(async move { awaited.readable().await.unwrap() });
        assert!(!executor.tick(Budget::Polls(10)).is_done());

        drop(peers);
        drop(last_peer);
        assert!(executor.tick(Budget::Polls(10)).is_done());
    });
}

#[derive(Default)]
struct Tally {
    open: Cell<usize>,
    peak: Cell<usize>,
    resets: Cell<usize>,
}

fn open_descriptors() -> Vec<String> {
    let entries = fs::read_dir("/proc/self/fd").unwrap();
    let targets = entries.filter_map(|entry| fs::read_link(entry.unwrap().path()).ok());
    targets.map(|target| target.display().to_string()).collect()
}

fn open_sockets() -> usize {
    let descriptors = open_descriptors();
    descriptors
        .iter()
        .filter(|name| name.starts_with("socket:"))
        .count()
}

fn server() {
    let (descriptors, sockets) = (open_descriptors().len(), open_sockets());
    let executor = Executor::fair();
    let listener = executor.block_on(TcpListener::bind(ANY_PORT)).unwrap();
    let mut clients = Command::new(env::current_exe().unwrap())
        .args(env::args_os().skip(1))
        .env(SERVER_ADDR, listener.local_addr().unwrap().to_string())
        .spawn()
        .unwrap();

    let tally = Rc::new(Tally::default());
    executor.block_on(async {
        for _ in 0..CONNECTIONS {
            spawn(echo(listener.accept().await.unwrap().0, tally.clone()));
        }
    });
    drop(listener);
    // It returns only when no task is left.
    executor.run();
    assert!(clients.wait().unwrap().success());

    assert_eq!(tally.peak.get(), CONNECTIONS);
    assert_eq!(tally.open.get(), 0);
    assert_eq!(tally.resets.get(), CONNECTIONS.div_ceil(3));
    assert_eq!(Rc::strong_count(&tally), 1);
    assert_eq!(open_sockets(), sockets);
    drop(executor);
    assert_eq!(open_descriptors().len(), descriptors);
}

async fn echo(mut stream: TcpStream, tally: Rc<Tally>) {
    tally.open.update(|open| open + 1);
    tally.peak.update(|peak| peak.max(tally.open.get()));
    let (reader, mut writer) = TcpStream::split(&mut stream);
    let reader = futures::io::BufReader::with_capacity(1024, reader);
    if let Err(error) = futures::io::copy_buf(reader, &mut writer).await {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        tally.resets.update(|resets| resets + 1);
    }
    tally.open.update(|open| open - 1);
}

async fn clients(server: SocketAddr) -> io::Result<()> {
    let mut streams = Vec::new();
    // In batches that fit any backlog. None closes before the server has answered them all.
    for first in (0..CONNECTIONS).step_by(100) {
        let batch = (first..first + 100).map(async |client| {
            let mut stream = TcpStream::connect(server).await?;
            round_trip(&mut stream, &pattern(client, 64)).await?;
            io::Result::Ok(stream)
        });
        streams.extend(try_join_all(batch).await?);
    }
    let tasks: Vec<_> = (0..)
        .zip(streams)
        .map(|(client, stream)| spawn(finish(client, stream)))
        .collect();
    for task in tasks {
        task.await.unwrap()?;
    }
    Ok(())
}

async fn round_trip(stream: &mut TcpStream, message: &[u8]) -> io::Result<()> {
    stream.write_all(message).await?;
    let mut echoed = vec![0; message.len()];
    stream.read_exact(&mut echoed).await?;
    assert_eq!(echoed, message);
    Ok(())
}

/// A third of the clients reset, a third half-close before they read, and a third just close.
async fn finish(client: usize, mut stream: TcpStream) -> io::Result<()> {
    let message = pattern(client, 1 + client % 1500);
    match client % 3 {
        0 => {
            stream.write_all(&message).await?;
            stream.set_zero_linger()
        }
        1 => {
            stream.write_all(&message).await?;
            stream.close().await?;
            let mut echoed = Vec::new();
            stream.read_to_end(&mut echoed).await?;
            assert_eq!(echoed, message);
            Ok(())
        }
        _ => round_trip(&mut stream, &message).await,
    }
}
