//! Files, alone and with a socket.

use std::io::{ErrorKind, SeekFrom};

use tokio::fs::{self, File};
use tokio::io::{self, AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{listen, pattern};

#[tokio::test]
async fn a_file_is_written_renamed_listed_and_read() {
    let folder = tempfile::tempdir().unwrap();
    let [draft, done] = ["draft", "done"].map(|name| folder.path().join(name));
    fs::write(&draft, "one two").await.unwrap();
    fs::rename(&draft, &done).await.unwrap();
    let error = fs::read(&draft).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);

    let mut entries = fs::read_dir(folder.path()).await.unwrap();
    assert_eq!(entries.next_entry().await.unwrap().unwrap().path(), done);
    assert!(entries.next_entry().await.unwrap().is_none());

    let (mut file, mut rest) = (File::open(&done).await.unwrap(), String::new());
    file.seek(SeekFrom::Start(4)).await.unwrap();
    file.read_to_string(&mut rest).await.unwrap();
    assert_eq!(rest, "two");
}

#[tokio::test]
async fn a_file_is_copied_through_a_socket() {
    let folder = tempfile::tempdir().unwrap();
    let [source, copy] = ["source", "copy"].map(|name| folder.path().join(name));
    fs::write(&source, pattern(40_000)).await.unwrap();
    let (listener, port) = listen().await;
    let send = async {
        let mut stream = TcpStream::connect(("localhost", port)).await?;
        io::copy(&mut File::open(&source).await?, &mut stream).await
    };
    let receive = async {
        let mut file = File::create(&copy).await?;
        io::copy(&mut listener.accept().await?.0, &mut file).await?;
        file.flush().await
    };
    tokio::try_join!(send, receive).unwrap();
    assert!(fs::read(&copy).await.unwrap() == pattern(40_000));
}
