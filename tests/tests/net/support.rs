use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process;
use std::{env, fs};

use runq_exec::net::{TcpListener, TcpStream};
use runq_exec_tests::{in_child_process, with_deadline};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub const ANY_PORT: &str = "127.0.0.1:0";

/// Runs `test` on a fresh executor, with a deadline.
pub fn run(test: impl AsyncFnOnce() -> io::Result<()> + Send + 'static) {
    with_deadline(|| runq_exec::block_on(test())).unwrap();
}

pub async fn tcp_pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let client = TcpStream::connect(listener.local_addr()?).await?;
    Ok((client, listener.accept().await?.0))
}

/// Bytes that differ with the seed and the position, so that a mix-up shows.
pub fn pattern(seed: usize, len: usize) -> Vec<u8> {
    let words = (0u32..).map(|index| index.wrapping_mul(0x9E37_79B9) ^ seed as u32);
    words.flat_map(u32::to_le_bytes).take(len).collect()
}

/// Writes until the socket takes no more, and gives the number of bytes that it took.
pub fn fill(stream: &TcpStream) -> usize {
    let mut total = 0;
    loop {
        match stream.try_write(&[0; 64 * 1024]) {
            Ok(count) => total += count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return total,
            Err(error) => panic!("{error}"),
        }
    }
}

#[track_caller]
pub fn kind<T>(result: io::Result<T>) -> ErrorKind {
    result.err().expect("the call succeeded").kind()
}

/// A directory for socket files, removed on drop.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new(name: &str) -> Self {
        let path = env::temp_dir().join(format!("runq-{}-{name}", process::id()));
        fs::create_dir(&path).unwrap();
        Self(path)
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Like `run`, for a test that changes or counts something that belongs to the whole process.
pub fn run_alone(test: impl AsyncFnOnce() -> io::Result<()> + Send + 'static) {
    in_child_process(|| runq_exec::block_on(test()).unwrap());
}

pub fn limit_descriptors(count: u64) {
    let limit = Rlimit {
        current: Some(count),
        ..getrlimit(Resource::Nofile)
    };
    setrlimit(Resource::Nofile, limit).expect("the hard limit on descriptors is too low");
}
