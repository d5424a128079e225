use std::future::{Ready, ready};
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper_util::client::pool::singleton::Singleton;
use tokio::time::{sleep, timeout};
use tower::{Service, ServiceExt, service_fn};

#[derive(Clone)]
struct Connection {
    is_closed: bool,
}

impl Service<()> for Connection {
    type Response = ();
    type Error = io::Error;
    type Future = Ready<io::Result<()>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(match self.is_closed {
            true => Err(io::ErrorKind::BrokenPipe.into()),
            false => Ok(()),
        })
    }

    fn call(&mut self, (): ()) -> Self::Future {
        ready(Ok(()))
    }
}

async fn connect(is_closed: bool) -> io::Result<Connection> {
    sleep(Duration::from_millis(1)).await;
    Ok(Connection { is_closed })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_caller_does_not_fail_another() {
    let pool = Singleton::new(service_fn(|()| connect(false)));
    let cancelled = tokio::spawn(pool.clone().oneshot(()));
    let other = tokio::spawn(pool.oneshot(()));
    cancelled.abort();
    other.await.unwrap().map(drop).unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn callers_reconnect_after_a_closed_connection() {
    let connects = Arc::new(AtomicUsize::new(0));
    let connector = service_fn(move |()| connect(connects.fetch_add(1, SeqCst) == 0));
    let pool = Singleton::new(connector);
    let callers = [pool.clone(), pool].map(|pool| {
        tokio::spawn(async move {
            loop {
                let connection = pool.clone().oneshot(()).await.unwrap();
                if connection.oneshot(()).await.is_ok() {
                    break;
                }
            }
        })
    });
    for caller in callers {
        let ended = timeout(Duration::from_secs(1), caller).await;
        ended.expect("a caller still waits").unwrap();
    }
}
