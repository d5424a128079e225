use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;

use futures::FutureExt;
use runq_exec::io::Async;

/// A pipe with an async reader and a blocking writer.
pub fn pipe() -> (Async<PipeReader>, PipeWriter) {
    let (reader, writer) = io::pipe().unwrap();
    (Async::new(reader).unwrap(), writer)
}

pub async fn read_byte<T: AsFd>(source: &Async<T>) -> io::Result<u8>
where
    for<'a> &'a T: Read,
{
    let mut byte = [0];
    source.read_with(|mut io| io.read_exact(&mut byte)).await?;
    Ok(byte[0])
}

/// Writes until the nonblocking `writer` is full, and gives the number of bytes.
pub fn fill(mut writer: impl Write) -> usize {
    std::iter::from_fn(|| writer.write(&[0; 4096]).ok()).sum()
}

/// Makes the current executor's reactor, and leaves nothing waiting on it.
pub fn use_reactor() {
    let (reader, _writer) = pipe();
    assert!(read_byte(&reader).now_or_never().is_none());
}

/// Opens files until the process may open no more.
pub fn use_up_descriptors() -> Vec<std::fs::File> {
    use rustix::process::{Resource, Rlimit, setrlimit};
    let (current, maximum) = (Some(64), Some(64));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
    std::iter::from_fn(|| std::fs::File::open("/dev/null").ok()).collect()
}

/// Awaits `future`, and has another thread call `wake` once that has had to wait.
pub async fn once_waiting<F: Future>(future: F, wake: impl FnOnce() + Send + 'static) -> F::Output {
    let mut future = std::pin::pin!(future);
    assert!(futures::poll!(&mut future).is_pending());
    futures::join!(future, async { std::thread::spawn(wake) }).0
}
