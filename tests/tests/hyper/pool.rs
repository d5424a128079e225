//! hyper-util's pooled client, over `Connector`.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;

use axum::routing::get;
use axum::{Extension, Router};
use http_body_util::BodyExt;
use hyper::body::Bytes;
use hyper_util::client::legacy::Client;
use runq_exec::hyper::{Connector, Exec, PeerAddr, Timer, serve};
use runq_exec::time::{Instant, sleep};
use runq_exec::{sim, spawn};
use tower::ServiceExt;

use crate::support::{listen, really, really_and_in_a_search};

const IDLE_LIMIT: Duration = Duration::from_secs(10);

/// Starts a server, and gives a function that asks it for the address of the client's connection.
async fn ask_for_own_address(is_http2: bool) -> impl AsyncFn() -> Bytes {
    let (listener, addr) = listen().await;
    let peer = async |Extension(PeerAddr(peer)): Extension<PeerAddr>| peer.to_string();
    let app: Router = Router::new().route("/", get(peer)).with_state(());
    spawn(serve(listener, app).into_future());
    let client: Client<_, String> = Client::builder(Exec)
        .timer(Timer)
        .pool_timer(Timer)
        .pool_idle_timeout(IDLE_LIMIT)
        .http2_only(is_http2)
        .build(Connector::new());
    async move || {
        let response = client.get(format!("http://{addr}/").parse().unwrap()).await;
        response.unwrap().collect().await.unwrap().to_bytes()
    }
}

#[test]
fn requests_share_a_connection() {
    really_and_in_a_search(async || {
        let ask = ask_for_own_address(true).await;
        assert_eq!(ask().await, ask().await);
    });
}

#[runq_exec::test]
async fn an_idle_connection_is_kept_until_its_limit() {
    let ask = ask_for_own_address(false).await;
    let first = ask().await;
    sleep(IDLE_LIMIT / 2).await;
    assert_eq!(ask().await, first);
    sleep(IDLE_LIMIT * 2).await;
    assert_ne!(ask().await, first);
}

#[runq_exec::test]
async fn a_silent_host_is_given_up_at_the_timeout() {
    sim::host("silent", async || {}).isolate();
    let (began, limit) = (Instant::now(), Duration::from_secs(3));
    let client: Client<_, String> =
        Client::builder(Exec).build(Connector::new().connect_timeout(limit));
    let error = client
        .get("http://silent/".parse().unwrap())
        .await
        .unwrap_err();
    let cause = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!(cause.kind(), ErrorKind::TimedOut);
    assert!((limit..limit * 2).contains(&began.elapsed()));
}

#[test]
fn https_is_refused_unless_tls_goes_on_top() {
    really(async || {
        let (_listener, addr) = listen().await;
        let uri = |scheme| format!("{scheme}://{addr}/").parse().unwrap();
        for (scheme, cause) in [("https", "no TLS"), ("ftp", "must be http")] {
            let error = Connector::new().oneshot(uri(scheme)).await.unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
        let stream = Connector::new().under_tls().oneshot(uri("https")).await;
        assert_eq!(stream.unwrap().get_ref().peer_addr().unwrap(), addr);
    });
}
