//! Reads and writes that block, run one at a time on the blocking pool.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Read, Write};
use std::mem::take;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker, ready};

use super::unblock;
use crate::blocking::threads::Pool;
use crate::choice::is_simulated;
use crate::executor::{Finish, finish_at_drop};
use crate::runq::budget;
use crate::sync::lock_std;

/// The most bytes that one job moves, unless the user sets another limit.
const DEFAULT_LIMIT: usize = 2 << 20;

type Transfer<T> = Box<dyn FnOnce(&T, &mut Buffer) + Send>;
type Job = Pin<Box<dyn Future<Output = io::Result<()>> + Send + Sync>>;

/// What can be written to.
pub(crate) trait Output {
    /// Whether a write ends with no help from this program, and so can be waited for.
    fn drains_by_itself(&self) -> bool {
        true
    }
}

impl Output for io::Stdout {}
impl Output for io::Stderr {}

impl Output for std::fs::File {
    fn drains_by_itself(&self) -> bool {
        self.metadata().is_ok_and(|it| it.is_file())
    }
}

pub(crate) struct Threaded<T> {
    shared: Arc<Exchange<T>>,
    /// While there is one, a thread may hold the lock for long, so the task must not take it.
    job: Option<AssertUnwindSafe<Job>>,
    pub(crate) limit: usize,
}

struct Exchange<T> {
    io: T,
    state: Mutex<State<T>>,
}

struct State<T> {
    /// The first job to take the lock runs it, so that a later call cannot overtake it.
    transfer: Option<Transfer<T>>,
    buffer: Buffer,
}

/// What the transfers have left for the task.
#[derive(Default)]
pub(crate) struct Buffer {
    /// Bytes that have been read, and that nobody has taken.
    pub(crate) unread: VecDeque<u8>,
    /// How the last read ended, until that has been given.
    pub(crate) read: Option<io::Result<()>>,
    pub(crate) write_error: Option<io::Error>,
}

impl<T> Exchange<T> {
    fn run_transfer(&self) -> MutexGuard<'_, State<T>> {
        let mut state = lock_std(&self.state);
        if let Some(transfer) = state.transfer.take() {
            transfer(&self.io, &mut state.buffer);
        }
        state
    }
}

