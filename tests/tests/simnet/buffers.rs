//! Calls wait, writes are short and resets lose bytes, wherever they could on Linux and only there.

use std::cell::Cell;
use std::future::poll_fn;
use std::io::{ErrorKind, IoSlice};
use std::pin::Pin;
use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use runq_exec::net::{TcpListener, TcpSocket, TcpStream};
use runq_exec::time::sleep;
use runq_exec::{join, sim, spawn};

use crate::support::*;

const BUDGET: &str = "budget run out";
const LOSS: &str = "unsent at its reset";

/// Does `work` unless a flag says that it is done, twice at once.
async fn do_once(work: impl AsyncFn()) {
    let (is_done, times) = (Cell::new(false), Cell::new(0));
    let attempt = || async {
        if !is_done.get() {
            times.set(times.get() + 1);
            work().await;
            is_done.set(true);
        }
    };
    // Unlike ours, this `join` lends no part of the budget and makes no choice.
    futures::future::join(attempt(), attempt()).await;
    assert_eq!(times.get(), 1);
}

#[test]
fn a_race_across_write_all_is_found() {
    let test = || async {
        let is_greeted = std::rc::Rc::new(Cell::new(false));
        let greeters = [pair().await, pair().await].map(|(mut client, server)| {
            let is_greeted = is_greeted.clone();
            spawn(async move {
                let (_server, greets) = (server, !is_greeted.get());
                if greets {
                    client.write_all(b"hello").await.unwrap();
                    is_greeted.set(true);
                }
                greets
            })
        });
        let [first, second] = greeters;
        assert_ne!(first.await.unwrap(), second.await.unwrap());
    };
    assert_says(&sim().exhaustive().check(test).unwrap_err(), BUDGET);
}

#[test]
fn a_race_across_any_other_call_is_found() {
    for call in 0..7 {
        let test = || async {
            let listener = TcpListener::bind(ANY_PORT).await.unwrap();
            let addr = listener.local_addr().unwrap();
            let stream = TcpStream::connect(addr).await.unwrap();
            let (sender, receiver) = udp_pair().await;
            for _ in 0..2 {
                sender.try_send(b"x").unwrap();
                TcpStream::connect(addr).await.unwrap();
            }
            do_once(async || match call {
                0 => drop(listener.accept().await.unwrap()),
                1 => drop(poll_fn(|cx| listener.poll_accept(cx)).await.unwrap()),
                2 => drop(TcpStream::connect(addr).await.unwrap()),
                3 => stream.writable().await.unwrap(),
                4 => assert_eq!(sender.send(b"x").await.unwrap(), 1),
                5 => assert_eq!(receiver.recv(&mut [0]).await.unwrap(), 1),
                _ => assert_eq!(receiver.peek(&mut [0]).await.unwrap(), 1),
            })
            .await;
        };
        found(BUDGET, test);
    }
}

/// One write, by one of `WAYS` ways.
async fn write(way: usize, mut stream: TcpStream, bytes: &[u8]) -> usize {
    let (head, tail) = bytes.split_at(7);
    let parts = [head, tail].map(IoSlice::new);
    let count = match way {
        0 => stream.write(bytes).await,
        1 => stream.write_vectored(&parts).await,
        2 => stream.try_write(bytes),
        3 => stream.try_write_vectored(&parts),
        4 => stream.into_split().1.write(bytes).await,
        5 => tokio::io::AsyncWriteExt::write(&mut stream, bytes).await,
        _ => {
            let mut io = runq_exec::hyper::Io::new(stream);
            poll_fn(|cx| hyper::rt::Write::poll_write(Pin::new(&mut io), cx, bytes)).await
        }
    };
    count.unwrap()
}

const WAYS: usize = 7;

#[test]
fn every_way_to_write_may_be_short_only_past_the_least_buffer() {
    for way in 0..WAYS {
        let is_whole = |len| async move {
            let (client, _server) = pair().await;
            assert_eq!(write(way, client, &vec![0; len]).await, len);
        };
        always(|| is_whole(16_384));
        found("take only 16384 of 16385 bytes", || is_whole(16_385));
    }
}

async fn send_three_blocks(ignores_count: bool) {
    let (mut client, server) = pair().await;
    let reader = spawn(rest(server));
    for _ in 0..3 {
        match ignores_count {
            true => drop(client.write(&[0; 60_000]).await.unwrap()),
            false => client.write_all(&[0; 60_000]).await.unwrap(),
        }
    }
    drop(client);
    assert_eq!(reader.await.unwrap().len(), 180_000);
}

#[test]
fn an_ignored_short_write_is_found() {
    found("take only", || send_three_blocks(true));
    passes(|| send_three_blocks(false));
}

#[test]
fn a_small_write_may_wait_behind_unacknowledged_bytes() {
    let test = |pause| async move {
        let (client, _server) = pair().await;
        client.try_write(&[0; 16_384]).unwrap();
        sleep(pause).await;
        client.try_write(b"x").unwrap();
    };
    found("find the send buffer full", || test(MS));
    always(|| test(SECOND));
}

