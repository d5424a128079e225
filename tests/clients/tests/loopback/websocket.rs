//! tokio-tungstenite's client against its server.

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{accept_async, connect_async};

use crate::{listen, pattern};

#[tokio::test]
async fn messages_are_echoed_until_the_client_closes() {
    let (listener, port) = listen().await;
    let server = tokio::spawn(async move {
        let (stream, _) = listener.accept().await.unwrap();
        let mut socket = accept_async(stream).await.unwrap();
        let mut echoed = 0;
        while let Some(message) = socket.next().await.transpose().unwrap() {
            if !message.is_close() {
                socket.send(message).await.unwrap();
                echoed += 1;
            }
        }
        echoed
    });

    let (mut socket, _) = connect_async(format!("ws://localhost:{port}"))
        .await
        .unwrap();
    for message in [Message::text("hello"), Message::binary(pattern(70_000))] {
        socket.send(message.clone()).await.unwrap();
        assert!(socket.next().await.unwrap().unwrap() == message);
    }
    socket.close(None).await.unwrap();
    assert!(socket.next().await.unwrap().unwrap().is_close());
    assert_eq!(server.await.unwrap(), 2);
}
