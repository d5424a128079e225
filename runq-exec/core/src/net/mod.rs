//! TCP, UDP and Unix sockets, in tokio's shapes. Unix only.
//!
//! Streams implement the traits of `futures-io`, and tokio's too under the feature `tokio-io`.
//! Every type is `Send + Sync`. A socket can be made outside an executor and dropped anywhere: each
//! of its directions binds to the executor that polls it. No write raises `SIGPIPE`.
//!
//! Polling one outside an executor gives an error, and so does a first wait when no descriptor is
//! free for the executor's reactor, which holds four on Linux. Tasks that wait in the same socket's
//! `async` methods are woken one at a time, oldest first. `socket2::SockRef` reaches any option
//! that has no method.
//!
//! Dropping a pending read, write, `accept` or `recv` loses nothing, but helpers such as
//! `read_exact` and `write_all` lose their progress. A vectored call passes at most 1,024 buffers.
//! A host name is resolved on the threads of `spawn_blocking`, and its addresses are tried in turn.
//!
//! In a simulation, TCP and UDP use its in-memory network. What it does not simulate gives an error
//! of kind `Unsupported`, and `as_fd` panics.
//!
//! ```
//! use futures::{AsyncReadExt, AsyncWriteExt};
//! use runq_exec::net::{TcpListener, TcpStream};
//!
//! runq_exec::block_on(async {
//!     let listener = TcpListener::bind("127.0.0.1:0").await?;
//!     let mut client = TcpStream::connect(listener.local_addr()?).await?;
//!     let (mut server, _) = listener.accept().await?;
//!
//!     client.write_all(b"hello").await?;
//!     client.close().await?;
//!     let mut greeting = String::new();
//!     server.read_to_string(&mut greeting).await?;
//!     assert_eq!(greeting, "hello");
//!     std::io::Result::Ok(())
//! })?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod addr;
mod backend;
mod datagram;
mod descriptor;
mod halves;
mod options;
#[cfg(feature = "runtime")]
pub(crate) mod runtime;
mod stream;
pub mod tcp;
mod udp;
pub mod unix;

pub(crate) use backend::simulated;

pub use addr::{ToSocketAddrs, lookup_host};
pub use tcp::{listener::TcpListener, socket::TcpSocket, stream::TcpStream};
pub use udp::UdpSocket;
pub use unix::{datagram::UnixDatagram, listener::UnixListener, stream::UnixStream};
