//! Each fault is absent from schedule 1, and is found, shrunk, reported and replayed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt};
use runq_exec::net::TcpStream;
use runq_exec::sim::{self, FailureKind, Faults};
use runq_exec::spawn;
use runq_exec::time::{Instant, sleep, timeout};

use crate::support::*;

async fn one_write_is_one_read() {
    let (mut client, mut server) = pair().await;
    client.write_all(b"a whole message").await.unwrap();
    assert_eq!(server.read(&mut [0; 64]).await.unwrap(), 15);
}

#[test]
fn a_write_is_split_unasked() {
    found("split what 127.0.0.1:", one_write_is_one_read);
    let exhaustive = sim().exhaustive().check(one_write_is_one_read);
    assert_says(&exhaustive.unwrap_err(), "of 15 bytes");
}

#[test]
fn a_peek_is_split_too() {
    found("split what", || async {
        let (mut client, server) = pair().await;
        client.write_all(b"GET ").await.unwrap();
        assert_eq!(server.peek(&mut [0; 4]).await.unwrap(), 4);
    });
}

#[test]
fn writes_are_merged_unasked() {
    found("merge its 1-byte write", || async {
        let (mut client, mut server) = pair().await;
        let reader = spawn(async move { server.read(&mut [0; 64]).await.unwrap() });
        client.write_all(b"a").await.unwrap();
        // A priority keeps any other order of tasks from joining the two.
        let later = runq_exec::Group::builder().priority(-1).build();
        later.spawn(async move { drop(client.write_all(b"b").await) });
        assert_eq!(reader.await.unwrap(), 1);
    });
}

/// The time of a handshake and a ping, which is four packets.
async fn time_to_ping(faults: Faults) -> Duration {
    sim::set_faults(faults);
    echo_host("server");
    let began = Instant::now();
    ping(&mut TcpStream::connect("server:7").await.unwrap())
        .await
        .unwrap();
    began.elapsed()
}

#[test]
fn latency_is_1_ms_unless_asked_for() {
    passes(|| async { assert_eq!(time_to_ping(Faults::new()).await, MS * 4) });
    let slow = Faults::new().latency(MS * 10..=SECOND);
    once(|| async { assert_eq!(time_to_ping(slow).await, MS * 40) });
    found("delay a packet from", || async {
        assert!(time_to_ping(slow).await < SECOND);
    });
}

#[test]
fn latencies_reach_both_ends_of_the_range() {
    let seen = RefCell::new(BTreeSet::new());
    let search = sim().exhaustive().check(|| async {
        sim::set_faults(Faults::new().latency(MS..=MS * 10));
        let ((sender, receiver), began) = (udp_pair().await, Instant::now());
        sender.send(b"x").await.unwrap();
        receiver.readable().await.unwrap();
        seen.borrow_mut().insert(began.elapsed());
    });
    assert!(search.unwrap().is_complete());
    let seen = Vec::from_iter(seen.take());
    assert_eq!((seen.len(), seen[0], seen[7]), (8, MS, MS * 10));
}

#[test]
fn a_partition_is_found() {
    let failure = found("partition test from server for", || async {
        assert!(time_to_ping(Faults::new().partitions(SECOND * 16)).await < SECOND);
    });
    assert_says(&failure, "repair: ");
}

#[test]
fn a_partition_may_be_for_ever() {
    found("partition test from server", || async {
        let faults = Faults::new().partitions(Duration::MAX);
        timeout(SECOND, time_to_ping(faults)).await.unwrap();
    });
}

#[test]
fn a_crash_is_found() {
    let failure = found("crash server for 1s", || async {
        sim::set_faults(Faults::new().crashes(SECOND));
        echo_host("server");
        TcpStream::connect("server:7").await.unwrap();
    });
    assert_says(&failure, "crash: server");
}

#[test]
fn outages_stop_at_their_limit_and_a_retry_outlasts_them() {
    let most = Cell::new(0);
    passes(|| async {
        sim::set_faults(Faults::new().crashes(SECOND).max_outages(2));
        echo_host("server");
        let mut failures = 0;
        while async { ping(&mut TcpStream::connect("server:7").await?).await }
            .await
            .is_err()
        {
            failures += 1;
            sleep(SECOND * 2).await;
        }
        most.set(most.get().max(failures));
    });
    assert_eq!(most.get(), 2);
}

async fn datagrams_arrive_once_and_in_order(faults: Faults) {
    sim::set_faults(faults);
    let (sender, receiver) = udp_pair().await;
    for number in 0..5 {
        sender.send(&[number]).await.unwrap();
    }
    let (mut numbers, mut buf) = (Vec::new(), [0]);
    while timeout(SECOND * 2, receiver.recv(&mut buf)).await.is_ok() {
        numbers.push(buf[0]);
    }
    assert_eq!(numbers, [0, 1, 2, 3, 4]);
}

#[test]
fn datagrams_are_lost_repeated_and_reordered_only_when_asked() {
    let no_faults = Faults::new();
    passes(|| datagrams_arrive_once_and_in_order(no_faults));
    for (fault, faults) in [
        ("lose its 1-byte datagram", no_faults.lost_datagrams()),
        ("repeat its 1-byte datagram", no_faults.repeated_datagrams()),
        ("reorder its datagram", no_faults.reordered_datagrams()),
    ] {
        found(fault, || datagrams_arrive_once_and_in_order(faults));
    }
}

#[test]
fn a_wait_for_a_lost_datagram_is_a_deadlock() {
    let failure = found("lose its 1-byte datagram", || async {
        sim::set_faults(Faults::new().lost_datagrams());
        let (sender, receiver) = udp_pair().await;
        sender.send(b"x").await.unwrap();
        receiver.recv(&mut [0]).await.unwrap();
    });
    assert_eq!(failure.kind(), FailureKind::Deadlock);
}

/// Fails only with a split, a lost datagram and a partition. The token below depends on its polls.
async fn three_faults() {
    sim::set_faults(Faults::new().lost_datagrams().partitions(SECOND * 16));
    let (mut client, mut server) = pair().await;
    client.write_all(b"ab").await.unwrap();
    let is_split = server.read(&mut [0; 2]).await.unwrap() == 1;
    let (sender, receiver) = udp_pair().await;
    sender.send(b"x").await.unwrap();
    let is_lost = receiver.try_recv(&mut [0]).is_err();
    echo_host("server");
    let is_cut = timeout(MS * 100, TcpStream::connect("server:7"))
        .await
        .is_err();
    assert!(!(is_split && is_lost && is_cut), "all three");
}

#[test]
fn a_token_from_the_first_release_still_replays() {
    let failure = sim()
        .replay("runq1-aaayq3xr5s5aqaecxpd3f3babydo7gwlwdagqd25")
        .check(three_faults)
        .unwrap_err();
    for part in [
        "all three",
        "reads 1 of 2 bytes",
        "lose its 1-byte datagram",
        "partition test from",
    ] {
        assert_says(&failure, part);
    }
}
