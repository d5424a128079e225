//! The executors behind one trait, so that a workload is written once and compiled for each.

use std::rc::Rc;

use futures::FutureExt;
use futures::task::LocalSpawnExt;

use crate::harness::{Entry, Meter, OURS};

/// A value of this type spawns on the running executor.
pub trait Runtime: Clone + 'static {
    const NAME: &'static str;

    /// Runs `main` to its end on a new executor.
    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output;

    /// Spawns a task. The result must be awaited: dropping it cancels the task on some runtimes.
    fn spawn<F: Future + 'static>(
        &self,
        future: F,
    ) -> impl Future<Output = F::Output> + use<Self, F>;

    /// Spawns a task that has no handle.
    fn detach(&self, future: impl Future<Output = ()> + 'static);
}

/// Futures that run on any runtime.
pub trait Workload: Copy + 'static {
    /// Does about `ops` operations, and returns what `meter` read for each.
    async fn run(self, runtime: impl Runtime, meter: Meter, ops: u64) -> f64;
}

/// Enters `workload` on one runtime.
///
/// It runs as a spawned task, because several runtimes wake the future of `block_on` by a slower path.
pub fn entry<R: Runtime>(workload: impl Workload, meter: Meter) -> Entry {
    Entry::new(R::NAME, move |ops| {
        R::block_on(|runtime| async move {
            runtime
                .spawn(workload.run(runtime.clone(), meter, ops))
                .await
        })
    })
}

/// Enters `workload` on every runtime.
pub fn everywhere(workload: impl Workload, meter: Meter) -> [Entry; 7] {
    [
        entry::<RunqExec>(workload, meter),
        entry::<Tokio>(workload, meter),
        entry::<LocalPool>(workload, meter),
        entry::<AsyncExecutor>(workload, meter),
        entry::<Monoio>(workload, meter),
        entry::<Compio<false>>(workload, meter),
        entry::<Compio<true>>(workload, meter),
    ]
}

#[derive(Clone)]
pub struct RunqExec;

impl Runtime for RunqExec {
    const NAME: &'static str = OURS;

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        runq_exec::Executor::fair().block_on(main(RunqExec))
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        runq_exec::spawn(future).map(|result| result.expect("the task failed"))
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        drop(runq_exec::spawn(future));
    }
}

/// `LocalRuntime` without its I/O and time drivers, which is tokio at its fastest.
#[derive(Clone)]
pub struct Tokio;

impl Runtime for Tokio {
    const NAME: &'static str = "tokio";

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        tokio::runtime::Builder::new_current_thread()
            .build_local(Default::default())
            .expect("tokio did not start")
            .block_on(main(Tokio))
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        tokio::task::spawn_local(future).map(|result| result.expect("the task failed"))
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        drop(tokio::task::spawn_local(future));
    }
}

#[derive(Clone)]
pub struct LocalPool(futures::executor::LocalSpawner);

impl Runtime for LocalPool {
    const NAME: &'static str = "LocalPool";

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        let mut pool = futures::executor::LocalPool::new();
        let spawner = LocalPool(pool.spawner());
        pool.run_until(main(spawner))
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        self.0
            .spawn_local_with_handle(future)
            .expect("the pool is gone")
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        self.0.spawn_local(future).expect("the pool is gone");
    }
}

#[derive(Clone)]
pub struct AsyncExecutor(Rc<async_executor::LocalExecutor<'static>>);

impl Runtime for AsyncExecutor {
    const NAME: &'static str = "async-executor";

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        let executor = Rc::new(async_executor::LocalExecutor::new());
        futures_lite::future::block_on(executor.run(main(AsyncExecutor(executor.clone()))))
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        self.0.spawn(future)
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        self.0.spawn(future).detach();
    }
}

/// The epoll driver, without timers or the `sync` feature that allows wakes from other threads.
#[derive(Clone)]
pub struct Monoio;

impl Runtime for Monoio {
    const NAME: &'static str = "monoio";

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        monoio::RuntimeBuilder::<monoio::LegacyDriver>::new()
            .build()
            .expect("monoio did not start")
            .block_on(main(Monoio))
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        monoio::spawn(future)
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        drop(monoio::spawn(future));
    }
}

/// Each of compio's drivers is the faster in some rows, so both are entered. The default one is
/// io_uring where the system allows it.
#[derive(Clone)]
pub struct Compio<const EPOLL: bool>;

impl<const EPOLL: bool> Runtime for Compio<EPOLL> {
    const NAME: &'static str = if EPOLL { "compio-epoll" } else { "compio" };

    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        let mut proactor = compio::driver::ProactorBuilder::new();
        if EPOLL {
            proactor.driver_type(compio::driver::DriverType::Poll);
        }
        compio::runtime::Runtime::builder()
            .with_proactor(proactor)
            .build()
            .expect("compio did not start")
            .block_on(main(Compio))
    }

    fn spawn<F: Future + 'static>(
        &self,
        future: F,
    ) -> impl Future<Output = F::Output> + use<F, EPOLL> {
        compio::runtime::spawn(future).map(|result| result.expect("the task failed"))
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        compio::runtime::spawn(future).detach();
    }
}
