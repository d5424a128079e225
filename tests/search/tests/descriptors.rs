//! Tests on descriptors, files and the environment. Each `racy` must be found, and each other test
//! must pass in the simulation.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use tokio::io::{AsyncReadExt, AsyncWriteExt};

const LOOPBACK: &str = "127.0.0.1:0";

macro_rules! races {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn racy() {
                super::$name(false);
            }

            #[test]
            fn fixed() {
                super::$name(true);
            }
        }
    )*};
}

races![
    exists_then_write,
    shared_temporary_name,
    rename_past_libc,
    truncated_under_a_reader,
    one_variable,
    one_read_of_a_request,
    interleaved_writes,
    port_bound_again,
    wait_with_no_loop,
];

fn on_two_threads<T: Send>(work: impl Fn(usize) -> T + Sync) -> [T; 2] {
    let work = &work;
    thread::scope(|scope| {
        [0, 1]
            .map(|it| scope.spawn(move || work(it)))
            .map(|it| it.join().unwrap())
    })
}

fn exists_then_write(is_fixed: bool) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("owner");
    let [first, second] = on_two_threads(|_| match is_fixed {
        true => fs::File::create_new(&path).is_ok(),
        false => !path.exists() && fs::write(&path, "mine").is_ok(),
    });
    assert_ne!(first, second);
}

fn save_twice(is_fixed: bool, rename: fn(&std::path::Path, &std::path::Path) -> io::Result<()>) {
    let folder = tempfile::tempdir().unwrap();
    on_two_threads(|index| {
        let draft = folder
            .path()
            .join(format!("draft{}", index * usize::from(is_fixed)));
        fs::write(&draft, "whole").unwrap();
        rename(&draft, &folder.path().join("state")).unwrap();
    });
}

fn shared_temporary_name(is_fixed: bool) {
    save_twice(is_fixed, |from, to| fs::rename(from, to));
}

fn rename_past_libc(is_fixed: bool) {
    save_twice(is_fixed, |from, to| Ok(rustix::fs::rename(from, to)?));
}

#[tokio::main(flavor = "current_thread")]
async fn truncated_under_a_reader(is_fixed: bool) {
    let folder = tempfile::tempdir().unwrap();
    let [path, draft] = ["state", "draft"].map(|it| folder.path().join(it));
    fs::write(&path, "old").unwrap();
    let save = async {
        let target = if is_fixed { &draft } else { &path };
        tokio::fs::write(target, "new").await?;
        tokio::fs::rename(target, &path).await
    };
    let ((), read) = tokio::try_join!(save, tokio::fs::read(&path)).unwrap();
    assert_eq!(read.len(), 3);
}

fn one_variable(is_fixed: bool) {
    on_two_threads(|index| {
        let name = format!("SEARCHED_{}", index * usize::from(is_fixed));
        // SAFETY: only std reads the environment here, and it takes a lock.
        unsafe { env::set_var(&name, index.to_string()) };
        assert_eq!(env::var(name), Ok(index.to_string()));
    });
}

fn connected() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap());
    (client.unwrap(), listener.accept().unwrap().0)
}

fn one_read_of_a_request(is_fixed: bool) {
    let ((mut client, mut server), mut request) = (connected(), [0; 8]);
    client.write_all(b"headbody").unwrap();
    match is_fixed {
        true => server.read_exact(&mut request).unwrap(),
        false => _ = server.read(&mut request).unwrap(),
    }
    assert_eq!(&request, b"headbody");
}

fn interleaved_writes(is_fixed: bool) {
    let ((mut reader, writer), mut lines) = (io::pipe().unwrap(), [0; 4]);
    on_two_threads(|_| {
        for part in b"x\n".chunks(if is_fixed { 2 } else { 1 }) {
            (&writer).write_all(part).unwrap();
        }
    });
    reader.read_exact(&mut lines).unwrap();
    assert_eq!(&lines, b"x\nx\n");
}

