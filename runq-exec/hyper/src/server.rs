//! An HTTP server for a tower service.

use std::any::Any;
use std::future::{pending, poll_fn};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;
use std::{fmt, io};

use hyper::body::{Body, Incoming};
use hyper::service::{Service as _, service_fn};
use hyper::{Request, Response};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use runq_exec_core::{seam, task};
use tower_service::Service;

use super::connections::{Connections, Member, Phase};
use super::error::{BoxError, Reporter, ServeError};
use super::keep_alive::{KeepAliveTimer, Traffic};
use super::listener::{accept_queued, accept_with_retries};
use super::served_stream::ServedStream;
use super::{Exec, Io, Listener, Timer};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// A longer timeout counts as none, since hyper panics if a deadline overflows.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
/// How many polls a connection that keeps using up its budget may put off a graceful shutdown.
const MAX_CLOSING_RETRIES: u8 = u8::MAX;

/// Serves HTTP/1 and HTTP/2 (by prior knowledge) on `listener`, with upgrades, once awaited.
///
/// `service` is an axum `Router` or any other tower service, and is cloned for each request.
/// Neither it nor its futures need be `Send`. Each request carries a [`PeerAddr`], and each TCP
/// connection has `TCP_NODELAY` set.
///
/// End a `Router` with `.with_state(..)`, giving `()` if it has no state. Otherwise axum builds the
/// route and its layers anew for each request: that is slower, and a layer's state is not shared.
///
/// Each connection is a task in the group of the task that awaits this. An error or a panic ends
/// only its own connection, or its own HTTP/2 stream. A failed `accept` is tried again, after a
/// pause that grows from 5 ms to 1 s unless the error was one peer's.
/// [`on_error`](Serve::on_error) hears of both kinds of error.
///
/// ```no_run
/// use axum::{Router, routing::get};
/// use runq_exec::{hyper::serve, net::TcpListener, signal::ctrl_c};
///
/// runq_exec::block_on(async {
///     let app: Router = Router::new().route("/", get(async || "hello")).with_state(());
///     serve(TcpListener::bind("127.0.0.1:3000").await?, app)
///         .with_graceful_shutdown(async { ctrl_c().await.unwrap() })
///         .await
/// })
/// .unwrap();
/// ```
pub fn serve<L, S, B>(listener: L, service: S) -> Serve<L, S>
where
    L: Listener,
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>> + Clone + 'static,
    B: Body<Error: Into<BoxError>> + 'static,
{
    Serve {
        listener,
        service,
        header_read_timeout: Some(DEFAULT_TIMEOUT),
        signal: Box::pin(pending()),
        reporter: None,
    }
}

/// The address of a request's peer, which [`serve`] puts among its extensions.
///
/// An axum handler takes it as `Extension(PeerAddr(addr)): Extension<PeerAddr>`. On a Unix
/// listener it is a `PeerAddr<net::unix::SocketAddr>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PeerAddr<A = SocketAddr>(pub A);

/// The server that [`serve`] makes. Await it, or spawn its `into_future()`.
///
/// It ends only after a [graceful shutdown](Self::with_graceful_shutdown), with `Ok(())`.
///
/// Dropping the future closes the listener at once and each connection at its task's next turn,
/// which cancels the requests in flight. An upgraded HTTP/1 connection belongs to the task that
/// took it: the server neither closes it nor waits for it.
#[must_use = "a server does nothing unless it is awaited"]
pub struct Serve<L, S> {
    listener: L,
    service: S,
    header_read_timeout: Option<Duration>,
    signal: Pin<Box<dyn Future<Output = ()>>>,
    /// A `Reporter<L::Addr>`, which cannot be named without a bound on `L`.
    reporter: Option<Box<dyn Any>>,
}

impl<L, S> Serve<L, S> {
    /// Shuts down when `signal` completes: closes the listener and every connection that is idle
    /// or has not spoken, and ends once the requests in flight have been answered. A request
    /// whose headers have all arrived is in flight, even if its connection is yet to be accepted.
    ///
    /// An HTTP/2 connection closes only when its peer answers a last ping, or it
    /// [times out](Self::header_read_timeout). To bound the wait, drop the future.
    pub fn with_graceful_shutdown(mut self, signal: impl Future<Output = ()> + 'static) -> Self {
        self.signal = Box::pin(signal);
        self
    }

    /// Closes a connection that takes longer than this to send a request's headers, counted from
    /// its start or from the last response. The default is 30 s, and `None` is no limit.
    ///
    /// An HTTP/2 connection that is silent for this long is pinged, and has as long again to answer.
    /// A ping queues behind other bytes, so each KiB moved adds a second, up to 4,096 at a time.
    pub fn header_read_timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.header_read_timeout = timeout.into().filter(|it| *it <= LONGEST_TIMEOUT);
        self
    }
}

