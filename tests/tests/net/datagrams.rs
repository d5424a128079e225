//! UDP and Unix datagram sockets.

use std::cell::Cell;
use std::future::poll_fn;
use std::io::ErrorKind;
use std::net::Shutdown;
use std::pin::pin;
use std::rc::Rc;
use std::time::Instant;

use futures::future::try_join;
use futures::poll;
use runq_exec::net::{UdpSocket, UnixDatagram};
use runq_exec::{spawn, yield_now};
use runq_exec_tests::yield_times;

use crate::support::{ANY_PORT, Scratch, kind, run};

#[test]
fn datagrams_keep_their_bounds_and_name_their_sender() {
    run(async || {
        let (sender, receiver) =
            try_join(UdpSocket::bind(ANY_PORT), UdpSocket::bind(ANY_PORT)).await?;
        let (from, to) = (sender.local_addr()?, receiver.local_addr()?);
        let mut buf = [0; 4];
        assert_eq!(kind(receiver.try_recv(&mut buf)), ErrorKind::WouldBlock);
        for message in ["ab", "", "too long", "z"] {
            assert_eq!(sender.send_to(message.as_bytes(), to).await?, message.len());
        }
        assert_eq!(receiver.peek_from(&mut buf).await?, (2, from));
        for expected in ["ab", "", "too ", "z"] {
            let (count, peer) = receiver.recv_from(&mut buf).await?;
            assert_eq!((&buf[..count], peer), (expected.as_bytes(), from));
        }
        Ok(())
    });
}

#[test]
fn each_of_several_waiting_tasks_gets_a_datagram() {
    run(async || {
        let socket = Rc::new(UdpSocket::bind(ANY_PORT).await?);
        socket.connect(socket.local_addr()?).await?;
        let receivers = [(); 3].map(|()| {
            let socket = socket.clone();
            spawn(async move { socket.recv(&mut [0; 8]).await.unwrap() })
        });
        yield_now().await;
        for message in ["a", "bb", "cccc"] {
            socket.send(message.as_bytes()).await?;
        }
        let mut total = 0;
        for receiver in receivers {
            total += receiver.await.unwrap();
        }
        assert_eq!(total, 7);
        Ok(())
    });
}

#[test]
fn a_unix_sender_waits_for_a_slow_receiver() {
    run(async || {
        let scratch = Scratch::new("datagrams");
        let (from, to) = (scratch.join("from"), scratch.join("to"));
        let (sender, receiver) = (UnixDatagram::bind(&from)?, UnixDatagram::bind(&to)?);
        sender.connect(&to)?;
        let mut sent = 0u32;
        while sender.try_send(&sent.to_le_bytes()).is_ok() {
            sent += 1;
        }
        let send = async {
            for number in sent..sent + 1000 {
                sender.send(&number.to_le_bytes()).await?;
            }
            std::io::Result::Ok(())
        };
        let receive = async {
            let mut buf = [0; 4];
            for number in 0..sent + 1000 {
                let (_, peer) = receiver.recv_from(&mut buf).await?;
                assert_eq!(
                    (u32::from_le_bytes(buf), peer.as_pathname()),
                    (number, Some(&*from))
                );
            }
            Ok(())
        };
        try_join(send, receive).await.map(drop)
    });
}

#[test]
fn an_unconnected_unix_sender_waits_for_room_without_spinning() {
    run(async || {
        let scratch = Scratch::new("unconnected");
        let to = scratch.join("to");
        let receiver = UnixDatagram::bind(&to)?;
        // Several senders, so that the receiver's queue fills before any sender's own buffer.
        let mut senders = Vec::new();
        let sender = loop {
            let sender = UnixDatagram::unbound()?;
            if (0..20).any(|_| sender.try_send_to(b"x", &to).is_err()) {
                break sender;
            }
            senders.push(sender);
        };
        let polls = Rc::new(Cell::new(0));
        let counted = polls.clone();
        let sending = spawn(async move {
            let mut send = pin!(sender.send_to(b"last", to));
            poll_fn(|cx| {
                counted.update(|polls| polls + 1);
                send.as_mut().poll(cx)
            })
            .await
        });
        let start = Instant::now();
        yield_times(10_000).await;
        // At most one try a millisecond, however slow the machine.
        assert!(
            polls.get() <= start.elapsed().as_millis() + 2,
            "{} polls",
            polls.get()
        );
        assert!(!sending.is_finished());
        while receiver.recv(&mut [0; 8]).await? != 4 {}
        sending.await.unwrap().map(drop)
    });
}

#[test]
fn a_unix_socket_that_is_shut_down_gives_its_queue_and_then_nothing() {
    run(async || {
        for how in [Shutdown::Read, Shutdown::Both] {
            let (near, far) = UnixDatagram::pair()?;
            let buf = &mut [0; 8];
            near.send(b"queued").await?;
            far.shutdown(how)?;
            assert_eq!(far.recv(buf).await?, 6);
            assert_eq!(far.try_recv(buf)?, 0);
            assert_eq!(far.try_recv_from(buf)?.0, 0);
            assert_eq!(far.recv(buf).await?, 0);
            let (count, sender) = far.recv_from(buf).await?;
            assert!(count == 0 && sender.is_unnamed());
        }
        Ok(())
    });
}

#[test]
fn a_shutdown_ends_a_waiting_receive_even_through_a_duplicate() {
    run(async || {
        let (_near, far) = std::os::unix::net::UnixDatagram::pair()?;
        let socket = UnixDatagram::from_std(far.try_clone()?)?;
        let receiver = spawn(async move { socket.recv(&mut [0; 8]).await });
        yield_now().await;
        far.shutdown(Shutdown::Write)?;
        yield_now().await;
        assert!(!receiver.is_finished());
        far.shutdown(Shutdown::Read)?;
        assert_eq!(receiver.await.unwrap()?, 0);
        Ok(())
    });
}

#[test]
fn a_full_peer_holds_up_only_what_is_sent_to_it() {
    run(async || {
        let scratch = Scratch::new("full-peer");
        let [full, idle] = ["full", "idle"].map(|name| scratch.join(name));
        let (_full, receiver) = (UnixDatagram::bind(&full)?, UnixDatagram::bind(&idle)?);
        let sender = UnixDatagram::unbound()?;
        sender.connect(&full)?;
        while sender.try_send(b"filler").is_ok() {}
        // Linux limits the sender's own buffer too, which a long queue would have filled first.
        rustix::net::sockopt::set_socket_send_buffer_size(&sender, 1 << 20)?;
        while sender.try_send(b"filler").is_ok() {}
        let mut held = pin!(sender.send(b"held"));
        assert!(poll!(&mut held).is_pending());

        assert_eq!(sender.send_to(b"aside", &idle).await?, 5);
        assert_eq!(receiver.recv(&mut [0; 8]).await?, 5);
        sender.connect(&idle)?;
        assert_eq!(held.await?, 4);
        assert_eq!(receiver.recv(&mut [0; 8]).await?, 4);
        Ok(())
    });
}

#[test]
fn a_shutdown_ends_a_waiting_send() {
    run(async || {
        let (near, _far) = UnixDatagram::pair()?;
        while near.try_send(b"filler").is_ok() {}
        let near = Rc::new(near);
        let socket = near.clone();
        let sender = spawn(async move { socket.send(b"held").await });
        yield_now().await;
        near.shutdown(Shutdown::Write)?;
        assert_eq!(kind(sender.await.unwrap()), ErrorKind::BrokenPipe);
        Ok(())
    });
}
