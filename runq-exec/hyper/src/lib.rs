//! hyper 1 on this executor: HTTP/1 and HTTP/2, servers and clients. Unix only.
//!
//! [`serve`] runs an axum `Router`, or any other tower service, on a listener. [`Exec`], [`Timer`]
//! and [`Io`] are what hyper's own connection builders ask of a runtime, and [`Connector`] opens the
//! connections of hyper-util's pooled client. All of it runs unchanged in a simulation.
//!
//! Under plain `cargo test`, hyper still reads the real clock for the `Date` header, and for
//! HTTP/2's memory of reset streams.
//!
//! ```
//! use axum::{Router, routing::get};
//! use runq_exec::hyper::{Io, serve};
//! use runq_exec::net::{TcpListener, TcpStream};
//!
//! runq_exec::block_on(async {
//!     let listener = TcpListener::bind("127.0.0.1:0").await?;
//!     let addr = listener.local_addr()?;
//!     let app: Router = Router::new().route("/", get(async || "hello")).with_state(());
//!     runq_exec::spawn(serve(listener, app).into_future());
//!
//!     let stream = Io::new(TcpStream::connect(addr).await?);
//!     let (mut client, connection) = hyper::client::conn::http1::handshake(stream).await?;
//!     runq_exec::spawn(connection);
//!     let response = client.send_request(hyper::Request::new(String::new())).await?;
//!     assert_eq!(response.status(), 200);
//!     Ok::<_, Box<dyn std::error::Error>>(())
//! })
//! .unwrap();
//! ```

#![cfg(unix)]
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unnameable_types)]

mod connections;
mod connector;
mod error;
mod io;
mod keep_alive;
mod listener;
mod runtime;
mod served_stream;
mod server;

pub use connector::Connector;
pub use error::ServeError;
pub use io::Io;
pub use listener::Listener;
pub use runtime::{Exec, Timer};
pub use server::{PeerAddr, Serve, serve};