fn port_bound_again(is_fixed: bool) {
    let pick = || {
        let probe = TcpListener::bind(LOOPBACK).unwrap();
        (probe.local_addr().unwrap(), is_fixed.then_some(probe))
    };
    let bind = |(address, kept): (_, Option<_>)| {
        kept.unwrap_or_else(|| TcpListener::bind(address).unwrap())
    };
    let _servers = [pick(), pick()].map(bind);
}

fn wait_with_no_loop(is_fixed: bool) {
    let (is_set, changed) = (std::sync::Mutex::new(false), std::sync::Condvar::new());
    thread::scope(|scope| {
        let guard = is_set.lock().unwrap();
        scope.spawn(|| {
            *is_set.lock().unwrap() = true;
            changed.notify_one();
        });
        assert!(*match is_fixed {
            true => changed.wait_while(guard, |is_set| !*is_set).unwrap(),
            false => changed.wait(guard).unwrap(),
        });
    });
}

#[tokio::test]
async fn std_and_tokio_share_one_network() {
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    let address = listener.local_addr().unwrap();
    let taken = tokio::net::TcpListener::bind(address).await.unwrap_err();
    assert_eq!(taken.kind(), io::ErrorKind::AddrInUse);
    let mut client = tokio::net::TcpStream::connect(address).await.unwrap();
    client.write_all(&vec![7; 1 << 20]).await.unwrap();
    drop(client);
    let copied = io::copy(&mut listener.accept().unwrap().0, &mut io::sink());
    assert_eq!(copied.unwrap(), 1 << 20);
}

#[tokio::test]
async fn a_raw_descriptor_is_the_socket() {
    let (near, mut far) = tokio::net::UnixStream::pair().unwrap();
    // SAFETY: the call reads one byte.
    assert_eq!(
        unsafe { libc::write(near.as_raw_fd(), b"x".as_ptr().cast(), 1) },
        1
    );
    assert_eq!(far.read_u8().await.unwrap(), b'x');
    near.into_std().unwrap().write_all(b"y").unwrap();
    assert_eq!(far.read_u8().await.unwrap(), b'y');
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_reads_a_pipe_that_a_thread_writes() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut reader = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into()).unwrap();
    thread::spawn(move || writer.write_all(&[7]));
    assert_eq!(reader.read_u8().await.unwrap(), 7);
}

#[tokio::test]
async fn an_alarm_reaches_a_listener() {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut alarms, start) = (signal(SignalKind::alarm()).unwrap(), Instant::now());
    // SAFETY: this has no precondition.
    unsafe { libc::alarm(2) };
    alarms.recv().await;
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[test]
fn a_spin_on_a_socket_lets_its_writer_wake() {
    let (mut near, mut far) = connected();
    far.set_nonblocking(true).unwrap();
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(5));
        near.write_all(&[7])
    });
    let mut byte = [0];
    while far.read(&mut byte).is_err() {}
    assert_eq!(byte, [7]);
}

#[test]
fn a_copy_passes_through_a_file_a_pipe_and_a_socket() {
    let (mut file, (mut near, mut far)) = (tempfile::tempfile().unwrap(), connected());
    let ((mut reader, mut writer), mut copy) = (io::pipe().unwrap(), String::new());
    std::os::unix::fs::FileExt::write_all_at(&file, b"contents", 0).unwrap();
    io::copy(&mut file, &mut writer).unwrap();
    drop(writer);
    io::copy(&mut reader, &mut near).unwrap();
    drop(near);
    far.read_to_string(&mut copy).unwrap();
    assert_eq!(copy, "contents");
}

/// Linux would kill a thread that blocked the signal by which such calls are trapped.
#[test]
fn calls_pass_libc_by_with_every_signal_blocked() {
    // SAFETY: any bits are a set of signals.
    unsafe {
        libc::pthread_sigmask(
            libc::SIG_BLOCK,
            &std::mem::transmute([u8::MAX; 128]),
            std::ptr::null_mut(),
        )
    };
    let (reader, writer) = rustix::pipe::pipe().unwrap();
    thread::spawn(move || rustix::io::write(writer, &[7]));
    assert_eq!(rustix::io::read(reader, &mut [0; 2]), Ok(1));
}
