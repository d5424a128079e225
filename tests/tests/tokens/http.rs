//! An HTTP server that shuts down with a connection still in its listener's queue.

use std::cell::Cell;
use std::future::pending;
use std::io;
use std::rc::Rc;

use axum::Router;
use axum::routing::get;
use futures::io::Cursor;
use futures::{AsyncReadExt, AsyncWriteExt};
use runq_exec::hyper::{Listener, serve};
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

/// A user's own listener, with this many connections queued.
struct InMemory(Rc<Cell<u32>>);

impl Listener for InMemory {
    type Stream = Cursor<Vec<u8>>;
    type Addr = ();

    async fn accept(&mut self) -> io::Result<(Self::Stream, ())> {
        match self.0.get() {
            0 => pending().await,
            queued => self.0.set(queued - 1),
        }
        Ok((Cursor::new(b"GET / HTTP/1.1\r\n\r\n".into()), ()))
    }
}

#[test]
fn only_format_two_empties_a_listener_that_is_no_socket() {
    for (token, left) in [("runq1-aaamvec", 2), ("runq2-aizla", 0)] {
        let check = Sim::new().replay(token).check(|| async {
            let queued = Rc::new(Cell::new(2));
            let server = serve(InMemory(queued.clone()), Router::new());
            server.with_graceful_shutdown(async {}).await.unwrap();
            assert_eq!(queued.get(), left);
        });
        check.unwrap();
    }
}
