//! Workloads whose sockets are all in this process.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;

use crate::tasks::sum;

const CONNECTIONS: u64 = 16;
const MESSAGE: [u8; 64] = [1; 64];

pub fn listen() -> (TcpListener, SocketAddr) {
    let listen = || {
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let address = socket.local_addr()?;
        io::Result::Ok((socket.listen(1024)?, address))
    };
    listen().expect("cannot listen")
}

/// Echoes messages. Each connection has a client task, and a reader and a writer that serve it.
pub async fn split(ops: u64) -> u64 {
    let (listener, address) = listen();
    let mut clients = Vec::new();
    for _ in 0..CONNECTIONS {
        let stream = TcpStream::connect(address).await.expect("cannot connect");
        echo(listener.accept().await.expect("cannot accept").0);
        clients.push(tokio::spawn(client(stream, ops.div_ceil(CONNECTIONS))));
    }
    sum(clients).await
}

fn echo(stream: TcpStream) {
    let (mut reader, mut writer) = stream.into_split();
    let (sender, mut receiver) = mpsc::channel(16);
    tokio::spawn(async move {
        let mut message = MESSAGE;
        while reader.read_exact(&mut message).await.is_ok() {
            sender.send(message).await.expect("the writer is gone");
        }
    });
    tokio::spawn(async move {
        while let Some(message) = receiver.recv().await {
            writer.write_all(&message).await.expect("cannot write");
        }
    });
}

async fn client(mut stream: TcpStream, echoes: u64) -> u64 {
    let mut message = MESSAGE;
    for _ in 0..echoes {
        stream.write_all(&message).await.expect("cannot write");
        stream.read_exact(&mut message).await.expect("cannot read");
    }
    echoes
}

/// Waits on a listener that nobody connects to, and on a far timer.
pub async fn wait_for_nothing() {
    let (listener, _) = listen();
    let _ = tokio::time::timeout(Duration::from_secs(86_400), listener.accept()).await;
}