#[test]
fn a_buffer_that_the_peer_has_emptied_is_not_full() {
    passes(|| async {
        let (client, mut server) = pair().await;
        let count = client.try_write(&[0; 20_000]).unwrap();
        server.read_exact(&mut vec![0; count]).await.unwrap();
        assert_eq!(client.try_write(b"more").unwrap(), 4);
    });
}

#[test]
fn a_buffer_that_was_asked_for_has_its_room() {
    always(|| async {
        let listener = TcpListener::bind(ANY_PORT).await.unwrap();
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_send_buffer_size(100_000).unwrap();
        let client = socket.connect(listener.local_addr().unwrap()).await;
        assert_eq!(client.unwrap().try_write(&[0; 100_000]).unwrap(), 100_000);
    });
}

#[test]
fn a_long_write_needs_no_reader_and_few_schedules() {
    let test = || async {
        let (mut client, _server) = pair().await;
        let count = client.try_write(&[0; 60_000]).unwrap();
        client.write_all(&[0; 60_000][count..]).await.unwrap();
    };
    let summary = sim().exhaustive().check(test).unwrap();
    assert!(
        summary.is_complete() && summary.schedules() < 1000,
        "{summary}"
    );
}

#[derive(Clone, Copy, PartialEq)]
enum Close {
    WithByteUnread,
    WithZeroLinger,
    BeforeLateByte,
    AfterReadingAll,
}

const RESETS: [Close; 3] = [
    Close::WithByteUnread,
    Close::WithZeroLinger,
    Close::BeforeLateByte,
];

/// The client must get the whole of a reply of `len` bytes.
async fn reply(len: usize, close: Close, is_remote: bool) {
    let serve = move || async move {
        let listener = TcpListener::bind("0.0.0.0:80").await.unwrap();
        let (mut stream, _) = listener.accept().await.unwrap();
        // A reset before the client has woken would fail its `connect`.
        sleep(MS * 5).await;
        match close {
            Close::WithByteUnread => drop(stream.peek(&mut [0]).await.unwrap()),
            Close::WithZeroLinger => stream.set_zero_linger().unwrap(),
            Close::BeforeLateByte | Close::AfterReadingAll => {}
        }
        stream.write_all(&vec![0; len]).await.unwrap();
        if close == Close::AfterReadingAll {
            stream.close().await.unwrap();
            rest(stream).await;
        }
    };
    match is_remote {
        true => drop(sim::host("server", serve)),
        false => drop(spawn(serve())),
    }
    sleep(MS).await;
    let name = if is_remote { "server" } else { "localhost" };
    let mut stream = TcpStream::connect((name, 80)).await.unwrap();
    if close == Close::BeforeLateByte {
        stream.readable().await.unwrap();
    }
    if close != Close::WithZeroLinger {
        stream.write_all(b"x").await.unwrap();
    }
    stream.read_exact(&mut vec![0; len]).await.unwrap();
}

#[test]
fn a_reset_may_truncate_a_long_reply() {
    for is_remote in [false, true] {
        for close in RESETS {
            let failure = found(LOSS, || reply(200_000, close, is_remote));
            assert_says(&failure, "ConnectionReset");
        }
        passes(|| reply(200_000, Close::AfterReadingAll, is_remote));
    }
}

#[test]
fn a_reset_spares_a_reply_that_has_surely_left() {
    for is_remote in [false, true] {
        for close in RESETS {
            passes(|| reply(14_480, close, is_remote));
        }
    }
}

/// Writes a byte twice and aborts. Both must arrive.
async fn write_twice(between: impl AsyncFnOnce(&mut TcpStream, &mut TcpStream), pause: Duration) {
    let (mut client, mut server) = pair().await;
    server.try_write(b"a").unwrap();
    client.read_exact(&mut [0]).await.unwrap();
    between(&mut client, &mut server).await;
    server.try_write(b"b").unwrap();
    sleep(pause).await;
    server.set_zero_linger().unwrap();
    drop(server);
    client.read_exact(&mut [0]).await.unwrap();
    assert_eq!(
        kind(client.read(&mut [0]).await),
        ErrorKind::ConnectionReset
    );
}

#[test]
fn a_reset_may_lose_a_write_that_waits_for_an_acknowledgement() {
    found(LOSS, || write_twice(async |_, _| {}, MS));
    always(|| write_twice(async |_, _| {}, SECOND));
    always(|| write_twice(async |_, server| server.set_nodelay(true).unwrap(), MS));
    always(|| write_twice(async |client, server| answer(client, server).await, MS));
}

async fn answer(from: &mut TcpStream, to: &mut TcpStream) {
    let mut byte = [0];
    let (sent, received) = join!(biased; from.write_all(b"!"), to.read_exact(&mut byte));
    sent.and(received).unwrap();
}

#[test]
fn a_reset_spares_what_a_peek_has_shown() {
    passes(|| async {
        let (mut client, mut server) = pair().await;
        server.write_all(&[0; 50_000]).await.unwrap();
        let seen = client.peek(&mut [0; 50_000]).await.unwrap();
        server.set_zero_linger().unwrap();
        drop(server);
        let read = client.read(&mut [0; 50_000]).now_or_never();
        assert!(read.unwrap().unwrap() >= seen);
    });
}
