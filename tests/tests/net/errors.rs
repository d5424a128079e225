//! Failures carry the OS's kind, and leave things usable.

use std::fs::File;
use std::io::{ErrorKind, IoSlice};
use std::iter;

use futures::{AsyncReadExt, AsyncWriteExt, poll};
use runq_exec::net::{TcpListener, TcpSocket, TcpStream, UdpSocket, UnixListener, UnixStream};
use runq_exec::{block_on, spawn};
use runq_exec_tests::with_deadline;

use crate::support::{ANY_PORT, Scratch, kind, limit_descriptors, run, run_alone, tcp_pair};

#[test]
fn a_port_with_no_listener_refuses_and_the_next_address_is_tried() {
    run(async || {
        let deaf = TcpSocket::new_v4()?;
        deaf.bind(ANY_PORT.parse().unwrap())?;
        let refused = TcpStream::connect(deaf.local_addr()?).await;
        assert_eq!(kind(refused), ErrorKind::ConnectionRefused);

        let listener = TcpListener::bind(ANY_PORT).await?;
        let addrs = [deaf.local_addr()?, listener.local_addr()?];
        assert_eq!(TcpStream::connect(&addrs[..]).await?.peer_addr()?, addrs[1]);
        Ok(())
    });
}

#[test]
fn a_bound_address_is_in_use() {
    run(async || {
        let tcp = TcpListener::bind(ANY_PORT).await?;
        assert_eq!(
            kind(TcpListener::bind(tcp.local_addr()?).await),
            ErrorKind::AddrInUse
        );
        let udp = UdpSocket::bind(ANY_PORT).await?;
        assert_eq!(
            kind(UdpSocket::bind(udp.local_addr()?).await),
            ErrorKind::AddrInUse
        );
        let scratch = Scratch::new("in-use");
        let _unix = UnixListener::bind(scratch.join("socket"))?;
        assert_eq!(
            kind(UnixListener::bind(scratch.join("socket"))),
            ErrorKind::AddrInUse
        );
        Ok(())
    });
}

#[test]
fn a_missing_or_overlong_path_is_refused() {
    run(async || {
        let scratch = Scratch::new("paths");
        assert_eq!(
            kind(UnixStream::connect(scratch.join("absent")).await),
            ErrorKind::NotFound
        );
        assert_eq!(
            kind(UnixListener::bind(scratch.join(&"x".repeat(200)))),
            ErrorKind::InvalidInput
        );
        Ok(())
    });
}

#[test]
fn a_reset_ends_a_blocked_read_and_breaks_later_writes() {
    run(async || {
        let (mut near, far) = tcp_pair().await?;
        let mut buf = [0];
        let mut read = near.read(&mut buf);
        assert!(poll!(&mut read).is_pending());
        far.set_zero_linger()?;
        drop(far);
        assert_eq!(kind(read.await), ErrorKind::ConnectionReset);
        assert_eq!(kind(near.write(b"x").await), ErrorKind::BrokenPipe);
        near.close().await
    });
}

#[test]
fn a_refused_datagram_ends_a_blocked_receive() {
    run(async || {
        // Connected to itself, it holds the port and takes nothing from others.
        let deaf = UdpSocket::bind(ANY_PORT).await?;
        deaf.connect(deaf.local_addr()?).await?;
        let socket = UdpSocket::bind(ANY_PORT).await?;
        socket.connect(deaf.local_addr()?).await?;
        let mut buf = [0];
        let mut receive = Box::pin(socket.recv(&mut buf));
        assert!(poll!(&mut receive).is_pending());
        socket.send(b"x").await?;
        assert_eq!(kind(receive.await), ErrorKind::ConnectionRefused);
        Ok(())
    });
}

#[test]
fn polling_outside_an_executor_says_so_and_loses_nothing() {
    with_deadline(|| {
        let (near, mut far) = UnixStream::pair().unwrap();
        near.try_write(b"x").unwrap();
        let mut buf = [0];
        let error = futures::executor::block_on(far.read(&mut buf)).unwrap_err();
        assert!(error.to_string().contains("outside an executor"), "{error}");
        block_on(far.read_exact(&mut buf)).unwrap();
        assert_eq!(&buf, b"x");
    });
}

#[test]
fn no_write_raises_sigpipe() {
    run_alone(async || {
        // SAFETY: the default action runs no code of ours. Rust programs start by ignoring it.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let slices = [IoSlice::new(b"x")];
        let (mut unix, _) = UnixStream::pair()?;
        let (mut tcp, _peer) = tcp_pair().await?;
        tcp.close().await?;
        for result in [
            unix.write(b"x").await,
            unix.write_vectored(&slices).await,
            unix.try_write(b"x"),
            unix.try_write_vectored(&slices),
            tcp.write(b"x").await,
            tcp.write_vectored(&slices).await,
        ] {
            assert_eq!(kind(result), ErrorKind::BrokenPipe);
        }
        Ok(())
    });
}

#[test]
fn accept_recovers_from_running_out_of_descriptors() {
    run_alone(async || {
        let listener = TcpListener::bind(ANY_PORT).await?;
        assert!(poll!(Box::pin(listener.accept())).is_pending());
        let mut client = TcpStream::connect(listener.local_addr()?).await?;
        client.write_all(b"kept").await?;
        limit_descriptors(64);
        let hoard: Vec<_> = iter::from_fn(|| File::open("/dev/null").ok()).collect();

        let error = listener.accept().await.unwrap_err();
        assert_eq!(error.raw_os_error(), Some(libc::EMFILE));

        // Even a loop that retries at once lets the task run that frees the descriptors.
        spawn(async { drop(hoard) });
        let mut failures = 0;
        let mut server = loop {
            match listener.accept().await {
                Ok((server, _)) => break server,
                Err(error) => assert_eq!(error.raw_os_error(), Some(libc::EMFILE)),
            }
            failures += 1;
        };
        assert!(failures > 0);
        let mut buf = [0; 4];
        server.read_exact(&mut buf).await?;
        assert_eq!(&buf, b"kept");
        Ok(())
    });
}

#[test]
fn a_first_wait_needs_no_spare_descriptor() {
    run_alone(async || {
        let (mut near, mut far) = runq_exec::net::UnixStream::pair()?;
        limit_descriptors(64);
        let _hoard: Vec<_> = iter::from_fn(|| File::open("/dev/null").ok()).collect();
        let mut buf = [0; 4];
        let mut read = far.read_exact(&mut buf);
        assert!(poll!(&mut read).is_pending());
        near.write_all(b"kept").await?;
        read.await?;
        assert_eq!(&buf, b"kept");
        Ok(())
    });
}
