//! An HTTP server that shuts down with a connection still in its listener's queue.

use axum::Router;
use axum::routing::get;
use futures::{AsyncReadExt, AsyncWriteExt};
use runq_exec::hyper::serve;
use runq_exec::net::{TcpListener, TcpStream};
use runq_exec::sim::Sim;

/// What the client reads in the schedule of `token`.
fn response_under(token: &str) -> String {
    let response = std::cell::RefCell::new(String::new());
    let check = Sim::new().replay(token).check(|| async {
        let other = TcpListener::bind("127.0.0.1:81").await.unwrap();
        let _other_client = TcpStream::connect("127.0.0.1:81").await.unwrap();
        let listener = TcpListener::bind("127.0.0.1:80").await.unwrap();
        let mut client = TcpStream::connect("127.0.0.1:80").await.unwrap();
        client.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        let app: Router = Router::new().route("/", get(async || "hello"));
        let server = serve(listener, app).with_graceful_shutdown(async {});
        server.await.unwrap();
        // Only the server's own queue is left unread.
        other.accept().await.unwrap();
        let mut text = String::new();
        _ = client.read_to_string(&mut text).await;
        response.replace(text);
    });
    check.unwrap();
    response.take()
}

/// Neither token has a deviation.
#[test]
fn only_format_two_serves_the_queued_connection() {
    assert_eq!(response_under("runq1-aaamvec"), "");
    assert!(response_under("runq2-aizla").ends_with("hello"));
}
