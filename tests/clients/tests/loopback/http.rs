//! reqwest against axum.

use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, Path};
use axum::routing::{get, post};
use futures_util::future::join_all;
use tokio::sync::{Notify, oneshot};
use tokio::time::{self, Instant};

use crate::{choose_cryptography, http_client, listen, pattern};

pub fn app() -> Router {
    let greet = async |Path(name): Path<String>| format!("hello, {name}");
    Router::new()
        .route("/greet/{name}", get(greet))
        .route("/echo", post(async |body: Bytes| body))
}

/// Gives the server's URL, which has a name to look up.
async fn serve(app: Router) -> String {
    let (listener, port) = listen().await;
    let service = app.into_make_service_with_connect_info::<SocketAddr>();
    tokio::spawn(async { axum::serve(listener, service).await.unwrap() });
    format!("http://localhost:{port}")
}

async fn fetch(client: &reqwest::Client, url: String) -> String {
    let response = client.get(url).send().await.unwrap();
    response.error_for_status().unwrap().text().await.unwrap()
}

#[tokio::test]
async fn a_request_reaches_a_server_by_name() {
    let (url, client) = (serve(app()).await, http_client().build().unwrap());
    assert_eq!(fetch(&client, url + "/greet/ada").await, "hello, ada");
}

#[tokio::test]
async fn a_body_larger_than_the_buffers_comes_back_whole() {
    let (url, client) = (serve(app()).await, http_client().build().unwrap());
    let body = pattern(600_000);
    let request = client.post(url + "/echo").body(body.clone());
    assert!(request.send().await.unwrap().bytes().await.unwrap() == body);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn requests_from_several_tasks_each_get_their_own_answer() {
    let (url, client) = (serve(app()).await, http_client().build().unwrap());
    let tasks = (0..4).map(|number| {
        let (client, url) = (client.clone(), format!("{url}/greet/{number}"));
        tokio::spawn(async move { fetch(&client, url).await })
    });
    for (number, answer) in join_all(tasks).await.into_iter().enumerate() {
        assert_eq!(answer.unwrap(), format!("hello, {number}"));
    }
}

#[tokio::test]
async fn http2_requests_share_a_connection() {
    let peer = async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.to_string();
    let url = serve(Router::new().route("/", get(peer))).await;
    let client = http_client().http2_prior_knowledge().build().unwrap();
    let first = fetch(&client, url.clone()).await;
    let later = join_all([(); 2].map(|()| fetch(&client, url.clone()))).await;
    assert_eq!(later, [first.clone(), first]);
}

#[tokio::test]
async fn the_blocking_client_runs_on_a_thread_of_its_own() {
    let url = serve(app()).await;
    choose_cryptography();
    let answer = tokio::task::spawn_blocking(move || {
        let client = reqwest::blocking::Client::builder().no_proxy();
        let client = client.tls_certs_only([]).build()?;
        client.get(url + "/greet/ada").send()?.text()
    });
    assert_eq!(answer.await.unwrap().unwrap(), "hello, ada");
}

#[tokio::test]
async fn a_graceful_shutdown_answers_the_request_in_hand() {
    let (arrived, stopping) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let (announce, wait) = (arrived.clone(), stopping.clone());
    let slow = async move || {
        announce.notify_one();
        wait.notified().await;
        "done"
    };
    let (listener, port) = listen().await;
    let server = axum::serve(listener, Router::new().route("/", get(slow)));
    let server = server.with_graceful_shutdown(async move {
        arrived.notified().await;
        stopping.notify_one();
    });
    let client = http_client().build().unwrap();
    let request = fetch(&client, format!("http://localhost:{port}"));
    let (stopped, answer) = tokio::join!(server.into_future(), request);
    stopped.unwrap();
    assert_eq!(answer, "done");
}

#[tokio::test]
async fn a_silent_server_meets_an_hours_timeout() {
    const HOUR: Duration = Duration::from_secs(3600);
    let (listener, port) = listen().await;
    let (accepted, connected) = oneshot::channel();
    tokio::spawn(async move {
        let _stream = listener.accept().await.unwrap();
        accepted.send(()).unwrap();
        pending::<()>().await;
    });
    let (client, start) = (http_client().timeout(HOUR).build().unwrap(), Instant::now());
    let request = tokio::spawn(client.get(format!("http://localhost:{port}")).send());
    // A paused clock would skip the hour while the client was still connecting.
    connected.await.unwrap();
    time::pause();
    assert!(request.await.unwrap().unwrap_err().is_timeout());
    assert_eq!(start.elapsed().as_secs() / 60, 60);
}
