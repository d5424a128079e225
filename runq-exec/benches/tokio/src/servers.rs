//! Servers, which the benchmark loads from another process.

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::sockets::listen;

pub async fn axum() {
    let router: Router = Router::new().route("/", get(async || "Hello, World!"));
    let listener = announce().tap_io(|stream| drop(stream.set_nodelay(true)));
    let server = axum::serve(listener, router).with_graceful_shutdown(end_of_input());
    server.await.expect("the server failed");
}

pub async fn redis() {
    let server = mini_redis::server::run(announce(), end_of_input());
    server.await.expect("the server failed");
}

fn announce() -> TcpListener {
    let (listener, address) = listen();
    println!("{address}");
    listener
}

async fn end_of_input() {
    let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
}
