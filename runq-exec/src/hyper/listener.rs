//! Where a server's connections come from.

use std::io::{self, ErrorKind};
use std::time::Duration;

use futures_io::{AsyncRead, AsyncWrite};

use crate::net::{TcpListener, TcpStream, UnixListener, UnixStream, unix};
use crate::task::yield_now;
use crate::time::sleep;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// A source of connections for [`serve`](super::serve).
///
/// Implement it around a listener to set socket options, limit connections or log errors.
pub trait Listener: 'static {
    /// A connection. hyper needs it to be `Send` for upgrades.
    type Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static;
    /// What handlers find in [`PeerAddr`](super::PeerAddr).
    type Addr: Clone + Send + Sync + 'static;

    /// Waits for a connection. The server accepts one at a time, so this should not wait for any
    /// one peer. The future is dropped unfinished only when the server stops.
    fn accept(&mut self) -> impl Future<Output = io::Result<(Self::Stream, Self::Addr)>>;
}

/// Sets `TCP_NODELAY`, so that the end of a response does not wait for an acknowledgement.
impl Listener for TcpListener {
    type Stream = TcpStream;
    type Addr = std::net::SocketAddr;

    async fn accept(&mut self) -> io::Result<(TcpStream, Self::Addr)> {
        let (stream, peer) = TcpListener::accept(self).await?;
        // Some systems refuse this once the peer has gone, which the first read reports.
        let _ = stream.set_nodelay(true);
        Ok((stream, peer))
    }
}

impl Listener for UnixListener {
    type Stream = UnixStream;
    type Addr = unix::SocketAddr;

    async fn accept(&mut self) -> io::Result<(UnixStream, Self::Addr)> {
        UnixListener::accept(self).await
    }
}

/// Accepts a connection, however many errors come first.
pub(super) async fn accept_with_retries<L: Listener>(listener: &mut L) -> (L::Stream, L::Addr) {
    let mut pause = FIRST_PAUSE;
    loop {
        match listener.accept().await.map_err(|error| error.kind()) {
            Ok(accepted) => return accepted,
            // One peer gave up, and the next should not wait for that.
            Err(ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => yield_now().await,
            Err(_) => {
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }
}
