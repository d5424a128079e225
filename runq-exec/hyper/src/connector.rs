//! Opens connections for hyper-util's pooled client.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::Uri;
use hyper_util::client::legacy::connect::{Connected, Connection};
use runq_exec_core::net::{TcpStream, UnixStream};
use runq_exec_core::time::timeout;

use super::io::Io;

/// Opens TCP connections for hyper-util's pooled client. They have `TCP_NODELAY` set.
///
/// ```
/// use hyper_util::client::legacy::Client;
/// use runq_exec::hyper::{Connector, Exec, Timer};
///
/// let client: Client<Connector, String> = Client::builder(Exec)
///     .timer(Timer)
///     .pool_timer(Timer)
///     .build(Connector::new());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Connector {
    timeout: Option<Duration>,
    is_under_tls: bool,
}

impl Connector {
    /// One that takes only `http` addresses, and waits for as long as the OS does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives up with `TimedOut` after `limit`, which covers the lookup and every address.
    #[must_use]
    pub fn connect_timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Takes `https` addresses too, for a connector that wraps this one and adds TLS.
    #[must_use]
    pub fn under_tls(mut self) -> Self {
        self.is_under_tls = true;
        self
    }

    async fn connect(self, uri: Uri) -> io::Result<Io<TcpStream>> {
        let connect = TcpStream::connect(self.host_and_port(&uri)?);
        let stream = match self.timeout {
            Some(limit) => timeout(limit, connect).await??,
            None => connect.await?,
        };
        stream.set_nodelay(true)?;
        Ok(Io::new(stream))
    }

    fn host_and_port<'a>(&self, uri: &'a Uri) -> io::Result<(&'a str, u16)> {
        let invalid = |why| {
            io::Error::new(
                ErrorKind::InvalidInput,
                format!("cannot connect to {uri}: {why}"),
            )
        };
        let usual_port = match uri.scheme_str() {
            Some("http") => 80,
            Some("https") if self.is_under_tls => 443,
            Some("https") => {
                return Err(invalid(
                    "`Connector` has no TLS; wrap it in one that has, and call `under_tls`",
                ));
            }
            _ => return Err(invalid("the scheme must be http")),
        };
        let host = uri.host().ok_or_else(|| invalid("it names no host"))?;
        Ok((host, uri.port_u16().unwrap_or(usual_port)))
    }
}

impl tower_service::Service<Uri> for Connector {
    type Response = Io<TcpStream>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Io<TcpStream>>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.clone().connect(uri))
    }
}

impl Connection for Io<TcpStream> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl Connection for Io<UnixStream> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}
