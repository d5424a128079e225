//! A listener that fails.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::hyper::{Listener, ServeError, serve};
use runq_exec::net::{TcpListener, TcpStream};
use runq_exec::spawn;
use runq_exec::time::{Instant, sleep};

use crate::support::*;

/// Gives the errors of its script in turn. `None`, and the script's end, accept for real.
struct Failing<I> {
    listener: TcpListener,
    script: I,
    attempts: Rc<RefCell<Vec<Instant>>>,
}

impl<I: Iterator<Item = Option<io::Error>> + 'static> Listener for Failing<I> {
    type Stream = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> io::Result<(TcpStream, SocketAddr)> {
        self.attempts.borrow_mut().push(Instant::now());
        match self.script.next().flatten() {
            Some(error) => Err(error),
            None => TcpListener::accept(&self.listener).await,
        }
    }
}

fn no_descriptor() -> Option<io::Error> {
    Some(io::Error::from_raw_os_error(libc::EMFILE))
}

/// The milliseconds between attempts to accept, while two clients are served.
async fn pauses(script: impl Iterator<Item = Option<io::Error>> + 'static) -> Vec<u128> {
    let (listener, addr) = listen().await;
    let attempts = Rc::new(RefCell::new(Vec::new()));
    let listener = Failing {
        listener,
        script,
        attempts: attempts.clone(),
    };
    spawn(serve(listener, echo()).into_future());
    for version in VERSIONS {
        let mut client = Client::connect(version, addr).await;
        assert_eq!(client.post("/", "served").await.unwrap(), "served");
    }
    let attempts = attempts.take();
    attempts
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).as_millis())
        .collect()
}

#[runq_exec::test(schedules = 20)]
async fn the_pause_after_an_error_doubles_until_a_success() {
    let script = (0..10)
        .map(|_| no_descriptor())
        .chain([None, no_descriptor()]);
    let expected = [5, 10, 20, 40, 80, 160, 320, 640, 1000, 1000, 0, 5, 0];
    assert_eq!(pauses(script).await, expected);
}

#[runq_exec::test(schedules = 20)]
async fn one_peers_error_delays_no_other() {
    let script = (0..3).map(|_| Some(ErrorKind::ConnectionAborted.into()));
    assert_eq!(pauses(script).await, [0; 5]);
}

#[runq_exec::test]
async fn a_shutdown_does_not_wait_for_the_pause() {
    let listener = Failing {
        listener: listen().await.0,
        script: std::iter::repeat_with(no_descriptor),
        attempts: Rc::default(),
    };
    let (start, delay) = (Instant::now(), Duration::from_secs(10));
    serve(listener, echo())
        .with_graceful_shutdown(sleep(delay))
        .await
        .unwrap();
    assert_eq!(start.elapsed(), delay);
}

#[runq_exec::test(schedules = 20)]
async fn the_hook_hears_of_each_failed_accept() {
    let (listener, addr) = listen().await;
    let script = [no_descriptor(), Some(ErrorKind::ConnectionAborted.into())];
    let expected: Vec<_> = script.iter().flatten().map(io::Error::to_string).collect();
    let listener = Failing {
        listener,
        script: script.into_iter(),
        attempts: Rc::default(),
    };
    let heard = Rc::new(RefCell::new(Vec::new()));
    let log = heard.clone();
    let server = serve(listener, echo()).on_error(move |error| match error {
        ServeError::Accept(error) => log.borrow_mut().push(error.to_string()),
        other => panic!("{other}"),
    });
    spawn(server.into_future());
    let mut client = Client::connect(Version::One, addr).await;
    client.post("/", "").await.unwrap();
    assert_eq!(heard.take(), expected);
}
