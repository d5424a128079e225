use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;
use std::{env, fs, process, thread};

use futures::{AsyncReadExt, AsyncWriteExt};
use runq_exec_core::net::{
    TcpListener, TcpSocket, TcpStream, UdpSocket, UnixDatagram, UnixListener, UnixStream,
};
use runq_exec_core::{block_on, spawn};
use socket2::{Domain, SockRef, Socket, Type};

use super::{Outside, World};
use crate::Sim;

const ANY_PORT: &str = "127.0.0.1:0";

fn search(test: impl AsyncFn(Rc<World>) -> io::Result<()> + Copy + 'static) {
    let run = move || async move {
        let world = World::try_current().unwrap();
        world.simulate_whole_process();
        let _installed = world.network.install();
        test(world).await.unwrap();
    };
    Sim::new().seed(1).schedules(50).check(run).unwrap();
}

/// What holds on Linux must hold in every schedule.
fn really_and_in_a_search(test: impl AsyncFn() -> io::Result<()> + Copy + 'static) {
    block_on(test()).unwrap();
    search(async move |_| test().await);
}

#[track_caller]
fn kind<T>(result: io::Result<T>) -> ErrorKind {
    result.err().expect("the call succeeded").kind()
}

async fn tcp_pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let client = TcpStream::connect(listener.local_addr()?).await?;
    Ok((client, listener.accept().await?.0))
}

async fn rest_of(mut stream: impl futures::AsyncRead + Unpin) -> io::Result<String> {
    let mut text = String::new();
    stream.read_to_string(&mut text).await.map(|_| text)
}

/// A folder for socket files.
struct Scratch(PathBuf);

