//! Requests and responses, in both versions.

use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use axum::routing::post;
use axum::{Extension, Router};
use futures::{AsyncReadExt, AsyncWriteExt};
use hyper::Response;
use runq_exec::hyper::{PeerAddr, serve};
use runq_exec::net::{TcpStream, UnixListener, UnixStream, unix};
use runq_exec::sim::{FailureKind, Sim};
use runq_exec::time::sleep;
use runq_exec::{Group, join, spawn, yield_now};
use tower::service_fn;

use crate::support::*;

#[test]
fn one_port_serves_both_versions() {
    really_and_in_a_search(async || {
        let (listener, addr) = listen().await;
        spawn(serve(listener, echo()).into_future());
        let talk = async |version| {
            let mut client = Client::connect(version, addr).await;
            for body in ["first", "", "third"] {
                assert_eq!(client.post("/", body).await.unwrap(), body);
            }
        };
        join!(talk(Version::One), talk(Version::Two));
    });
}

#[test]
fn a_large_body_arrives_whole() {
    really(async || {
        let (listener, addr) = listen().await;
        spawn(serve(listener, echo()).into_future());
        let body: Vec<u8> = (0..2_000_000).map(|index| (index % 251) as u8).collect();
        for version in VERSIONS {
            let mut client = Client::connect(version, addr).await;
            assert!(client.post("/", body.clone()).await.unwrap() == body);
        }
    });
}

#[runq_exec::test]
async fn the_http2_preface_may_be_split_anywhere() {
    const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    const SETTINGS: u8 = 4;
    let (listener, addr) = listen().await;
    spawn(serve(listener, echo()).into_future());
    for size in 1..=PREFACE.len() {
        let mut stream = TcpStream::connect(addr).await.unwrap();
        for piece in PREFACE.chunks(size) {
            stream.write_all(piece).await.unwrap();
            sleep(Duration::from_millis(1)).await;
        }
        let mut frame = [0; 9];
        stream.read_exact(&mut frame).await.unwrap();
        assert_eq!(frame[3], SETTINGS, "in pieces of {size}");
    }
}

#[runq_exec::test]
async fn a_request_that_starts_like_the_preface_loses_no_bytes() {
    let (listener, addr) = listen().await;
    let method = service_fn(async |request: hyper::Request<_>| {
        Ok::<_, Infallible>(Response::new(request.method().to_string()))
    });
    spawn(serve(listener, method).into_future());
    let mut stream = TcpStream::connect(addr).await.unwrap();
    for piece in ["P", "RI", "NT / HTTP/1.0\r\n\r\n"] {
        stream.write_all(piece.as_bytes()).await.unwrap();
        sleep(Duration::from_millis(1)).await;
    }
    assert!(rest_of(stream).await.ends_with("\r\n\r\nPRINT"));
}

#[test]
fn a_malformed_request_gets_400() {
    really_and_in_a_search(async || {
        let (listener, addr) = listen().await;
        spawn(serve(listener, echo()).into_future());
        let mut stream = TcpStream::connect(addr).await.unwrap();
        stream.write_all(b"\x01").await.unwrap();
        assert!(rest_of(stream).await.starts_with("HTTP/1.1 400"));
    });
}

#[test]
fn a_service_need_not_be_send_and_runs_in_the_servers_group() {
    really_and_in_a_search(async || {
        let (listener, addr) = listen().await;
        let count = Rc::new(Cell::new(0));
        let service = service_fn(move |_| {
            let count = count.clone();
            async move {
                yield_now().await;
                count.set(count.get() + 1);
                let group = Group::current().name().unwrap();
                Ok::<_, Infallible>(Response::new(format!("{group} {}", count.get())))
            }
        });
        let web = Group::builder().name("web").build();
        web.spawn(serve(listener, service).into_future());
        for (version, expected) in VERSIONS.into_iter().zip(["web 1", "web 2"]) {
            let mut client = Client::connect(version, addr).await;
            assert_eq!(client.post("/", "").await.unwrap(), expected);
        }
    });
}

#[test]
fn a_handler_learns_its_peers_address() {
    really_and_in_a_search(async || {
        let (listener, addr) = listen().await;
        let peer = async |Extension(PeerAddr(peer)): Extension<PeerAddr>| peer.to_string();
        spawn(serve(listener, Router::new().route("/", post(peer))).into_future());
        for version in VERSIONS {
            let stream = TcpStream::connect(addr).await.unwrap();
            let expected = stream.local_addr().unwrap().to_string();
            let mut client = Client::over(version, stream).await;
            assert_eq!(client.post("/", "").await.unwrap(), expected);
        }
    });
}

#[test]
fn a_unix_listener_serves_too() {
    really(async || {
        let path = std::env::temp_dir().join(format!("runq-http-{}", std::process::id()));
        let _file = runq_exec_tests::OnDrop::new(|| drop(std::fs::remove_file(&path)));
        let peer = async |Extension(PeerAddr(peer)): Extension<PeerAddr<unix::SocketAddr>>| {
            peer.is_unnamed().to_string()
        };
        let app = Router::new().route("/", post(peer));
        spawn(serve(UnixListener::bind(&path).unwrap(), app).into_future());
        for version in VERSIONS {
            let mut client = Client::over(version, UnixStream::connect(&path).await.unwrap()).await;
            assert_eq!(client.post("/", "").await.unwrap(), "true");
        }
    });
}

async fn survive_a_panic(version: Version) {
    async fn broken() {
        panic!("a broken handler");
    }
    let (listener, addr) = listen().await;
    spawn(serve(listener, echo().route("/broken", post(broken))).into_future());
    let mut client = Client::connect(version, addr).await;
    client.post("/broken", "").await.unwrap_err();
    let mut client = Client::connect(version, addr).await;
    assert_eq!(client.post("/", "alive").await.unwrap(), "alive");
}

#[test]
fn a_handlers_panic_spares_the_server_and_fails_a_simulation() {
    for version in VERSIONS {
        really(move || survive_a_panic(version));
        let failure = Sim::new().check(|| survive_a_panic(version)).unwrap_err();
        assert_eq!(failure.kind(), FailureKind::Panic);
        assert!(failure.to_string().contains("a broken handler"));
    }
}

#[test]
fn a_race_between_handlers_is_found_and_replayed() {
    let race = async || {
        let (listener, addr) = listen().await;
        let total = Rc::new(Cell::new(0));
        let shared = total.clone();
        let add = service_fn(move |_| {
            let total = shared.clone();
            async move {
                let read = total.get();
                yield_now().await;
                total.set(read + 1);
                Ok::<_, Infallible>(Response::new(String::new()))
            }
        });
        spawn(serve(listener, add).into_future());
        let add = async move |version, delay| {
            runq_exec_tests::yield_times(delay).await;
            let mut client = Client::connect(version, addr).await;
            client.post("/", "").await.unwrap();
        };
        let tasks = [(Version::One, 0), (Version::Two, 20)]
            .map(|(version, delay)| spawn(async move { add(version, delay).await }));
        for task in tasks {
            task.await.unwrap();
        }
        assert_eq!(total.get(), 2, "an update was lost");
    };
    let failure = Sim::new().seed(1).schedules(2000).check(race).unwrap_err();
    assert!(failure.schedules() > 1 && failure.is_repeatable());
    let again = Sim::new().replay(failure.token()).check(race).unwrap_err();
    assert!(again.to_string().contains("an update was lost"));
}
