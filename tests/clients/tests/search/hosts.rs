//! axum on a simulated host, and reqwest against it.

use std::time::Duration;

use axum::Router;
use axum::routing::get;
use runq_exec::sim::{self, Host};
use tokio::net::TcpListener;
use tokio::time::sleep;

const PATIENCE: Duration = Duration::from_secs(30);

async fn start_server() -> Host {
    let host = sim::host("server", || async {
        let listener = TcpListener::bind("0.0.0.0:80").await.unwrap();
        let app = Router::new().route("/", get("hello"));
        axum::serve(listener, app).await.unwrap();
    });
    sleep(PATIENCE).await;
    host
}

async fn fetch() -> reqwest::Result<String> {
    let client = crate::http_client().timeout(PATIENCE).build()?;
    client.get("http://server/").send().await?.text().await
}

#[tokio::test]
async fn a_crashed_server_refuses_until_it_restarts() {
    let server = start_server().await;
    assert_eq!(fetch().await.unwrap(), "hello");
    server.crash();
    assert!(fetch().await.is_err());
    server.restart();
    sleep(PATIENCE).await;
    assert_eq!(fetch().await.unwrap(), "hello");
}

#[runq_exec::test]
async fn a_partition_times_a_request_out() {
    let server = start_server().await;
    let client = sim::host("client", || async {});
    sim::partition(&client, &server);
    assert!(
        client
            .spawn(fetch())
            .await
            .unwrap()
            .unwrap_err()
            .is_timeout()
    );
    sim::repair(&client, &server);
    assert_eq!(client.spawn(fetch()).await.unwrap().unwrap(), "hello");
}
