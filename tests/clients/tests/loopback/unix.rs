//! Unix sockets.

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixDatagram, UnixListener, UnixStream};

use crate::{http, http_client, pattern};

#[tokio::test]
async fn reqwest_reaches_axum_by_a_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("http");
    let listener = UnixListener::bind(&path).unwrap();
    tokio::spawn(async { axum::serve(listener, http::app()).await.unwrap() });
    let client = http_client().unix_socket(path).build().unwrap();
    let response = client.get("http://localhost/greet/ada").send().await;
    assert_eq!(response.unwrap().text().await.unwrap(), "hello, ada");
}

#[tokio::test]
async fn a_stream_is_echoed_to_its_end() {
    let (mut near, far) = UnixStream::pair().unwrap();
    let echo = tokio::spawn(async {
        let (mut reader, mut writer) = far.into_split();
        io::copy(&mut reader, &mut writer).await.unwrap()
    });
    let (sent, mut received) = (pattern(600_000), Vec::new());
    let (mut reader, mut writer) = near.split();
    let send = async {
        writer.write_all(&sent).await?;
        writer.shutdown().await
    };
    tokio::try_join!(send, reader.read_to_end(&mut received)).unwrap();
    assert!(received == sent);
    assert_eq!(echo.await.unwrap(), 600_000);
}

#[tokio::test]
async fn a_datagram_names_its_sender() {
    let folder = tempfile::tempdir().unwrap();
    let [from, to] = ["from", "to"].map(|name| folder.path().join(name));
    let [sender, receiver] = [&from, &to].map(|path| UnixDatagram::bind(path).unwrap());
    let mut buf = [0; 8];
    let both = tokio::try_join!(receiver.recv_from(&mut buf), sender.send_to(b"ping", &to));
    let ((len, addr), _) = both.unwrap();
    assert_eq!(&buf[..len], b"ping");
    assert_eq!(addr.as_pathname(), Some(&*from));
}
