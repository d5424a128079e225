//! The least of HTTP clients.

use std::io;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::header::HOST;
use hyper::{Method, Request, StatusCode};
use runq_exec::hyper::Io;
use runq_exec::join;
use runq_exec::net::TcpStream;

use super::entry::MAX_ENTRY_LEN;

/// Sends one request to `address`, a `host:port`, on a connection of its own.
///
/// It spawns nothing, so dropping the future closes the connection.
pub async fn request(
    address: &str,
    method: Method,
    path: &str,
    body: impl Into<Bytes>,
) -> io::Result<(StatusCode, Bytes)> {
    let request = Request::builder().method(method).uri(path);
    let request = request.header(HOST, address).body(Full::new(body.into()));
    let request = request.map_err(io::Error::other)?;

    let stream = Io::new(TcpStream::connect(address).await?);
    let (mut sender, connection) = http1::handshake(stream).await.map_err(io::Error::other)?;
    let exchange = async move {
        let response = sender.send_request(request).await?;
        let status = response.status();
        let body = Limited::new(response.into_body(), MAX_ENTRY_LEN);
        Ok((status, body.collect().await?.to_bytes()))
    };
    // The connection ends when `sender` is dropped, and its errors reach the exchange too.
    let (response, _) = join!(exchange, connection);
    response.map_err(io::Error::other::<Box<dyn std::error::Error + Send + Sync>>)
}
