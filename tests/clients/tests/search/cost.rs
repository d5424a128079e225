//! What the benchmark times: two requests from reqwest to axum. `REPEATS` repeats them in one process.

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::runtime::Builder;

async fn two_requests() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/", get("hello"))).into_future());
    let client = crate::http_client().build().unwrap();
    let fetch = || async { client.get(&url).send().await?.text().await };
    let (first, second) = tokio::try_join!(fetch(), fetch()).unwrap();
    assert_eq!([first, second], ["hello"; 2]);
}

fn repeat(mut builder: Builder) {
    for _ in 0..std::env::var("REPEATS").map_or(1, |it| it.parse().unwrap()) {
        builder
            .enable_all()
            .build()
            .unwrap()
            .block_on(two_requests());
    }
}

#[test]
fn current_thread() {
    repeat(Builder::new_current_thread());
}

#[test]
fn multi_thread() {
    repeat(Builder::new_multi_thread());
}
