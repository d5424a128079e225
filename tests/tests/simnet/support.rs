//! What the network's tests share.

use std::fmt::{Debug, Display};
use std::io::{self, ErrorKind};
use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt};
use runq_exec::net::{TcpListener, TcpStream, UdpSocket};
use runq_exec::sim::{self, Failure, Host, Sim};

pub const MS: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
pub const ANY_PORT: &str = "127.0.0.1:0";

pub fn sim() -> Sim {
    Sim::new().foreign_wait(Duration::ZERO)
}

/// Every schedule of a short search must pass.
#[track_caller]
pub fn passes<F: Future<Output = ()>>(test: impl Fn() -> F) {
    let summary = sim().schedules(100).check(test).unwrap();
    assert!(summary.is_repeatable(), "{summary}");
}

/// Every schedule that there is must pass.
#[track_caller]
pub fn always<F: Future<Output = ()>>(test: impl Fn() -> F) {
    let summary = sim().exhaustive().check(test).unwrap();
    assert!(summary.is_complete(), "{summary}");
}

/// Runs schedule 1 alone.
#[track_caller]
pub fn once<F: Future<Output = ()>>(test: impl Fn() -> F) {
    sim().schedules(1).check(test).unwrap();
}

/// `test` must pass in schedule 1, and fail by the one deviation that the report calls `fault`.
#[track_caller]
pub fn found<F: Future<Output = ()>>(fault: &str, test: impl Fn() -> F) -> Failure {
    found_by(sim(), fault, test)
}

/// Like `found`, with a search whose options the token must carry.
#[track_caller]
pub fn found_by<F: Future<Output = ()>>(search: Sim, fault: &str, test: impl Fn() -> F) -> Failure {
    let failure = search.check(&test).expect_err("no schedule failed");
    println!("{failure}");
    assert!(failure.schedules() > 1 && failure.is_repeatable());
    assert_eq!(failure.deviations(), 1);
    assert_says(&failure, fault);
    let again = sim().replay(failure.token()).check(&test);
    let again = again.expect_err("the token's schedule passed");
    assert_eq!(again.token(), failure.token());
    assert_says(&again, fault);
    failure
}

#[track_caller]
pub fn assert_says(report: &impl Display, part: &str) {
    let report = report.to_string();
    assert!(report.contains(part), "{part:?} is not in:\n{report}");
}

#[track_caller]
pub fn kind<T: Debug>(result: io::Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// A client and the stream that it was accepted as.
pub async fn pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await;
    (client.unwrap(), listener.accept().await.unwrap().0)
}

/// The first is connected to the second.
pub async fn udp_pair() -> (UdpSocket, UdpSocket) {
    let sender = UdpSocket::bind(ANY_PORT).await.unwrap();
    let receiver = UdpSocket::bind(ANY_PORT).await.unwrap();
    sender
        .connect(receiver.local_addr().unwrap())
        .await
        .unwrap();
    (sender, receiver)
}

pub async fn rest(mut stream: impl AsyncReadExt + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await.unwrap();
    bytes
}

/// A host that echoes on port 7.
pub fn echo_host(name: &str) -> Host {
    sim::host(name, || async {
        let listener = TcpListener::bind("0.0.0.0:7").await.unwrap();
        while let Ok((stream, _)) = listener.accept().await {
            runq_exec::spawn(async move {
                let (read, mut write) = stream.into_split();
                let _client_may_vanish = futures::io::copy(read, &mut write).await;
            });
        }
    })
}

pub async fn ping(stream: &mut TcpStream) -> io::Result<()> {
    let mut reply = [0; 4];
    stream.write_all(b"ping").await?;
    stream.read_exact(&mut reply).await?;
    assert_eq!(&reply, b"ping");
    Ok(())
}
