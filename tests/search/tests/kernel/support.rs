//! Safe wrappers that return the call's value or its `errno`. A wrapper that belongs to one
//! subject is in that subject's module.

pub use crate::addresses::{Addr, loopback};
pub use libc::*;
pub use std::ptr::{null, null_mut};
pub use std::thread::{scope, spawn};
pub use std::time::{Duration, Instant};

use std::io::{Error, ErrorKind, IoSlice, IoSliceMut};
use std::os::fd::IntoRawFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

pub type Res<T = usize> = Result<T, c_int>;

/// Milliseconds to wait for something that must happen.
pub const PATIENCE: c_int = 10_000;
/// A timeout that is meant to expire.
pub const BRIEF: Duration = Duration::from_millis(5);
pub const HOUR: Duration = Duration::from_secs(3600);
/// Never open, whereas another case may reuse a closed number.
pub static BAD: Fd = Fd(1 << 30);

/// Makes a libc call once. The caller answers for its pointers.
macro_rules! once {
    ($call:ident($($arg:expr),*)) => {
        usize::try_from(unsafe { libc::$call($($arg),*) }).map_err(|_| errno())
    };
}

/// Makes a libc call, again after `EINTR`: another case's signal can land on any thread.
macro_rules! sys {
    ($($call:tt)*) => {
        loop {
            let result = once!($($call)*);
            if result != Err(EINTR) {
                break result;
            }
        }
    };
}

/// Makes a test of each function for IPv4, for IPv6 and for any family named after it.
macro_rules! ip_families {
    ($(fn $name:ident($f:ident: c_int) $body:block $(=> $more:ident $family:ident)?)*) => {$(
        fn $name($f: c_int) $body
        mod $name {
            #[test]
            fn v4() { super::$name(libc::AF_INET) }
            #[test]
            fn v6() { super::$name(libc::AF_INET6) }
            $(#[test]
            fn $more() { super::$name(libc::$family) })?
        }
    )*};
}

/// Makes a test of each function for IPv4, IPv6 and Unix.
macro_rules! all_families {
    ($(fn $name:ident($f:ident: c_int) $body:block)*) => {
        ip_families!($(fn $name($f: c_int) $body => unix AF_UNIX)*);
    };
}

pub fn errno() -> c_int {
    Error::last_os_error().raw_os_error().unwrap()
}

/// What a successful read of `text` returns.
pub fn got(text: &str) -> Res<Vec<u8>> {
    Ok(text.into())
}

/// Bytes with a prime period, so that a lost or repeated page shows.
pub fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i % 251) as u8).collect()
}

/// Gives `call` a buffer, and returns the part that it filled.
pub fn filled(len: usize, call: impl FnOnce(*mut c_void) -> Res) -> Res<Vec<u8>> {
    let mut buf = vec![0u8; len];
    let n = call(buf.as_mut_ptr().cast())?;
    Ok(buf[..n].to_vec())
}

/// Waits for a state that `poll` cannot report.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..PATIENCE {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    panic!("the condition never held");
}

#[track_caller]
pub fn lasts<T>(least: Duration, call: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = call();
    assert!(start.elapsed() >= least, "returned early");
    result
}

pub fn spec(time: Duration) -> timespec {
    timespec {
        tv_sec: time.as_secs() as _,
        tv_nsec: time.subsec_nanos() as _,
    }
}

pub fn val(time: Duration) -> timeval {
    timeval {
        tv_sec: time.as_secs() as _,
        tv_usec: time.subsec_micros() as _,
    }
}

pub fn duration(time: timespec) -> Duration {
    Duration::new(time.tv_sec as _, time.tv_nsec as _)
}

pub fn now(clock: clockid_t) -> Duration {
    let mut time = spec(Duration::ZERO);
    sys!(clock_gettime(clock, &mut time)).unwrap();
    duration(time)
}

pub fn unique_name() -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let n = NEXT.fetch_add(1, Ordering::Relaxed);
    format!("runq-kernel-{}-{n}", std::process::id())
}

