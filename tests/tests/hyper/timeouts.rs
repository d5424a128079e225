//! hyper's timers, on the simulation's clock.

use std::time::Duration;

use axum::routing::post;
use futures::AsyncWriteExt;
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::client::conn::http2;
use hyper::rt::Timer as _;
use runq_exec::hyper::{Exec, Io, Timer, serve};
use runq_exec::net::TcpStream;
use runq_exec::spawn;
use runq_exec::time::{Instant, sleep};

use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

#[runq_exec::test]
async fn the_timer_reads_and_waits_on_the_executors_clock() {
    let start = Timer.now();
    let mut timer = Timer.sleep(HOUR);
    timer.as_mut().await;
    assert_eq!(Timer.now() - start, HOUR);
    Timer.reset(&mut timer, start + 3 * HOUR);
    timer.await;
    assert_eq!(Timer.now() - start, 3 * HOUR);
    Timer.sleep_until(start + 4 * HOUR).await;
    assert_eq!(Timer.now() - start, 4 * HOUR);
}

#[runq_exec::test]
async fn a_waiting_timer_can_be_moved_either_way() {
    for moves in [[3, 4], [4, 3], [1, 2], [3, 1], [1, 5]] {
        let start = Timer.now();
        let mut timer = Timer.sleep(2 * HOUR);
        assert!(futures::poll!(&mut timer).is_pending());
        for hours in moves {
            Timer.reset(&mut timer, start + hours * HOUR);
        }
        timer.await;
        assert_eq!(Timer.now() - start, moves[1] * HOUR);
    }
}

#[runq_exec::test(schedules = 50)]
async fn unfinished_headers_end_a_connection_after_30_seconds() {
    let (listener, addr) = listen().await;
    spawn(serve(listener, echo()).into_future());
    for said in ["", "PRI * HTTP/2.0\r\n", "POST / HTTP/1.1\r\nHost: a"] {
        let start = Instant::now();
        let mut stream = TcpStream::connect(addr).await.unwrap();
        sleep(20 * SECOND).await;
        stream.write_all(said.as_bytes()).await.unwrap();
        assert_eq!(rest_of(stream).await, "");
        assert_eq!(start.elapsed(), 30 * SECOND, "after {said:?}");
    }
}

#[runq_exec::test(schedules = 50)]
async fn the_timeout_counts_from_the_last_response() {
    let (listener, addr) = listen().await;
    let app = echo().route("/slow", post(async || sleep(HOUR).await));
    spawn(
        serve(listener, app)
            .header_read_timeout(SECOND)
            .into_future(),
    );
    let start = Instant::now();
    let mut stream = TcpStream::connect(addr).await.unwrap();
    stream
        .write_all(b"POST /slow HTTP/1.1\r\n\r\n")
        .await
        .unwrap();
    assert!(rest_of(stream).await.starts_with("HTTP/1.1 200"));
    assert_eq!(start.elapsed(), HOUR + SECOND);
}

#[runq_exec::test]
async fn no_timeout_and_an_endless_one_both_wait() {
    for timeout in [None, Some(Duration::MAX)] {
        let (listener, addr) = listen().await;
        spawn(
            serve(listener, echo())
                .header_read_timeout(timeout)
                .into_future(),
        );
        for version in VERSIONS {
            let mut client = Client::connect(version, addr).await;
            sleep(HOUR).await;
            assert_eq!(client.post("/", "late").await.unwrap(), "late");
        }
    }
}

#[runq_exec::test(schedules = 50)]
async fn a_silent_http2_peer_is_kept_only_if_it_answers_pings() {
    let (listener, addr) = listen().await;
    spawn(serve(listener, echo()).into_future());
    let mut alive = Client::connect(Version::Two, addr).await;
    let start = Instant::now();
    let mut deaf = TcpStream::connect(addr).await.unwrap();
    deaf.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        .await
        .unwrap();
    rest_of(deaf).await;
    assert_eq!(start.elapsed(), 60 * SECOND);
    sleep(100 * SECOND).await;
    assert_eq!(alive.post("/", "here").await.unwrap(), "here");
}

#[runq_exec::test(schedules = 50)]
async fn a_client_gives_up_on_a_server_that_ignores_its_pings() {
    let (_listener, addr) = listen().await;
    let stream = Io::new(TcpStream::connect(addr).await.unwrap());
    let start = Instant::now();
    let mut builder = http2::Builder::new(Exec);
    builder
        .timer(Timer)
        .keep_alive_interval(HOUR)
        .keep_alive_timeout(SECOND);
    let (mut sender, connection) = builder.handshake(stream).await.unwrap();
    spawn(connection);
    let request = hyper::Request::get("http://localhost/").body(Full::<Bytes>::default());
    let error = sender.send_request(request.unwrap()).await.unwrap_err();
    assert!(error.is_timeout(), "{error:?}");
    assert_eq!(start.elapsed(), HOUR + SECOND);
}
