//! Stopping a server, gracefully and by dropping it.

use std::future::pending;
use std::io::ErrorKind;
use std::time::Duration;

use axum::routing::post;
use futures::channel::{mpsc, oneshot};
use futures::{AsyncWriteExt, FutureExt, StreamExt};
use http_body_util::BodyExt;
use runq_exec::hyper::serve;
use runq_exec::net::TcpStream;
use runq_exec::spawn;
use runq_exec::time::{Instant, sleep};

use crate::support::*;

/// Adds `/held`, whose handler hands over a sender, and answers with what is sent on it.
fn held() -> (
    axum::Router,
    mpsc::UnboundedReceiver<oneshot::Sender<&'static str>>,
) {
    let (started, requests) = mpsc::unbounded();
    let handler = async move || {
        let (answer, answered) = oneshot::channel();
        started.unbounded_send(answer).unwrap();
        answered.await.unwrap()
    };
    (echo().route("/held", post(handler)), requests)
}

#[test]
fn a_request_in_flight_is_finished_and_new_connections_are_refused() {
    for version in VERSIONS {
        really_and_in_a_search(move || async move {
            let (listener, addr) = listen().await;
            let ((app, mut requests), (stop, stopped)) = (held(), oneshot::channel::<()>());
            let server = serve(listener, app).with_graceful_shutdown(stopped.map(drop));
            let server = spawn(server.into_future());
            let silent = TcpStream::connect(addr).await.unwrap();
            let mut client = Client::connect(version, addr).await;
            let response = spawn(async move { client.post("/held", "").await });
            let answer = requests.next().await.unwrap();

            drop(stop);
            assert_eq!(rest_of(silent).await, "");
            let refusal = TcpStream::connect(addr).await.unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::ConnectionRefused);
            assert!(!server.is_finished());

            answer.send("finished").unwrap();
            assert_eq!(response.await.unwrap().unwrap(), "finished");
            server.await.unwrap().unwrap();
        });
    }
}

#[runq_exec::test(schedules = 100, new_wakers, spurious_polls)]
async fn idle_and_unspoken_connections_delay_nothing() {
    let (listener, addr) = listen().await;
    let (start, delay) = (Instant::now(), Duration::from_secs(1));
    let server = spawn(
        serve(listener, echo())
            .with_graceful_shutdown(sleep(delay))
            .into_future(),
    );
    let _silent = TcpStream::connect(addr).await.unwrap();
    let mut undecided = TcpStream::connect(addr).await.unwrap();
    undecided.write_all(b"PRI * ").await.unwrap();
    let mut clients = Vec::new();
    for version in VERSIONS {
        let mut client = Client::connect(version, addr).await;
        client.post("/", "").await.unwrap();
        clients.push(client);
    }
    server.await.unwrap().unwrap();
    assert_eq!(start.elapsed(), delay);
    for mut client in clients {
        client.post("/", "").await.unwrap_err();
    }
}

#[runq_exec::test(schedules = 10)]
async fn an_http2_peer_that_ignores_the_shutdown_delays_it_only_until_its_ping_times_out() {
    let (listener, addr) = listen().await;
    let (start, second) = (Instant::now(), Duration::from_secs(1));
    let server = serve(listener, echo()).with_graceful_shutdown(sleep(second));
    let server = spawn(server.into_future());
    let mut deaf = TcpStream::connect(addr).await.unwrap();
    let preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    deaf.write_all(preface).await.unwrap();
    server.await.unwrap().unwrap();
    assert_eq!(start.elapsed(), 60 * second);
}

#[runq_exec::test(schedules = 10)]
async fn a_response_that_is_still_being_written_is_not_cut() {
    const LEN: usize = 3_000_000;
    for version in VERSIONS {
        let (listener, addr) = listen().await;
        let app = echo().route("/large", post(async || vec![7_u8; LEN]));
        let server = serve(listener, app).with_graceful_shutdown(sleep(Duration::from_secs(1)));
        let server = spawn(server.into_future());
        let mut client = Client::connect(version, addr).await;
        let request = hyper::Request::post("http://localhost/large").body(Default::default());
        let response = client.send(request.unwrap()).await.unwrap();
        sleep(Duration::from_secs(2)).await;
        assert!(!server.is_finished());
        assert_eq!(response.collect().await.unwrap().to_bytes().len(), LEN);
        server.await.unwrap().unwrap();
    }
}

#[test]
fn dropping_the_server_cancels_its_requests() {
    for version in VERSIONS {
        really_and_in_a_search(move || async move {
            let (listener, addr) = listen().await;
            let (app, mut requests) = held();
            let server = spawn(
                serve(listener, app)
                    .with_graceful_shutdown(pending())
                    .into_future(),
            );
            let mut client = Client::connect(version, addr).await;
            let response = spawn(async move { client.post("/held", "").await });
            let mut answer = requests.next().await.unwrap();

            server.abort();
            answer.cancellation().await;
            response.await.unwrap().unwrap_err();
            TcpStream::connect(addr).await.unwrap_err();
        });
    }
}

#[test]
fn a_request_that_arrived_just_before_the_signal_is_answered() {
    for is_accepted in [true, false] {
        really(move || async move {
            let (listener, addr) = listen().await;
            let (stop, stopped) = oneshot::channel::<()>();
            let server = serve(listener, echo()).with_graceful_shutdown(stopped.map(drop));
            let server = spawn(server.into_future());
            runq_exec::yield_now().await;
            // More than one poll's budget.
            let connect = |_| std::net::TcpStream::connect(addr).unwrap();
            let mut streams: Vec<_> = (0..150).map(connect).collect();
            if is_accepted {
                let mut later = Client::connect(Version::One, addr).await;
                later.post("/", "").await.unwrap();
            }
            for stream in &mut streams {
                std::io::Write::write_all(stream, b"POST / HTTP/1.1\r\n\r\n").unwrap();
            }
            drop(stop);
            for stream in streams {
                let response = rest_of(TcpStream::from_std(stream).unwrap()).await;
                assert!(response.starts_with("HTTP/1.1 200"), "{response:?}");
            }
            server.await.unwrap().unwrap();
        });
    }
}

/// In production's order only: a search may hold back a part of the headers.
#[runq_exec::test(schedules = 1)]
async fn a_request_in_a_simulated_listeners_queue_is_answered() {
    let (listener, addr) = listen().await;
    let mut stream = TcpStream::connect(addr).await.unwrap();
    stream.write_all(b"POST / HTTP/1.1\r\n\r\n").await.unwrap();
    sleep(Duration::from_secs(1)).await;
    let server = serve(listener, echo()).with_graceful_shutdown(async {});
    server.await.unwrap();
    assert!(rest_of(stream).await.starts_with("HTTP/1.1 200"));
}