/// A temporary folder.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new() -> Self {
        loop {
            let path = std::env::temp_dir().join(unique_name());
            match std::fs::create_dir(&path) {
                Ok(()) => return Self(path),
                Err(error) => assert_eq!(error.kind(), ErrorKind::AlreadyExists),
            }
        }
    }

    /// Opens the same regular file anew on each call.
    pub fn open(&self) -> Fd {
        let mut options = std::fs::File::options();
        options.read(true).append(true).create(true);
        Fd(options.open(self.0.join("file")).unwrap().into_raw_fd())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

#[derive(Debug, PartialEq)]
pub struct Fd(pub c_int);

impl Drop for Fd {
    fn drop(&mut self) {
        _ = once!(close(self.0));
    }
}

impl Fd {
    pub fn own(number: usize) -> Self {
        Self(number as c_int)
    }

    pub fn read(&self, len: usize) -> Res<Vec<u8>> {
        filled(len, |buf| sys!(read(self.0, buf, len)))
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Res {
        let bytes = bytes.as_ref();
        sys!(write(self.0, bytes.as_ptr().cast(), bytes.len()))
    }

    pub fn readv(&self, parts: &mut [&mut [u8]]) -> Res {
        let mut parts: Vec<_> = parts.iter_mut().map(|p| IoSliceMut::new(p)).collect();
        sys!(readv(self.0, parts.as_mut_ptr().cast(), parts.len() as _))
    }

    pub fn writev(&self, parts: &[&str]) -> Res {
        let parts: Vec<_> = parts.iter().map(|p| IoSlice::new(p.as_bytes())).collect();
        sys!(writev(self.0, parts.as_ptr().cast(), parts.len() as _))
    }

    /// Waits for input, then reads once.
    #[track_caller]
    pub fn next(&self, len: usize) -> Res<Vec<u8>> {
        self.wait(POLLIN);
        self.read(len)
    }

    /// Reads until it has `len` bytes or the stream ends.
    #[track_caller]
    pub fn take(&self, len: usize) -> Res<Vec<u8>> {
        let mut all = Vec::new();
        while all.len() < len {
            match self.next((len - all.len()).min(65536))? {
                part if part.is_empty() => break,
                part => all.extend(part),
            }
        }
        Ok(all)
    }

    #[track_caller]
    pub fn rest(&self) -> Res<Vec<u8>> {
        self.take(usize::MAX)
    }

    /// Writes every byte.
    #[track_caller]
    pub fn put(&self, bytes: impl AsRef<[u8]>) {
        let mut bytes = bytes.as_ref();
        while !bytes.is_empty() {
            match self.write(bytes) {
                Err(EAGAIN) => _ = self.wait(POLLOUT),
                result => bytes = &bytes[result.unwrap()..],
            }
        }
    }

    /// Writes until `EAGAIN`, and returns how much went in.
    pub fn fill(&self) -> usize {
        let (chunk, mut total) = (vec![0; 65536], 0);
        loop {
            match self.write(&chunk) {
                Err(EAGAIN) => return total,
                result => total += result.unwrap(),
            }
            assert!(total < 1 << 28, "the buffer has no limit");
        }
    }

    pub fn poll(&self, events: c_short, millis: c_int) -> c_short {
        let (count, ready) = poll(&[(self.0, events)], millis);
        assert_eq!(count, Ok(usize::from(ready[0] != 0)));
        ready[0]
    }

    #[track_caller]
    pub fn wait(&self, events: c_short) -> c_short {
        let ready = self.poll(events, PATIENCE);
        assert_ne!(ready, 0, "never ready for {events:#x}");
        ready
    }

    /// Everything that `poll` reports at this moment.
    pub fn ready(&self) -> c_short {
        self.poll(POLLIN | POLLPRI | POLLOUT | POLLRDHUP, 0)
    }

    /// Only for commands that take an integer.
    pub fn fcntl(&self, command: c_int, arg: c_int) -> Res<c_int> {
        sys!(fcntl(self.0, command, arg)).map(|n| n as c_int)
    }

    pub fn nonblocking(self) -> Self {
        self.fcntl(F_SETFL, O_NONBLOCK).unwrap();
        self
    }

    /// Whether `O_NONBLOCK` and `FD_CLOEXEC` are set.
    pub fn modes(&self) -> (bool, bool) {
        let has = |command, flag: c_int| self.fcntl(command, 0).unwrap() & flag != 0;
        (has(F_GETFL, O_NONBLOCK), has(F_GETFD, FD_CLOEXEC))
    }

    pub fn dup(&self) -> Res<Fd> {
        sys!(dup(self.0)).map(Fd::own)
    }

    /// `FIONREAD`.
    pub fn queued(&self) -> Res<c_int> {
        let mut count: c_int = -1;
        sys!(ioctl(self.0, FIONREAD, &raw mut count)).map(|_| count)
    }
}

pub fn poll(fds: &[(c_int, c_short)], millis: c_int) -> (Res, Vec<c_short>) {
    // `revents` starts dirty, because the call must clear it.
    let entry = |&(fd, events)| pollfd {
        fd,
        events,
        revents: -1,
    };
    let mut fds: Vec<_> = fds.iter().map(entry).collect();
    let count = sys!(poll(fds.as_mut_ptr(), fds.len() as _, millis));
    (count, fds.iter().map(|fd| fd.revents).collect())
}

pub fn pipe() -> (Fd, Fd) {
    let mut fds = [-1; 2];
    sys!(pipe(fds.as_mut_ptr())).unwrap();
    (Fd(fds[0]), Fd(fds[1]))
}

pub fn pipe2(flags: c_int) -> Res<(Fd, Fd)> {
    let mut fds = [-1; 2];
    sys!(pipe2(fds.as_mut_ptr(), flags)).map(|_| (Fd(fds[0]), Fd(fds[1])))
}

pub fn socket(family: c_int, kind: c_int) -> Fd {
    Fd::own(sys!(socket(family, kind, 0)).unwrap())
}

pub fn bound(family: c_int, kind: c_int) -> Fd {
    let fd = socket(family, kind);
    fd.bind(&loopback(family)).unwrap();
    fd
}
