//! A client for either version of HTTP, and a server to point it at.

use std::net::SocketAddr;

use axum::Router;
use axum::routing::post;
use futures::AsyncReadExt;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::{http1, http2};
use hyper::{Request, Response};
use runq_exec::hyper::{Exec, Io, Timer};
use runq_exec::net::{TcpListener, TcpStream};
use runq_exec::sim::Sim;
use runq_exec::{block_on, spawn};
use runq_exec_tests::with_deadline;

#[derive(Clone, Copy, Debug)]
pub enum Version {
    One,
    Two,
}

pub const VERSIONS: [Version; 2] = [Version::One, Version::Two];

pub enum Client {
    One(http1::SendRequest<Full<Bytes>>),
    Two(http2::SendRequest<Full<Bytes>>),
}

impl Client {
    pub async fn connect(version: Version, addr: SocketAddr) -> Self {
        let stream = TcpStream::connect(addr).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self::over(version, stream).await
    }

    pub async fn over<S>(version: Version, stream: S) -> Self
    where
        S: futures::AsyncRead + futures::AsyncWrite + Unpin + Send + 'static,
    {
        match version {
            Version::One => {
                let (sender, connection) = http1::handshake(Io::new(stream)).await.unwrap();
                spawn(connection.with_upgrades());
                Self::One(sender)
            }
            Version::Two => {
                let mut builder = http2::Builder::new(Exec);
                let handshake = builder.timer(Timer).handshake(Io::new(stream));
                let (sender, connection) = handshake.await.unwrap();
                spawn(connection);
                Self::Two(sender)
            }
        }
    }

    pub async fn send(
        &mut self,
        request: Request<Full<Bytes>>,
    ) -> hyper::Result<Response<Incoming>> {
        match self {
            Self::One(sender) => {
                sender.ready().await?;
                sender.send_request(request).await
            }
            Self::Two(sender) => sender.send_request(request).await,
        }
    }

    /// Gives the body of the response, which must be a success.
    pub async fn post(&mut self, path: &str, body: impl Into<Bytes>) -> hyper::Result<Bytes> {
        let request = Request::post(format!("http://localhost{path}"));
        let response = self
            .send(request.body(Full::new(body.into())).unwrap())
            .await?;
        assert_eq!(response.status(), 200);
        Ok(response.collect().await?.to_bytes())
    }
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let addr = listener.local_addr().unwrap();
    (listener, addr)
}

/// Answers a POST to `/` with its body.
pub fn echo() -> Router {
    Router::new().route("/", post(async |body: Bytes| body))
}

/// What the peer sends until it closes.
pub async fn rest_of(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await.unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn really<F: Future<Output = ()>>(test: impl Fn() -> F + Send + 'static) {
    with_deadline(move || block_on(test()));
}

pub fn really_and_in_a_search<F: Future<Output = ()>>(
    test: impl Fn() -> F + Copy + Send + 'static,
) {
    really(test);
    let summary = Sim::new().seed(1).schedules(100).check(test).unwrap();
    assert!(summary.is_repeatable() && summary.choice_points() > 0);
}