impl<T: Send + Sync + 'static> Threaded<T> {
    pub(crate) fn new(io: T) -> Self {
        let state = Mutex::new(State {
            transfer: None,
            buffer: Buffer::default(),
        });
        Self {
            shared: Arc::new(Exchange { io, state }),
            job: None,
            limit: DEFAULT_LIMIT,
        }
    }

    pub(crate) fn get_ref(&self) -> &T {
        &self.shared.io
    }

    /// Fails while any job uses the object.
    pub(crate) fn try_into_inner(self) -> Result<(T, Buffer), Self> {
        match Arc::try_unwrap(self.shared) {
            Ok(shared) => {
                let buffer = take(&mut lock_std(&shared.state).buffer);
                Ok((shared.io, buffer))
            }
            Err(shared) => Err(Self { shared, ..self }),
        }
    }

    /// Runs `prepare` and then `call` on the pool, after any transfer that has been started.
    pub(crate) async fn after_transfer<R: Send + 'static>(
        &self,
        prepare: fn(&T, &mut Buffer) -> io::Result<()>,
        call: impl FnOnce(&T) -> io::Result<R> + Send + 'static,
    ) -> io::Result<R> {
        let shared = self.shared.clone();
        unblock(move || {
            prepare(&shared.io, &mut shared.run_transfer().buffer)?;
            call(&shared.io)
        })
        .await
    }

    /// Waits for the transfer in progress, then runs `then`, which must not block.
    pub(crate) fn poll_idle<R>(
        &mut self,
        cx: &mut Context<'_>,
        then: impl FnOnce(&T, &mut Buffer) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        ready!(self.poll_job(cx))?;
        ready!(budget::spend(cx));
        Poll::Ready(then(
            &self.shared.io,
            &mut lock_std(&self.shared.state).buffer,
        ))
    }

    fn poll_job(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Some(job) = &mut self.job else {
            return Poll::Ready(Ok(()));
        };
        let result = ready!(job.as_mut().poll(cx));
        self.job = None;
        // It is still there if the pool refused the job.
        lock_std(&self.shared.state).transfer = None;
        Poll::Ready(result)
    }

    fn start(&mut self, transfer: impl FnOnce(&T, &mut Buffer) + Send + 'static) -> io::Result<()> {
        lock_std(&self.shared.state).transfer = Some(Box::new(transfer));
        let shared = self.shared.clone();
        self.job = Some(AssertUnwindSafe(Box::pin(unblock(move || {
            drop(shared.run_transfer());
            Ok(())
        }))));
        // A simulation starts a job at its first poll, and nothing may poll a write again.
        match self.poll_job(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => result,
            Poll::Pending => Ok(()),
        }
    }

    pub(crate) fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        out: &mut [u8],
    ) -> Poll<io::Result<usize>>
    where
        for<'a> &'a T: Read,
    {
        if out.is_empty() {
            return Poll::Ready(Ok(0));
        }
        loop {
            let taken = self.poll_idle(cx, |_, buffer| match buffer.read.take() {
                Some(Err(error)) => Err(error),
                None if buffer.unread.is_empty() => Ok(None),
                _ => buffer.unread.read(out).map(Some),
            });
            if let Some(length) = ready!(taken)? {
                return Poll::Ready(Ok(length));
            }
            let wanted = out.len().min(self.limit);
            self.start(move |mut io, buffer| {
                let mut bytes = Vec::from(take(&mut buffer.unread));
                bytes.resize(wanted, 0);
                let result = loop {
                    match io.read(&mut bytes) {
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                        result => break result,
                    }
                };
                bytes.truncate(*result.as_ref().unwrap_or(&0));
                (buffer.unread, buffer.read) = (bytes.into(), Some(result.map(drop)));
            })?;
        }
    }

    /// Copies the bytes and starts to write them. `prepare` runs first, and must not block.
    pub(crate) fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
        prepare: fn(&T, &mut Buffer) -> io::Result<()>,
    ) -> Poll<io::Result<usize>>
    where
        T: Output,
        for<'a> &'a T: Write,
    {
        ready!(self.poll_idle(cx, |io, buffer| {
            report_write(io, buffer)?;
            prepare(io, buffer)
        }))?;
        let mut bytes = Vec::new();
        for slice in slices {
            bytes.extend_from_slice(&slice[..slice.len().min(self.limit - bytes.len())]);
        }
        let length = bytes.len();
        let finish = self.finish_with_executor();
        self.start(move |mut io, buffer| {
            buffer.write_error = io.write_all(&bytes).err();
            drop(finish);
        })?;
        Poll::Ready(Ok(length))
    }

    /// Has the current executor's drop wait for the next transfer, while the result lives. A
    /// simulation runs its own jobs, and whoever has entered a pool of their own waits for that.
    fn finish_with_executor(&self) -> Option<Arc<Finish>>
    where
        T: Output,
    {
        if is_simulated() || Pool::entered().is_some() {
            return None;
        }
        let shared = Arc::downgrade(&self.shared);
        let finish: Arc<Finish> = Arc::new(move || {
            if let Some(shared) = shared.upgrade().filter(|it| it.io.drains_by_itself()) {
                drop(shared.run_transfer());
            }
        });
        finish_at_drop(&finish);
        Some(finish)
    }

    /// Starts to flush the object's own buffer. The last transfer must have ended.
    pub(crate) fn start_flush(&mut self) -> io::Result<()>
    where
        for<'a> &'a T: Write,
    {
        self.start(|mut io, buffer| buffer.write_error = io.flush().err())
    }
}

/// Gives the last write's error, once.
pub(crate) fn report_write<T>(_: &T, buffer: &mut Buffer) -> io::Result<()> {
    buffer.write_error.take().map_or(Ok(()), Err)
}

/// For a call that needs no preparation.
pub(crate) fn nothing<T>(_: &T, _: &mut Buffer) -> io::Result<()> {
    Ok(())
}
