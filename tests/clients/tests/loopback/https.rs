//! reqwest over rustls against axum.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use reqwest::{Certificate, Version};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::{choose_cryptography, http, http_client, listen, pattern};

struct TlsListener(TcpListener, TlsAcceptor);

impl axum::serve::Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = self.0.accept().await.unwrap();
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// Gives the URL and the certificate of a server that speaks `protocol`.
async fn serve(protocol: &str) -> (String, Certificate) {
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let certificate = identity.cert.der();
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    let config = ServerConfig::builder_with_provider(choose_cryptography())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let mut config = config
        .with_single_cert(vec![certificate.clone()], key)
        .unwrap();
    config.alpn_protocols = vec![protocol.into()];

    let (listener, port) = listen().await;
    let listener = TlsListener(listener, Arc::new(config).into());
    tokio::spawn(async { axum::serve(listener, http::app()).await.unwrap() });
    let certificate = Certificate::from_der(certificate).unwrap();
    (format!("https://localhost:{port}"), certificate)
}

async fn echo_over(protocol: &str, version: Version) {
    let (url, certificate) = serve(protocol).await;
    let client = http_client().tls_certs_only([certificate]).build().unwrap();
    let body = pattern(40_000);
    let request = client.post(url + "/echo").body(body.clone());
    let response = request.send().await.unwrap();
    assert_eq!(response.version(), version);
    assert!(response.bytes().await.unwrap() == body);
}

#[tokio::test]
async fn http1_carries_a_body_both_ways() {
    echo_over("http/1.1", Version::HTTP_11).await;
}

#[tokio::test]
async fn http2_carries_a_body_both_ways() {
    echo_over("h2", Version::HTTP_2).await;
}

#[tokio::test]
async fn an_unknown_certificate_is_refused() {
    let (url, _) = serve("h2").await;
    let client = http_client().build().unwrap();
    let error = client.get(url).send().await.unwrap_err();
    assert!(format!("{error:?}").contains("UnknownIssuer"), "{error:?}");
}