impl<L: Listener, S> Serve<L, S> {
    /// Calls `hook` for each failed `accept`, and each connection that ends with an error, such as
    /// a malformed request, a reset or a header timeout. The server carries on.
    ///
    /// An error that ends only one HTTP/2 stream is not reported. With the feature `tracing`, each
    /// reported error is also an event, whether or not there is a hook. Its target is
    /// `runq_exec::hyper`, and its level is `ERROR` for an `accept` and `DEBUG` for a connection.
    /// It has the field `error`, and a connection's also has `peer`.
    pub fn on_error(mut self, hook: impl Fn(ServeError<L::Addr>) + 'static) -> Self {
        self.reporter = Some(Box::new(Reporter::new(hook)));
        self
    }
}

impl<L, S, B> IntoFuture for Serve<L, S>
where
    L: Listener,
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>> + Clone + 'static,
    B: Body<Error: Into<BoxError>> + 'static,
{
    type Output = io::Result<()>;
    type IntoFuture = Pin<Box<dyn Future<Output = io::Result<()>>>>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            let reporter = (self.reporter.and_then(|it| it.downcast().ok()))
                .map_or_else(|| Reporter::<L::Addr>::new(drop), |it| *it);
            let connections = Connections::default();
            let admit = |(stream, peer): (L::Stream, L::Addr)| {
                let (timeout, service) = (self.header_read_timeout, self.service.clone());
                let (member, reporter) = (connections.admit(), reporter.clone());
                let connection =
                    serve_connection::<L, S, B>(timeout, stream, peer, service, member, reporter);
                task::Builder::new()
                    .name("http connection")
                    .spawn(connection);
            };
            while let Some(accepted) = unless(
                self.signal.as_mut(),
                accept_with_retries(&mut self.listener, &reporter),
            )
            .await
            {
                admit(accepted);
            }
            // Otherwise a socket whose request came since the reactor's last turn would seem idle.
            seam::refresh_reactor();
            accept_queued(self.listener, &reporter, admit);
            connections.drain().await;
            Ok(())
        })
    }
}

impl<L: fmt::Debug, S> fmt::Debug for Serve<L, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serve")
            .field("listener", &self.listener)
            .field("header_read_timeout", &self.header_read_timeout)
            .finish_non_exhaustive()
    }
}

fn protocols(timeout: Option<Duration>, traffic: Traffic) -> Builder<Exec> {
    let mut builder = Builder::new(Exec);
    builder.http1().timer(Timer).header_read_timeout(timeout);
    // WebSockets over HTTP/2 use the extended CONNECT.
    builder
        .http2()
        .timer(KeepAliveTimer(traffic))
        .enable_connect_protocol();
    if let Some(timeout) = timeout {
        let mut http2 = builder.http2();
        http2
            .keep_alive_interval(timeout)
            .keep_alive_timeout(timeout);
    }
    builder
}

/// The output of `work`, or `None` if `signal` completes first.
async fn unless<T>(
    mut signal: Pin<&mut dyn Future<Output = ()>>,
    work: impl Future<Output = T>,
) -> Option<T> {
    let mut work = pin!(work);
    poll_fn(|cx| match signal.as_mut().poll(cx) {
        Poll::Ready(()) => Poll::Ready(None),
        Poll::Pending => work.as_mut().poll(cx).map(Some),
    })
    .await
}

/// Serves one connection to its end.
async fn serve_connection<L, S, B>(
    timeout: Option<Duration>,
    stream: L::Stream,
    peer: L::Addr,
    service: S,
    member: Member,
    reporter: Reporter<L::Addr>,
) where
    L: Listener,
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>> + Clone + 'static,
    B: Body<Error: Into<BoxError>> + 'static,
{
    let service = TowerToHyperService::new(service);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(PeerAddr(peer.clone()));
        service.call(request)
    });
    let traffic = Traffic::default();
    let protocols = protocols(timeout, traffic.clone());
    let stream = Io::new(ServedStream::new(stream, traffic));
    let mut connection = pin!(protocols.serve_connection_with_upgrades(stream, service));
    let (mut is_closing, mut retries) = (false, 0);
    let outcome = poll_fn(|cx| match member.phase(cx) {
        Phase::Draining if !is_closing => {
            // Reading first lets a request that has already arrived count as in flight.
            if let Poll::Ready(outcome) = connection.as_mut().poll(cx) {
                return Poll::Ready(outcome);
            }
            // The budget may have cut that read short.
            if seam::is_budget_spent() && retries < MAX_CLOSING_RETRIES {
                retries += 1;
                seam::yield_to_back(cx);
                return Poll::Pending;
            }
            is_closing = true;
            connection.as_mut().graceful_shutdown();
            connection.as_mut().poll(cx)
        }
        Phase::Serving | Phase::Draining => connection.as_mut().poll(cx),
        Phase::Dropped => Poll::Ready(Ok(())),
    })
    .await;
    if let Err(error) = outcome {
        let peer = peer.clone();
        reporter.report(ServeError::Connection { peer, error });
    }
}