impl Scratch {
    fn new(name: &str) -> io::Result<Self> {
        let path = env::temp_dir().join(format!("runq-{}-{name}", process::id()));
        fs::create_dir(&path).map(|()| Self(path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

#[test]
fn sockets_from_std_and_socket2_join_the_simulation() {
    search(async |world| {
        let real = std::net::TcpListener::bind(ANY_PORT)?;
        let (addr, watcher) = (real.local_addr()?, real.try_clone()?);
        let listener = TcpListener::from_std(real)?;
        assert_eq!(listener.local_addr()?, addr);

        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.set_tcp_nodelay(true)?;
        let number = socket.as_raw_fd();
        let client = TcpSocket::from_std_stream(socket.into())
            .connect(addr)
            .await?;
        let (_server, peer) = listener.accept().await?;
        assert_eq!((peer.port(), client.as_raw_fd()), (61000, number));
        assert!(client.nodelay()?);
        assert_eq!(kind(watcher.accept()), ErrorKind::WouldBlock);

        let udp = UdpSocket::from_std(std::net::UdpSocket::bind(ANY_PORT)?)?;
        UdpSocket::bind(ANY_PORT)
            .await?
            .send_to(b"ab", udp.local_addr()?)
            .await?;
        assert_eq!(udp.recv(&mut [0; 8]).await?, 2);
        assert_eq!(world.outside(), Outside::default());
        Ok(())
    });
}

#[test]
fn a_connection_survives_a_visit_to_std() {
    search(async |world| {
        let (near, mut far) = tcp_pair().await?;
        let socket = Socket::from(near.into_std()?);
        socket.set_keepalive(true)?;
        far.write_all(b"hello").await?;
        drop(far);
        runq_exec_core::time::sleep(Duration::from_secs(1)).await;
        let near = TcpStream::from_std(socket.try_clone()?.into())?;
        assert!(SockRef::from(&near).keepalive()?);
        assert_eq!(rest_of(near).await?, "hello");
        assert_eq!(world.outside(), Outside::default());
        Ok(())
    });
}

#[test]
fn a_connection_ends_when_std_drops_it() {
    search(async |world| {
        let (near, far) = tcp_pair().await?;
        drop(near.into_std()?);
        assert_eq!(rest_of(far).await?, "");
        assert!(world.outside().has_stray_socket);
        Ok(())
    });
}

#[test]
fn options_that_are_set_on_the_descriptor_take_effect() {
    really_and_in_a_search(async || {
        let listener = TcpListener::bind(ANY_PORT).await?;
        SockRef::from(&listener).set_tcp_nodelay(true)?;
        let addr = listener.local_addr()?;
        let (near, far) = (TcpStream::connect(addr).await?, listener.accept().await?.0);
        assert!(far.nodelay()? && !near.nodelay()?);
        SockRef::from(&near).set_linger(Some(Duration::ZERO))?;
        drop(near);
        assert_eq!(kind(rest_of(far).await), ErrorKind::ConnectionReset);
        Ok(())
    });
}

#[test]
fn what_lies_outside_is_noted() {
    search(async |world| {
        let host = crate::host("db", async || {});
        assert_eq!(world.resolve("DB"), Some(host.ip()));
        assert_eq!(world.resolve("localhost"), "127.0.0.1".parse().ok());
        assert_eq!(world.resolve("::1"), "::1".parse().ok());
        assert_eq!(world.outside(), Outside::default());

        let real = std::net::TcpListener::bind(ANY_PORT)?;
        let addr = real.local_addr()?;
        assert_eq!(
            kind(TcpStream::connect(addr).await),
            ErrorKind::ConnectionRefused
        );
        assert_eq!(world.resolve("elsewhere"), None);
        assert_eq!(world.outside().refusal, Some(addr.to_string()));
        assert_eq!(world.outside().unsimulated, None);

        let connected = std::net::TcpStream::connect(addr)?;
        assert_eq!(kind(TcpStream::from_std(connected)), ErrorKind::Unsupported);
        assert!(
            world
                .outside()
                .unsimulated
                .unwrap()
                .contains("through the OS")
        );
        Ok(())
    });
}

#[test]
fn sockets_work_on_other_threads() {
    search(async |_| {
        let ((near, far), (left, right)) = (tcp_pair().await?, UnixStream::pair()?);
        let write = move || {
            SockRef::from(&near).set_keepalive(true)?;
            io::Result::Ok((near.try_write(b"tcp")?, left.try_write(b"unix")?))
        };
        assert_eq!(thread::spawn(write).join().unwrap()?, (3, 4));
        assert_eq!(rest_of(far).await? + &rest_of(right).await?, "tcpunix");
        Ok(())
    });
}

#[test]
fn a_path_leads_to_a_unix_listener_through_its_file() {
    really_and_in_a_search(async || {
        let scratch = Scratch::new("paths")?;
        let (path, moved) = (scratch.0.join("first"), scratch.0.join("second"));
        assert_eq!(kind(UnixStream::connect(&path).await), ErrorKind::NotFound);
        let listener = UnixListener::bind(&path)?;
        assert_eq!(kind(UnixListener::bind(&path)), ErrorKind::AddrInUse);
        fs::rename(&path, &moved)?;
        let client = UnixStream::connect(&moved).await?;
        assert_eq!(client.peer_addr()?.as_pathname(), Some(&*path));
        let (server, peer) = listener.accept().await?;
        assert!(peer.is_unnamed());
        assert_eq!(server.local_addr()?.as_pathname(), Some(&*path));

        let unaccepted = UnixStream::connect(&moved).await?;
        drop(listener);
        assert_eq!(kind(rest_of(unaccepted).await), ErrorKind::ConnectionReset);
        assert_eq!(
            kind(UnixStream::connect(&moved).await),
            ErrorKind::ConnectionRefused
        );

        let listener = UnixListener::from_std(std::os::unix::net::UnixListener::bind(&path)?)?;
        UnixStream::connect(&path).await?.write_all(b"hi").await?;
        assert_eq!(rest_of(listener.accept().await?.0).await?, "hi");

        let name = format!("\0runq-{}", process::id());
        let _listener = UnixListener::bind(&name)?;
        assert_eq!(kind(UnixListener::bind(&name)), ErrorKind::AddrInUse);
        UnixStream::connect(&name).await.map(drop)
    });
}

#[test]
fn a_unix_stream_has_back_pressure_an_end_and_resets() {
    really_and_in_a_search(async || {
        let (mut near, far) = UnixStream::pair()?;
        let text = "0123456789".repeat(100_000);
        let taken = near.try_write(text.as_bytes())?;
        assert_eq!(kind(near.try_write(b"x")), ErrorKind::WouldBlock);
        let reader = spawn(rest_of(far));
        near.write_all(&text.as_bytes()[taken..]).await?;
        near.close().await?;
        assert!(reader.await.unwrap()? == text);
        assert_eq!(kind(near.try_write(b"x")), ErrorKind::BrokenPipe);

        let (mut near, far) = UnixStream::pair()?;
        near.write_all(b"unread").await?;
        drop(far);
        assert_eq!(kind(near.try_write(b"x")), ErrorKind::BrokenPipe);
        assert_eq!(kind(near.read(&mut [0]).await), ErrorKind::ConnectionReset);
        assert_eq!(near.read(&mut [0]).await?, 0);
        Ok(())
    });
}

#[test]
fn unix_datagrams_wait_for_room_and_name_their_sender() {
    really_and_in_a_search(async || {
        let scratch = Scratch::new("datagrams")?;
        let (one, other) = (scratch.0.join("one"), scratch.0.join("other"));
        let (near, far) = (UnixDatagram::bind(&one)?, UnixDatagram::bind(&other)?);
        assert_eq!(kind(near.try_send(b"x")), ErrorKind::NotConnected);
        near.send_to(b"abc", &other).await?;
        let (count, sender) = far.recv_from(&mut [0; 2]).await?;
        assert_eq!((count, sender.as_pathname()), (2, Some(&*one)));

        near.connect(&other)?;
        assert_eq!(
            kind(UnixDatagram::unbound()?.try_send_to(b"x", &one)),
            ErrorKind::PermissionDenied
        );
        let queued = std::iter::from_fn(|| near.try_send(b"x").ok()).count();
        let sender = spawn(async move { near.send(b"last").await.map(|_| near) });
        for _ in 0..queued {
            assert_eq!(far.recv(&mut [0; 8]).await?, 1);
        }
        assert_eq!(far.recv(&mut [0; 8]).await?, 4);
        let near = sender.await.unwrap()?;
        drop(far);
        assert_eq!(kind(near.try_send(b"x")), ErrorKind::ConnectionRefused);

        let (near, far) = UnixDatagram::pair()?;
        far.shutdown(std::net::Shutdown::Read)?;
        assert_eq!(far.recv(&mut [0; 8]).await?, 0);
        assert_eq!(kind(near.try_send(b"x")), ErrorKind::BrokenPipe);
        Ok(())
    });
}
