//! The executors that have sockets, each with its I/O driver on.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::rc::Rc;

use futures::FutureExt;

use crate::runtimes::{Monoio, RunqExec, Runtime};

/// Larger than any message, so that a runtime can tell from a short read that nothing is left.
pub const BUFFER: usize = 1024;

pub trait Networked: Runtime {
    /// Sends back what `stream` receives, until it ends.
    async fn echo(stream: TcpStream);
}

/// A loopback connection: the client's end, which blocks, and the server's, which does not.
pub fn connection() -> (TcpStream, TcpStream) {
    let connect = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let client = TcpStream::connect(listener.local_addr()?)?;
        let (server, _) = listener.accept()?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        server.set_nonblocking(true)?;
        std::io::Result::Ok((client, server))
    };
    connect().expect("cannot connect over loopback")
}

async fn echo_futures_io(mut stream: impl futures::AsyncRead + futures::AsyncWrite + Unpin) {
    use futures::{AsyncReadExt, AsyncWriteExt};
    let mut buffer = vec![0; BUFFER];
    while let length @ 1.. = stream.read(&mut buffer).await.expect("cannot read") {
        let written = stream.write_all(&buffer[..length]).await;
        written.expect("cannot write");
    }
}

impl Networked for RunqExec {
    async fn echo(stream: TcpStream) {
        echo_futures_io(runq_exec::net::TcpStream::from_std(stream).expect("cannot register")).await
    }
}

impl Networked for Monoio {
    async fn echo(stream: TcpStream) {
        use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
        let mut stream = monoio::net::TcpStream::from_std(stream).expect("cannot register");
        let mut buffer = Vec::with_capacity(BUFFER);
        loop {
            let (read, filled) = stream.read(buffer).await;
            if read.expect("cannot read") == 0 {
                return;
            }
            let (written, sent) = stream.write_all(filled).await;
            written.expect("cannot write");
            buffer = sent;
        }
    }
}

/// `LocalRuntime` with its I/O driver, and without the time driver.
#[derive(Clone)]
pub struct TokioIo;

impl Runtime for TokioIo {
    const NAME: &'static str = "tokio";

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build_local(Default::default())
            .expect("tokio did not start")
            .block_on(main(TokioIo))
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        tokio::task::spawn_local(future).map(|result| result.expect("the task failed"))
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        drop(tokio::task::spawn_local(future));
    }
}

impl Networked for TokioIo {
    async fn echo(stream: TcpStream) {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        let mut stream = tokio::net::TcpStream::from_std(stream).expect("cannot register");
        let mut buffer = vec![0; BUFFER];
        while let length @ 1.. = stream.read(&mut buffer).await.expect("cannot read") {
            let written = stream.write_all(&buffer[..length]).await;
            written.expect("cannot write");
        }
    }
}

/// `LocalExecutor` under async-io's `block_on`, which waits for I/O on the executor's own thread.
#[derive(Clone)]
pub struct Smol(Rc<async_executor::LocalExecutor<'static>>);

impl Runtime for Smol {
    const NAME: &'static str = "smol";

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        let executor = Rc::new(async_executor::LocalExecutor::new());
        async_io::block_on(executor.run(main(Smol(executor.clone()))))
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        self.0.spawn(future)
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        self.0.spawn(future).detach();
    }
}

impl Networked for Smol {
    async fn echo(stream: TcpStream) {
        echo_futures_io(async_io::Async::new(stream).expect("cannot register")).await
    }
}

/// `R`, with one more task that waits on a quiet socket for as long as it runs.
#[derive(Clone)]
pub struct WithSocket<R>(R);

impl<R: Networked> Runtime for WithSocket<R> {
    const NAME: &'static str = R::NAME;

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        let (mut client, server) = connection();
        R::block_on(|runtime| async move {
            let waiting = runtime.spawn(R::echo(server));
            // A task spawned later runs later, so the read is pending before `main` starts.
            runtime.spawn(async {}).await;
            let output = main(WithSocket(runtime)).await;

            client.write_all(b"?").expect("cannot write");
            client.shutdown(Shutdown::Write).expect("cannot shut down");
            waiting.await;
            let mut reply = [0];
            client.read_exact(&mut reply).expect("nothing was waiting");
            assert_eq!(&reply, b"?");
            output
        })
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<R, F> {
        self.0.spawn(future)
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        self.0.detach(future);
    }
}
