//! The life of one runtime: batches of work that must finish, and then perhaps one that is cut off.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::task::Waker;
use std::thread::{self, Scope};
use std::time::Duration;
use std::{mem, panic};

use fastrand::Rng;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::task::{LocalSet, spawn_local};

use crate::jobs::Job;
use crate::{fail, ledger, watchdog};

static IS_CLOSING: AtomicBool = AtomicBool::new(false);

/// Whether the runtime is being dropped in mid-work, so that any job may fail.
pub fn is_closing() -> bool {
    IS_CLOSING.load(SeqCst)
}

pub type Errand = Box<dyn FnOnce() + Send>;

/// What the jobs of a round share.
pub struct Round {
    /// Each leads to a plain thread.
    pub errands: [mpsc::Sender<Errand>; 2],
    /// Woken only once their tasks have ended, as an earlier wake could hide a lost one.
    pub old_wakers: Mutex<Vec<Waker>>,
    pub lock: tokio::sync::Mutex<u64>,
    /// Closed a while after the runtime's drop has begun.
    pub patience: Semaphore,
}

pub fn runtime(workers: usize) -> Runtime {
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(workers)
        .enable_all()
        .build()
        .unwrap()
}

pub fn run(seed: u64, workers: usize) {
    watchdog::stage("hang in build");
    let (mut rng, runtime) = (Rng::with_seed(seed), runtime(workers));
    let handle = runtime.handle().clone();
    let round = Arc::new(Round {
        errands: [(); 2].map(|()| {
            let (errands, queue) = mpsc::channel::<Errand>();
            thread::spawn(move || queue.iter().for_each(|errand| errand()));
            errands
        }),
        old_wakers: Mutex::default(),
        lock: tokio::sync::Mutex::default(),
        patience: Semaphore::new(0),
    });

    for _ in 0..rng.usize(..6) {
        watchdog::stage("lost wake");
        let old_wakers = mem::take(&mut *round.old_wakers.lock().unwrap());
        thread::scope(|scope| {
            start_batch(scope, &handle, &round, &mut rng);
            old_wakers.into_iter().for_each(Waker::wake);
        });
        watchdog::wait_until("lost wake, or never dropped", ledger::is_empty);
    }

    watchdog::stage("hang in shutdown");
    thread::scope(|scope| {
        if rng.bool() {
            start_batch(scope, &handle, &round, &mut rng);
            thread::sleep(Duration::from_micros(rng.u64(..3000)));
            IS_CLOSING.store(true, SeqCst);
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(5));
                round.patience.close();
            });
        }
        drop(runtime);
    });
    if !ledger::is_empty() {
        fail("never dropped", format!("{:?}", ledger::alive()));
    }
    IS_CLOSING.store(false, SeqCst);
    round
        .old_wakers
        .lock()
        .unwrap()
        .drain(..)
        .for_each(Waker::wake);
}

/// Starts a few plain threads, each of which gives the runtime work in one way.
fn start_batch<'a>(
    scope: &'a Scope<'a, '_>,
    handle: &'a Handle,
    round: &Arc<Round>,
    rng: &mut Rng,
) {
    for _ in 0..rng.usize(1..=4) {
        // Few jobs let the workers fall asleep, which is when a wake can be lost.
        let count = [1, 2, 8, 24][rng.usize(..4)];
        let jobs = Vec::from_iter((0..count).map(|_| Job::new(round, rng.fork())));
        let way = rng.u8(..3);
        let work = move || match way {
            0 => jobs.into_iter().for_each(|it| drop(handle.spawn(it.run()))),
            1 => jobs
                .into_iter()
                .take(4)
                .for_each(|it| drop(handle.block_on(it.run()))),
            _ => handle.block_on(LocalSet::new().run_until(run_locally(jobs))),
        };
        // The hook has already judged any panic.
        scope.spawn(|| drop(panic::catch_unwind(panic::AssertUnwindSafe(work))));
    }
}

async fn run_locally(jobs: Vec<Job>) {
    let home = Rc::new(thread::current().id());
    let tasks = Vec::from_iter(jobs.into_iter().map(|job| {
        let home = home.clone();
        spawn_local(async move {
            let output = job.in_local_set().run().await;
            assert_eq!(thread::current().id(), *home);
            output
        })
    }));
    for task in tasks {
        assert!(task.await.is_ok() || is_closing());
    }
}
