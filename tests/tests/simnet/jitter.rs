//! Bytes in flight may be late, by no more than the jitter and never out of order.

use std::io::ErrorKind;
use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt};
use runq_exec::select;
use runq_exec::sim::Sim;
use runq_exec::time::{Instant, interval, sleep, timeout};

use crate::support::*;

const JITTER: Duration = Duration::from_millis(10);

fn with_jitter() -> Sim {
    sim().jitter(JITTER)
}

async fn read_frame_beside_ticks() {
    let (mut client, mut server) = pair().await;
    let (mut ticks, mut frame) = (interval(MS * 7), [0; 8]);
    ticks.tick().await;
    client.write_all(b"a frame!").await.unwrap();
    drop(client);
    loop {
        // The bug: a tick drops the bytes that have been read so far.
        select! {
            biased;
            read = server.read_exact(&mut frame) => break read.unwrap(),
            _ = ticks.tick() => {}
        }
    }
    assert_eq!(&frame, b"a frame!");
}

#[test]
fn a_half_read_frame_that_a_tick_drops_is_found() {
    passes(read_frame_beside_ticks);
    let failure = with_jitter().check(read_frame_beside_ticks).unwrap_err();
    assert_says(&failure, "UnexpectedEof");
    let again = sim().replay(failure.token()).check(read_frame_beside_ticks);
    assert_eq!(again.unwrap_err().token(), failure.token());
}

#[test]
fn the_rest_of_a_read_may_be_late() {
    let test = || async {
        let (client, server) = pair().await;
        client.try_write(b"ab").unwrap();
        if server.try_read(&mut [0]).is_ok() {
            server.try_read(&mut [0]).unwrap();
        }
    };
    always(test);
    found_by(with_jitter(), "the rest of what 127.0.0.1", test);
}

#[test]
fn a_datagram_may_be_late() {
    let test = || async {
        let (sender, receiver) = udp_pair().await;
        sender.try_send(b"x").unwrap();
        receiver.try_recv(&mut [0]).unwrap();
    };
    always(test);
    found_by(with_jitter(), "a packet from test to test arrive", test);
}

#[test]
fn no_byte_is_later_than_the_jitter() {
    let test = || async {
        let (client, server) = pair().await;
        client.set_nodelay(true).unwrap();
        for part in [b"abc", b"def"] {
            client.try_write(part).unwrap();
        }
        drop(client);
        let (deadline, mut bytes) = (Instant::now() + JITTER, Vec::new());
        loop {
            let (asked_at, mut byte) = (Instant::now(), [0]);
            match server.try_read(&mut byte) {
                Ok(0) => break,
                Ok(_) => bytes.extend(byte),
                Err(_) => {
                    assert!(asked_at <= deadline);
                    sleep(MS * 3).await;
                }
            }
        }
        assert_eq!(bytes, b"abcdef");
    };
    with_jitter().schedules(500).check(test).unwrap();
}

#[test]
fn a_reset_does_not_overtake_late_bytes() {
    let test = || async {
        let (mut client, server) = pair().await;
        server.try_write(b"bye").unwrap();
        drop(server);
        client.try_write(b"x").unwrap();
        let mut bytes = Vec::new();
        let end = timeout(SECOND, client.read_to_end(&mut bytes)).await;
        assert!(
            end.unwrap()
                .err()
                .is_none_or(|it| it.kind() == ErrorKind::ConnectionReset)
        );
        assert_eq!(bytes, b"bye");
    };
    with_jitter().schedules(500).check(test).unwrap();
}
