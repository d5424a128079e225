//! Jobs that talk to sockets of their own, on loopback.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use futures::future::{join, try_join};
use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use runq_exec::net::{TcpListener, TcpStream, UdpSocket, UnixStream};
use runq_exec::time::{sleep, timeout};

use crate::executors::Target;
use crate::rng::Rng;

const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

pub async fn datagram(mut rng: Rng) {
    let socket = UdpSocket::bind(ANY_PORT).await.unwrap();
    socket.connect(socket.local_addr().unwrap()).await.unwrap();
    let (message, mut received) = (rng.number().to_le_bytes(), [0; 8]);
    let send = async {
        sleep(rng.moment()).await;
        socket.send(&message).await
    };
    try_join(socket.recv(&mut received), send).await.unwrap();
    assert_eq!(received, message);
}

pub async fn tcp_echo(rng: Rng) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let connect = TcpStream::connect(listener.local_addr().unwrap());
    let ((server, _), client) = try_join(listener.accept(), connect).await.unwrap();
    // Otherwise closed connections would use up the machine's ports.
    for end in [&client, &server] {
        end.set_zero_linger().unwrap();
        end.set_nodelay(true).unwrap();
    }
    echo(client, server, rng).await;
}

pub async fn unix_echo(rng: Rng) {
    let (client, server) = UnixStream::pair().unwrap();
    echo(client, server, rng).await;
}

/// Binds `server` to this executor, moves it to any, and checks what comes back through it.
async fn echo<S>(client: S, mut server: S, mut rng: Rng)
where
    S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    let mut byte = [0];
    assert!(timeout(rng.moment(), server.read(&mut byte)).await.is_err());
    let target = Target::any(&mut rng);
    let echoing = target.handle().spawn(async {
        let (reader, mut writer) = server.split();
        // The client's reset is an error here.
        _ = futures::io::copy(reader, &mut writer).await;
    });

    // The longest fill a socket's buffer.
    let length = 1 + (rng.below(1 << 20) >> rng.below(20));
    let message = rng.number().to_le_bytes()[..7].repeat(length.div_ceil(7));
    match join(exchange(client, &message), echoing).await {
        (Ok(reply), _) => assert!(reply == message, "the echo differs"),
        (Err(_), Err(end)) if end.is_cancelled() && target == Target::Brief => {}
        (Err(error), end) => panic!("the echo failed with {error}, and its task with {end:?}"),
    }
}

async fn exchange(stream: impl AsyncRead + AsyncWrite, message: &[u8]) -> io::Result<Vec<u8>> {
    let (mut reader, mut writer) = stream.split();
    let mut reply = vec![0; message.len()];
    try_join(writer.write_all(message), reader.read_exact(&mut reply)).await?;
    Ok(reply)
}
