//! Servers, which the benchmark loads from another process.

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::{TcpListener, TcpSocket};

pub async fn axum() {
    let router: Router = Router::new().route("/", get(async || "Hello, World!"));
    let listener = listen().tap_io(|stream| drop(stream.set_nodelay(true)));
    let server = axum::serve(listener, router).with_graceful_shutdown(end_of_input());
    server.await.expect("the server failed");
}

pub async fn redis() {
    let server = mini_redis::server::run(listen(), end_of_input());
    server.await.expect("the server failed");
}

fn listen() -> TcpListener {
    let listen = || {
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let listener = socket.listen(1024)?;
        println!("{}", listener.local_addr()?);
        std::io::Result::Ok(listener)
    };
    listen().expect("cannot listen")
}

async fn end_of_input() {
    let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
}
