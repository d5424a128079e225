//! TLS, WebSockets and an HTTP client, each against a server on the same executor.

use std::io::ErrorKind;
use std::sync::Arc;

use async_compat::CompatExt;
use async_tungstenite::tungstenite::Message;
use axum::{Router, routing::post};
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use futures_rustls::pki_types::{PrivatePkcs8KeyDer, ServerName};
use futures_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig, crypto::ring};
use futures_rustls::{TlsAcceptor, TlsConnector};
use runq_exec::{hyper::serve, join, spawn};

use crate::support::{connection, listen, panic_of, payload, run};

/// A server with a fresh certificate for `localhost`, and a client that trusts it.
fn tls() -> (TlsAcceptor, TlsConnector) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, which these tests do not need"
    )]
    let provider = Arc::new(ring::default_provider());
    let server = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key.into())
        .unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    let client = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    (Arc::new(server).into(), Arc::new(client).into())
}

fn name(name: &'static str) -> ServerName<'static> {
    name.try_into().unwrap()
}

#[test]
fn tls_echoes_more_than_the_buffers_hold_and_closes_cleanly() {
    run(async || {
        let ((client, server), (acceptor, connector)) = (connection().await, tls());
        let echo = spawn(async move {
            let (reader, mut writer) = acceptor.accept(server).await?.split();
            futures::io::copy(reader, &mut writer).await?;
            writer.close().await
        });
        let stream = connector.connect(name("localhost"), client).await.unwrap();
        let (mut reader, mut writer) = stream.split();
        let (sent, mut received) = (payload(), Vec::new());
        let send = async {
            writer.write_all(&sent).await?;
            writer.close().await
        };
        runq_exec::try_join!(send, reader.read_to_end(&mut received)).unwrap();
        assert!(received == sent);
        echo.await.unwrap().unwrap();
    });
}

#[test]
fn a_failed_tls_handshake_reaches_both_ends() {
    run(async || {
        let ((client, server), (acceptor, connector)) = (connection().await, tls());
        let (client, server) = join!(
            connector.connect(name("other.invalid"), client),
            acceptor.accept(server),
        );
        assert_eq!(client.unwrap_err().kind(), ErrorKind::InvalidData);
        assert!(server.is_err());
    });
}

#[test]
fn a_websocket_carries_messages_a_ping_and_a_close() {
    run(async || {
        let (client, server) = connection().await;
        let url = format!("ws://{}/", client.peer_addr().unwrap());
        let echo = spawn(async move {
            let mut socket = async_tungstenite::accept_async(server).await.unwrap();
            while let Some(message) = socket.next().await {
                let message = message.unwrap();
                if message.is_text() || message.is_binary() {
                    socket.send(message).await.unwrap();
                }
            }
        });
        let (mut socket, _) = async_tungstenite::client_async(url, client).await.unwrap();
        for (message, reply) in [
            (Message::text("hello"), Message::text("hello")),
            (Message::binary(payload()), Message::binary(payload())),
            (Message::Ping("?".into()), Message::Pong("?".into())),
            (Message::Close(None), Message::Close(None)),
        ] {
            socket.send(message).await.unwrap();
            assert!(socket.next().await.unwrap().unwrap() == reply);
        }
        echo.await.unwrap();
    });
}

/// A request to a new server, which answers with the body in capitals.
async fn request(body: &'static str) -> reqwest::RequestBuilder {
    let listener = listen().await;
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let shout = post(async |body: String| body.to_uppercase());
    let app: Router = Router::new().route("/", shout).with_state(());
    spawn(async { serve(listener, app).await });
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    client.post(url).body(body)
}

#[test]
fn reqwest_reaches_our_server_through_async_compat() {
    run(async || {
        let request = request("hello").await;
        let reply = async { request.send().await?.error_for_status()?.text().await };
        assert_eq!(reply.compat().await.unwrap(), "HELLO");
    });
}

#[test]
fn reqwest_alone_panics_for_want_of_tokios_runtime() {
    run(async || {
        let request = request("hello").await;
        let message = panic_of(async { request.send().await }).await;
        assert!(message.contains("Tokio 1.x runtime"), "{message}");
    });
}
