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
