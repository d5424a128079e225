//! Waiting for kinds of readiness, and doing one's own I/O.

use std::io::{self, ErrorKind};
use std::pin::pin;

use futures::{AsyncReadExt, AsyncWriteExt, poll};
use runq_exec::io::{Interest, Ready, pipe};
use runq_exec::net::{UdpSocket, UnixDatagram};
use runq_exec::sim::Sim;
use runq_exec::yield_now;
use rustix::net::{RecvFlags, SendFlags, recv, send};

use crate::support::{ANY_PORT, fill, kind, run, tcp_pair};

fn really_and_in_a_search(test: impl AsyncFn() -> io::Result<()> + Copy + Send + 'static) {
    run(test);
    let search = Sim::new().seed(1).schedules(100);
    search
        .check(move || async move { test().await.unwrap() })
        .unwrap();
}

#[test]
fn ready_gives_only_what_was_asked_for_and_is_so() {
    really_and_in_a_search(async || {
        let (mut near, far) = tcp_pair().await?;
        let both = Interest::READABLE | Interest::WRITABLE;
        assert_eq!(far.ready(both).await?, Ready::WRITABLE);
        near.write_all(b"x").await?;
        assert_eq!(far.ready(Interest::READABLE).await?, Ready::READABLE);
        assert_eq!(far.ready(both).await?, Ready::READABLE | Ready::WRITABLE);
        Ok(())
    });
}

#[test]
fn an_end_joins_bytes_that_are_unread_though_nobody_waits() {
    really_and_in_a_search(async || {
        let (mut near, far) = tcp_pair().await?;
        near.write_all(b"x").await?;
        assert_eq!(far.ready(Interest::READABLE).await?, Ready::READABLE);
        drop(near);
        while !(far.ready(Interest::READABLE).await?).contains(Ready::READ_CLOSED) {
            yield_now().await;
        }
        Ok(())
    });
}

#[test]
fn a_wait_for_an_error_outlasts_data() {
    really_and_in_a_search(async || {
        let (mut near, far) = tcp_pair().await?;
        let mut error = pin!(far.ready(Interest::ERROR));
        near.write_all(b"x").await?;
        far.readable().await?;
        assert!(poll!(&mut error).is_pending());
        near.set_zero_linger()?;
        drop(near);
        assert_eq!(error.await?, Ready::ERROR);
        Ok(())
    });
}

#[test]
fn own_calls_run_only_while_the_socket_is_ready() {
    run(async || {
        let (near, far) = tcp_pair().await?;
        let mut bytes = [0; 8];
        let mut read = || Ok(recv(&far, &mut bytes, RecvFlags::empty())?.0);
        let refused = far.try_io::<()>(Interest::READABLE, || panic!("there is nothing to read"));
        assert_eq!(kind(refused), ErrorKind::WouldBlock);

        let write = || Ok(send(&near, b"abc", SendFlags::empty())?);
        assert_eq!(near.try_io(Interest::WRITABLE, write)?, 3);
        assert_eq!(far.async_io(Interest::READABLE, &mut read).await?, 3);
        assert_eq!(
            kind(far.try_io(Interest::READABLE, read)),
            ErrorKind::WouldBlock
        );
        assert!(poll!(pin!(far.ready(Interest::READABLE))).is_pending());
        Ok(())
    });
}

#[test]
fn a_full_stream_is_writable_again_once_it_is_read() {
    run(async || {
        let (near, mut far) = tcp_pair().await?;
        let filled = fill(&near);
        let mut room = std::future::poll_fn(|cx| near.poll_write_ready(cx));
        assert!(poll!(&mut room).is_pending());
        far.read_exact(&mut vec![0; filled]).await?;
        room.await?;
        assert_eq!(near.try_write(b"x")?, 1);
        Ok(())
    });
}

#[test]
fn buffers_are_appended_to() {
    really_and_in_a_search(async || {
        let (mut near, far) = tcp_pair().await?;
        let mut bytes = b"1".to_vec();
        assert_eq!(kind(far.try_read_buf(&mut bytes)), ErrorKind::WouldBlock);
        near.write_all(b"23").await?;
        drop(near);
        while std::future::poll_fn(|cx| far.poll_read_buf(cx, &mut bytes)).await? > 0 {}
        assert_eq!(bytes, b"123");

        let socket = UdpSocket::bind(ANY_PORT).await?;
        let addr = socket.local_addr()?;
        socket.send_to(b"45", addr).await?;
        assert_eq!(socket.recv_buf_from(&mut bytes).await?, (2, addr));
        assert_eq!(kind(socket.try_recv_buf(&mut bytes)), ErrorKind::WouldBlock);
        assert_eq!(bytes, b"12345");
        Ok(())
    });
}

#[test]
fn a_datagram_is_cut_to_the_room_in_its_buffer() {
    run(async || {
        let (near, far) = UnixDatagram::pair()?;
        near.send(b"abcdef").await?;
        let mut bytes = [0; 4];
        let mut room = &mut bytes[..];
        assert_eq!(far.recv_buf(&mut room).await?, 4);
        assert!(room.is_empty());
        assert_eq!(&bytes, b"abcd");
        Ok(())
    });
}

#[test]
fn a_pipe_carries_bytes_and_reports_its_end() {
    run(async || {
        let (mut reader, mut writer) = pipe()?;
        writer.write_all(b"hello").await?;
        drop(writer);
        assert!((reader.ready(Interest::READABLE).await?).contains(Ready::READ_CLOSED));
        let mut text = String::new();
        reader.read_to_string(&mut text).await?;
        assert_eq!(text, "hello");
        Ok(())
    });
}

#[test]
fn one_event_ends_the_waits_of_several_executors() {
    run(async || {
        let (mut near, far) = tcp_pair().await?;
        let all_waiting = std::sync::Barrier::new(3);
        let wait = async || {
            let mut ready = pin!(far.ready(Interest::READABLE));
            assert!(poll!(&mut ready).is_pending());
            all_waiting.wait();
            ready.await.unwrap()
        };
        std::thread::scope(|threads| {
            let waits = [(); 2].map(|()| threads.spawn(|| runq_exec::block_on(wait())));
            all_waiting.wait();
            near.try_write(b"x").unwrap();
            assert_eq!(waits.map(|it| it.join().unwrap()), [Ready::READABLE; 2]);
        });
        near.close().await
    });
}
