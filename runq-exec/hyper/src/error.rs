//! The errors that a server outlives, and who hears of them.

use std::error::Error;
use std::net::SocketAddr;
use std::rc::Rc;
use std::{fmt, io};

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

/// An error that a server outlives, as given to [`Serve::on_error`](super::Serve::on_error).
///
/// `A` is the listener's type of address.
#[derive(Debug)]
#[non_exhaustive]
pub enum ServeError<A = SocketAddr> {
    /// The listener failed to accept a connection.
    Accept(io::Error),
    /// A connection ended with an error.
    #[non_exhaustive]
    Connection {
        /// The address of the other end.
        peer: A,
        /// The cause, which is usually a [`hyper::Error`].
        error: Box<dyn Error + Send + Sync>,
    },
}

impl<A> fmt::Display for ServeError<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accept(error) => write!(f, "cannot accept a connection: {error}"),
            Self::Connection { error, .. } => write!(f, "a connection failed: {error}"),
        }
    }
}

/// The message includes the error inside, so the source is that error's own.
impl<A: fmt::Debug> Error for ServeError<A> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Accept(error) => error.source(),
            Self::Connection { error, .. } => error.source(),
        }
    }
}

/// Passes each error to `tracing`, and to the user's hook.
#[derive(Clone)]
pub(super) struct Reporter<A>(Rc<dyn Fn(ServeError<A>)>);

impl<A: 'static> Reporter<A> {
    pub fn new(hook: impl Fn(ServeError<A>) + 'static) -> Self {
        Self(Rc::new(hook))
    }

    pub fn report(&self, error: ServeError<A>) {
        #[cfg(feature = "tracing")]
        trace(&error);
        (self.0)(error);
    }
}

/// Any peer can cause a connection's error, so those are kept out of an ordinary log.
#[cfg(feature = "tracing")]
fn trace<A: 'static>(error: &ServeError<A>) {
    const TARGET: &str = "runq_exec::hyper";
    match error {
        ServeError::Accept(error) => {
            tracing::error!(target: TARGET, %error, "cannot accept a connection");
        }
        ServeError::Connection { peer, error } => {
            let peer = (peer as &dyn std::any::Any).downcast_ref::<SocketAddr>();
            let peer = peer.map(tracing::field::display);
            tracing::debug!(target: TARGET, peer, %error, "a connection failed");
        }
    }
}
