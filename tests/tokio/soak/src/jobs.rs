//! The random work. Every job ends by itself, even if the job that started it is dropped.

use std::error::Error;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Poll, Waker};
use std::time::Duration;
use std::{panic, thread};

use fastrand::Rng;
use futures_lite::future::or;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinSet, block_in_place, spawn_blocking, yield_now};
use tokio::time::{Instant, sleep, timeout};

use crate::fail;
use crate::ledger::{Kind, Tracked, track};
use crate::round::{Round, is_closing};

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

const HOUR: Duration = Duration::from_secs(3600);

/// Each job has its own generator, so its choices do not depend on the threads' timing.
pub struct Job {
    round: Arc<Round>,
    rng: Rng,
    /// How many generations of jobs it may start.
    depth: u8,
    may_block_in_place: bool,
}

impl Job {
    pub fn new(round: &Arc<Round>, rng: Rng) -> Self {
        Self {
            round: round.clone(),
            rng,
            depth: 2,
            may_block_in_place: true,
        }
    }

    pub fn in_local_set(mut self) -> Self {
        self.may_block_in_place = false;
        self
    }

    pub fn run(mut self) -> Pin<Box<dyn Future<Output = Tracked> + Send>> {
        Box::pin(track(async move {
            for _ in 0..self.rng.u8(1..=3) {
                match self.step().await {
                    Err(error) if !is_closing() => fail("unexpected error", error),
                    _ => {}
                }
            }
        }))
    }

    async fn step(&mut self) -> Outcome {
        match self.rng.u8(..if self.depth == 0 { 10 } else { 20 }) {
            0 => yield_now().await,
            1 | 2 => self.wake_from_outside().await,
            3 => self.keep_waker().await,
            4 => self.sleep().await,
            5 => self.lock().await,
            6 => thread::sleep(self.moment() / 4),
            7 => self.channel().await?,
            8 => self.socket().await?,
            9 => self.panic().await?,
            10 => drop(tokio::spawn(self.child().run())),
            11 | 12 => drop(tokio::spawn(self.child().run()).await?),
            13 | 14 => self.abort().await?,
            15 => self.join_set().await?,
            16 => drop(timeout(self.moment(), self.child().run()).await),
            17 => self.blocking_job().await?,
            _ if self.may_block_in_place => self.block_in_place(),
            _ => {}
        }
        Ok(())
    }

    fn child(&mut self) -> Self {
        Self {
            round: self.round.clone(),
            rng: self.rng.fork(),
            depth: self.depth - 1,
            ..*self
        }
    }

    /// Up to two milliseconds, and mostly far less.
    fn moment(&mut self) -> Duration {
        Duration::from_micros(self.rng.u64(..2000) >> self.rng.u8(..8))
    }

    fn on_plain_thread(&mut self, errand: impl FnOnce() + Send + 'static) {
        self.round.errands[self.rng.usize(..2)]
            .send(Box::new(errand))
            .unwrap();
    }

    /// The wake races with the end of the poll that asked for it.
    async fn wake_from_outside(&mut self) {
        for _ in 0..self.rng.u8(1..8) {
            let (is_set, is_by_value) = (Arc::new(AtomicBool::new(false)), self.rng.bool());
            let (waker, flag) = (own_waker().await, is_set.clone());
            self.on_plain_thread(move || {
                flag.store(true, Ordering::Release);
                if is_by_value {
                    waker.wake()
                } else {
                    waker.wake_by_ref()
                }
            });
            // No combinator here changes the waker between polls.
            poll_fn(|_| {
                if is_set.load(Ordering::Acquire) {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            })
            .await;
        }
    }

    async fn keep_waker(&mut self) {
        let waker = own_waker().await;
        self.round.old_wakers.lock().unwrap().push(waker);
    }

    async fn sleep(&mut self) {
        let mut timer = pin!(sleep(if self.rng.bool() { HOUR } else { self.moment() }));
        or(timer.as_mut(), yield_now()).await;
        let deadline = Instant::now() + self.moment();
        timer.as_mut().reset(deadline);
        timer.await;
        assert!(Instant::now() >= deadline, "a timer fired early");
    }

    async fn lock(&mut self) {
        let mut guard = self.round.lock.lock().await;
        let mark = self.rng.u64(..);
        *guard = mark;
        yield_now().await;
        assert_eq!(*guard, mark);
    }

    async fn channel(&mut self) -> Outcome {
        let ((sender, mut receiver), count) =
            (mpsc::channel(self.rng.usize(1..4)), self.rng.u8(..40));
        tokio::spawn(track(async move {
            for number in 0..count {
                _ = sender.send(number).await;
            }
        }));
        for number in 0..count {
            assert_eq!(receiver.recv().await.ok_or("the sender is gone")?, number);
        }
        Ok(())
    }

    async fn socket(&mut self) -> Outcome {
        // TCP is rare, as each connection keeps its port for a minute.
        if self.rng.u8(..16) > 0 {
            return self.echo(UnixStream::pair()?).await;
        }
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let near = TcpStream::connect(listener.local_addr()?).await?;
        self.echo((near, listener.accept().await?.0)).await
    }

    async fn echo<S>(&mut self, (mut near, mut far): (S, S)) -> Outcome
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        tokio::spawn(track(async move {
            while let Ok(byte) = far.read_u8().await {
                _ = far.write_u8(byte).await;
            }
        }));
        for byte in 0..self.rng.u8(..6) {
            near.write_u8(byte).await?;
            assert_eq!(near.read_u8().await?, byte);
        }
        Ok(())
    }

    async fn panic(&mut self) -> Outcome {
        let task = tokio::spawn(track(async {
            yield_now().await;
            // This skips the hook, which fails the run.
            panic::resume_unwind(Box::new(Tracked::new(Kind::Panic)))
        }));
        if self.rng.bool() {
            let error = task.await.err().expect("the task panicked");
            assert!(
                error
                    .try_into_panic()
                    .map_err(|it| it.to_string())?
                    .is::<Tracked>()
            );
        }
        Ok(())
    }

    async fn abort(&mut self) -> Outcome {
        let (child, is_endless) = (self.child().run(), self.rng.bool());
        // An endless task also ends if this job is dropped before it aborts.
        let (_alive, orphaned) = oneshot::channel::<()>();
        let task = tokio::spawn(async move {
            let output = child.await;
            if is_endless {
                _ = orphaned.await;
            }
            output
        });
        for _ in 0..self.rng.u8(..3) {
            yield_now().await;
        }
        let handle = task.abort_handle();
        if self.rng.bool() {
            handle.abort();
        } else {
            self.on_plain_thread(move || handle.abort());
        }
        match task.await {
            Err(error) if error.is_panic() => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn join_set(&mut self) -> Outcome {
        let mut set = JoinSet::new();
        for _ in 0..self.rng.u8(..6) {
            set.spawn(self.child().run());
        }
        // Dropping the set aborts the rest.
        for _ in 0..self.rng.usize(..=set.len()) {
            set.join_next().await.unwrap()?;
        }
        Ok(())
    }

    async fn blocking_job(&mut self) -> Outcome {
        let child = self.child().run();
        spawn_blocking(|| Handle::current().block_on(child)).await?;
        Ok(())
    }

    fn block_in_place(&mut self) {
        if self.rng.bool() {
            return block_in_place(|| thread::sleep(self.moment()));
        }
        let child = self.child().run();
        // A tokio that is shutting down gives the worker to no thread, so the child might never end.
        let give_up = async { drop(self.round.patience.acquire().await) };
        block_in_place(|| Handle::current().block_on(or(async { drop(child.await) }, give_up)));
    }
}

async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}
