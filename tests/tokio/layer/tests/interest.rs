//! A descriptor is ready only in the ways for which it was registered.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use tokio::io::unix::AsyncFd;
use tokio::io::{Interest, Ready};
use tokio::net::unix::pipe;

const BOTH: Interest = Interest::READABLE.add(Interest::WRITABLE);

/// A socket that can be read and written, and its peer.
fn ready_pair() -> (UnixStream, UnixStream) {
    let (near, mut far) = UnixStream::pair().unwrap();
    far.write_all(&[7]).unwrap();
    (near, far)
}

#[tokio::test]
async fn an_async_fd_reports_only_its_interest() {
    let kinds = [
        (Interest::READABLE, Ready::READABLE),
        (Interest::WRITABLE, Ready::WRITABLE),
    ];
    for (interest, expected) in kinds {
        let (near, _far) = ready_pair();
        let near = AsyncFd::with_interest(near, interest).unwrap();
        assert_eq!(near.ready(BOTH).await.unwrap().ready(), expected);
    }
}

#[tokio::test]
async fn a_writer_hears_of_a_hangup_but_not_of_the_end_of_input() {
    let (near, far) = ready_pair();
    far.shutdown(Shutdown::Write).unwrap();
    let near = AsyncFd::with_interest(near, Interest::WRITABLE).unwrap();
    assert_eq!(near.ready(BOTH).await.unwrap().ready(), Ready::WRITABLE);
    drop(far);
    assert_eq!(near.readable().await.unwrap().ready(), Ready::READ_CLOSED);
}

#[tokio::test]
async fn each_end_of_a_pipe_reports_only_its_direction() {
    let ((near, _far), (other, _its_far)) = (ready_pair(), ready_pair());
    let receiver = pipe::Receiver::from_owned_fd_unchecked(near.into()).unwrap();
    assert_eq!(receiver.ready(BOTH).await.unwrap(), Ready::READABLE);
    let sender = pipe::Sender::from_owned_fd_unchecked(other.into()).unwrap();
    assert_eq!(sender.ready(BOTH).await.unwrap(), Ready::WRITABLE);
}
