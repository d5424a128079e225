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
    listed_then_removed,
    shared_offset,
    removed_while_unwinding,
    working_folder,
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

fn listed_then_removed(is_fixed: bool) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old"), "").unwrap();
    on_two_threads(|index| match index {
        0 => (fs::read_dir(&folder).unwrap())
            .for_each(|entry| assert!(entry.unwrap().metadata().is_ok() || is_fixed)),
        _ => fs::remove_file(folder.path().join("old")).unwrap(),
    });
}

fn shared_offset(is_fixed: bool) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "aabb").unwrap();
    on_two_threads(|_| {
        let mut pair = [0; 2];
        for part in pair.chunks_mut(if is_fixed { 2 } else { 1 }) {
            file.as_file().read_exact(part).unwrap();
        }
        assert_eq!(pair[0], pair[1]);
    });
}

fn removed_while_unwinding(is_fixed: bool) {
    struct Guard<F: FnMut()>(F);
    impl<F: FnMut()> Drop for Guard<F> {
        fn drop(&mut self) {
            self.0();
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pid");
    fs::write(&path, "").unwrap();
    let failures = on_two_threads(|_| {
        let mut has_failed = false;
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let _guard = Guard(|| has_failed = path.exists() && fs::remove_file(&path).is_err());
            panic!("as expected");
        }));
        has_failed && !is_fixed
    });
    assert_eq!(failures, [false; 2]);
}

fn working_folder(is_fixed: bool) {
    let turn = std::sync::Mutex::new(());
    on_two_threads(|index| {
        let (_turn, own) = (is_fixed.then(|| turn.lock()), ["/", "/proc"][index]);
        env::set_current_dir(own).unwrap();
        assert_eq!(env::current_dir().unwrap().to_str(), Some(own));
    });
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

#[test]
fn two_copies_from_one_pipe_share_its_bytes() {
    let ((source, mut feed), (mut drain, target)) = (io::pipe().unwrap(), io::pipe().unwrap());
    thread::spawn(move || feed.write_all(&[7; 200_000]));
    let drained = thread::spawn(move || io::copy(&mut drain, &mut io::sink()).unwrap());
    on_two_threads(|_| io::copy(&mut &source, &mut &target).unwrap());
    drop(target);
    assert_eq!(drained.join().unwrap(), 200_000);
}

#[test]
fn what_was_written_before_a_sleep_has_all_arrived() {
    let (mut near, mut far) = connected();
    near.write_all(b"hello world").unwrap();
    thread::sleep(Duration::from_millis(100));
    assert_eq!(far.read(&mut [0; 16]).unwrap(), 11);
}

/// This test and the next take one lock, each in its own process.
#[test]
fn a_lock_that_another_test_holds_is_waited_for() {
    let file = fs::File::open(env::current_exe().unwrap()).unwrap();
    for _ in 0..50 {
        file.lock().unwrap();
        thread::sleep(Duration::from_millis(1));
        file.unlock().unwrap();
    }
}

#[test]
fn a_lock_that_another_test_holds_is_waited_for_again() {
    a_lock_that_another_test_holds_is_waited_for();
}

#[test]
fn select_stays_within_its_sets_whatever_its_count() {
    let (_reader, writer) = io::pipe().unwrap();
    // SAFETY: each is a whole set, and Linux looks no further than the open descriptors.
    unsafe {
        let mut sets: [libc::fd_set; 2] = std::mem::zeroed();
        sets.iter_mut()
            .for_each(|set| libc::FD_SET(writer.as_raw_fd(), set));
        let none = std::ptr::null_mut();
        assert_eq!(
            libc::select(1 << 20, none, &mut sets[0], none, none.cast()),
            1
        );
    }
}

/// Linux would kill a thread that blocked the signal by which such calls are trapped.
#[test]
fn calls_pass_libc_by_with_every_signal_blocked() {
    // SAFETY: any bits are a set of signals.
    unsafe {
        libc::pthread_sigmask(
            libc::SIG_BLOCK,
            &std::mem::transmute::<[u8; 128], libc::sigset_t>([u8::MAX; 128]),
            std::ptr::null_mut(),
        )
    };
    let (reader, writer) = rustix::pipe::pipe().unwrap();
    thread::spawn(move || rustix::io::write(writer, &[7]));
    assert_eq!(rustix::io::read(reader, &mut [0; 2]), Ok(1));
}
