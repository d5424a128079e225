//! Support shared by the tests.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use runq_exec::net::{TcpListener, TcpStream};

pub const MOMENT: Duration = Duration::from_millis(1);

/// Runs `test` on a fresh executor and thread, and panics if it has not ended within a minute.
pub fn run(test: impl AsyncFnOnce() + Send + 'static) {
    let (alive, ended) = mpsc::channel::<()>();
    let thread = thread::spawn(move || {
        let _alive = alive;
        runq_exec::block_on(test());
    });
    let outcome = ended.recv_timeout(Duration::from_secs(60));
    assert_ne!(outcome, Err(RecvTimeoutError::Timeout), "the test hangs");
    thread.join().unwrap_or_else(|panic| resume_unwind(panic));
}

pub async fn listen() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

/// Both ends of a connection on loopback.
pub async fn connection() -> (TcpStream, TcpStream) {
    let listener = listen().await;
    let client = TcpStream::connect(listener.local_addr().unwrap()).await;
    (client.unwrap(), listener.accept().await.unwrap().0)
}

/// More than a socket's buffers hold, in a pattern that shows a lost or repeated piece.
pub fn payload() -> Vec<u8> {
    (0..=250).cycle().take(8 << 20).collect()
}

/// The message of the panic that `future` must end in.
pub async fn panic_of(future: impl Future + 'static) -> String {
    let error = runq_exec::spawn(future).await.err();
    let payload = error.expect("it did not panic").into_panic();
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast::<&str>().unwrap().to_string(),
    }
}
