//! Many tasks that wait on one socket.

use std::cell::Cell;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::rc::Rc;

use futures::channel::mpsc;
use futures::{StreamExt, poll};
use runq_exec::net::{TcpListener, TcpStream, UdpSocket, UnixDatagram};
use runq_exec::{Group, JoinHandle, spawn, yield_now};

use crate::support::{ANY_PORT, run, tcp_pair};

/// Has `tasks` tasks `take` once each, and feeds them one at a time.
async fn assert_few_polls(
    tasks: usize,
    take: impl AsyncFn() -> io::Result<()> + 'static,
    give: impl AsyncFn() -> io::Result<()>,
) -> io::Result<()> {
    let (take, polls) = (Rc::new(take), Rc::new(Cell::new(0)));
    let (done, mut finished) = mpsc::unbounded();
    for _ in 0..tasks {
        let (take, polls, done) = (take.clone(), polls.clone(), done.clone());
        spawn(async move {
            let mut taking = pin!(take());
            let counted = poll_fn(|cx| {
                polls.update(|polls| polls + 1);
                taking.as_mut().poll(cx)
            });
            done.unbounded_send(counted.await).unwrap();
        });
    }
    yield_now().await;
    assert_eq!(polls.get(), tasks);
    for _ in 0..tasks {
        give().await?;
        finished.next().await.unwrap()?;
    }
    assert!(polls.get() <= 5 * tasks, "{} polls", polls.get());
    Ok(())
}

#[test]
fn a_datagram_wakes_few_of_its_receivers() {
    run(async || {
        let (near, far) = (
            UdpSocket::bind(ANY_PORT).await?,
            UdpSocket::bind(ANY_PORT).await?,
        );
        near.connect(far.local_addr()?).await?;
        let take = async move || far.recv(&mut [0]).await.map(drop);
        assert_few_polls(3000, take, async || near.send(b"x").await.map(drop)).await
    });
}

#[test]
fn a_connection_wakes_few_of_its_acceptors() {
    run(async || {
        let listener = TcpListener::bind(ANY_PORT).await?;
        let addr = listener.local_addr()?;
        let take = async move || listener.accept().await.map(drop);
        assert_few_polls(300, take, async || TcpStream::connect(addr).await.map(drop)).await
    });
}

#[test]
fn a_byte_wakes_few_of_its_readers() {
    run(async || {
        let (near, far) = tcp_pair().await?;
        near.set_nodelay(true)?;
        let take = async move || loop {
            far.readable().await?;
            match far.try_read(&mut [0]) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result.map(drop),
            }
        };
        assert_few_polls(300, take, async || near.try_write(b"x").map(drop)).await
    });
}

fn receiver(group: &Group, socket: &Rc<UnixDatagram>) -> JoinHandle<usize> {
    let socket = socket.clone();
    group.spawn(async move { socket.recv(&mut [0; 8]).await.unwrap() })
}

#[test]
fn a_burst_reaches_every_receiver() {
    run(async || {
        let (near, far) = UnixDatagram::pair()?;
        let far = Rc::new(far);
        let receivers = [(); 8].map(|()| receiver(&Group::current(), &far));
        yield_now().await;
        for _ in &receivers {
            near.try_send(b"x")?;
        }
        for receiver in receivers {
            assert_eq!(receiver.await.unwrap(), 1);
        }
        Ok(())
    });
}

#[test]
fn a_woken_call_that_is_dropped_passes_its_wake_on() {
    run(async || {
        let (near, far) = UnixDatagram::pair()?;
        let far = Rc::new(far);
        let mut first = Box::pin(far.readable());
        assert!(poll!(&mut first).is_pending());
        let second = receiver(&Group::current(), &far);
        yield_now().await;
        near.try_send(b"x")?;
        // Only the first call's wake ends this wait.
        let mut was_polled = false;
        poll_fn(|_| match std::mem::replace(&mut was_polled, true) {
            true => std::task::Poll::Ready(()),
            false => std::task::Poll::Pending,
        })
        .await;
        drop(first);
        yield_now().await;
        assert!(second.is_finished());
        Ok(())
    });
}

#[test]
fn waiters_that_are_paused_or_never_polled_hold_up_no_other() {
    run(async || {
        let (near, far) = UnixDatagram::pair()?;
        let far = Rc::new(far);
        let mut neglected = pin!(far.readable());
        assert!(poll!(&mut neglected).is_pending());
        let group = Group::builder().build();
        let paused = [(); 5].map(|()| receiver(&group, &far));
        for _ in &paused {
            yield_now().await;
        }
        group.pause();
        let last = receiver(&Group::current(), &far);
        yield_now().await;
        near.try_send(b"x")?;
        assert_eq!(last.await.unwrap(), 1);
        Ok(())
    });
}
