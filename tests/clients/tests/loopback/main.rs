//! Well-known clients against servers in the same test. It is ordinary tokio code.

mod files;
mod grpc;
mod http;
mod https;
mod redis;
mod unix;
mod websocket;

use std::sync::Arc;

use tokio::net::TcpListener;
use tokio_rustls::rustls::crypto::{self, CryptoProvider};

/// A listener on loopback, and its port.
async fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// A client that goes straight to the server, and trusts no certificate.
fn http_client() -> reqwest::ClientBuilder {
    choose_cryptography();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

#[allow(deprecated, reason = "ring builds much faster than the default")]
fn choose_cryptography() -> Arc<CryptoProvider> {
    // It fails only if another test has made the same choice.
    let _ = crypto::ring::default_provider().install_default();
    CryptoProvider::get_default().unwrap().clone()
}

/// Bytes in which a lost, repeated or misplaced part would show.
fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8).collect()
}
