//! Where a server's connections come from.

use std::io::{self, ErrorKind};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_io::{AsyncRead, AsyncWrite};
use runq_exec_core::net::{TcpListener, TcpStream, UnixListener, UnixStream, unix};
use runq_exec_core::seam::{Choice, choose};
use runq_exec_core::task::yield_now;
use runq_exec_core::time::sleep;

use super::error::{Reporter, ServeError};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Linux's default limit on a backlog. It keeps a flood of connections from holding up a shutdown.
const LONGEST_QUEUE: usize = 4096;

/// A source of connections for [`serve`](super::serve).
///
/// Implement it around a listener to set socket options or limit connections.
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
pub(super) async fn accept_with_retries<L: Listener>(
    listener: &mut L,
    reporter: &Reporter<L::Addr>,
) -> (L::Stream, L::Addr) {
    let mut pause = FIRST_PAUSE;
    loop {
        let error = match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => error,
        };
        let is_one_peers = is_one_peers(&error);
        reporter.report(ServeError::Accept(error));
        if is_one_peers {
            yield_now().await;
        } else {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Accepts the connections that are queued already, and closes the listener.
pub(super) fn accept_queued<L: Listener>(
    mut listener: L,
    reporter: &Reporter<L::Addr>,
    mut admit: impl FnMut((L::Stream, L::Addr)),
) {
    if choose(Choice::EarlyClose, 2) == 1 {
        return;
    }
    // Under this waker there is no budget, so `Pending` means that the queue is empty.
    let cx = &mut Context::from_waker(Waker::noop());
    for _ in 0..LONGEST_QUEUE {
        match pin!(listener.accept()).poll(cx) {
            Poll::Ready(Ok(accepted)) => admit(accepted),
            Poll::Ready(Err(error)) => {
                let is_one_peers = is_one_peers(&error);
                reporter.report(ServeError::Accept(error));
                if !is_one_peers {
                    return;
                }
            }
            Poll::Pending => return,
        }
    }
}

/// Whether one peer gave up, which the next should not wait for.
fn is_one_peers(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset
    )
}
