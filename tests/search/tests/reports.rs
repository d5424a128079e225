//! Tests that all fail, for what their reports say. The command's tests find lines by their comments.

use std::sync::{Arc, Condvar, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use tokio::io::AsyncWriteExt;
use tokio::sync::{self, Notify, Semaphore};
use tokio::time::sleep;

const MOMENT: Duration = Duration::from_millis(10);

/// Starts a thread, and lets it run until it blocks.
fn start(work: impl FnOnce() + Send + 'static) {
    thread::spawn(work); // starts a thread
    thread::sleep(MOMENT);
}

/// A test that passes its first schedule gets tighter limits, and so fails sooner.
fn is_first_schedule() -> bool {
    !thread::spawn(|| ()).is_finished()
}

#[tokio::test(flavor = "multi_thread")]
async fn preemption_in_a_dependency() {
    let permits = Arc::new(Semaphore::new(1));
    let enter = |permits: Arc<Semaphore>| async move {
        let is_free = permits.available_permits() > 0; // looks at the permits
        is_free.then(|| permits.try_acquire().unwrap().forget()); // takes a permit
    };
    for task in [(); 2].map(|()| tokio::spawn(enter(permits.clone()))) {
        task.await.unwrap();
    }
}

#[tokio::test]
async fn unflushed_write() {
    let path = std::env::temp_dir().join("file");
    let mut file = tokio::fs::File::create(&path).await.unwrap(); // creates the file
    file.write_all(b"text").await.unwrap(); // writes the file
    assert_eq!(tokio::fs::read(&path).await.unwrap(), b"text"); // reads the file
}

#[tokio::test]
async fn jobs_of_each_kind() {
    let file = tokio::fs::File::create(std::env::temp_dir().join("file")).await;
    file.unwrap().sync_all().await.unwrap(); // syncs the file
    let mut output = tokio::io::stdout();
    output.write_all(b"\n").await.unwrap(); // writes the output
    output.flush().await.unwrap();
    tokio::task::spawn_blocking(|| ()).await.unwrap(); // starts a job
    panic!("the end");
}

#[test]
fn spin_on_the_clock() {
    let began = Instant::now();
    while began.elapsed() < 5 * MOMENT {}
    panic!("the end");
}

#[tokio::test(start_paused = true)]
async fn paused_clock() {
    sleep(Duration::from_secs(5)).await;
    panic!("the end");
}

#[tokio::test]
async fn long_run() {
    println!("the long run begins");
    for _ in 0..3000 {
        sleep(MOMENT).await;
    }
    sleep(MOMENT).await; // sleeps once more
    panic!("the end");
}

#[tokio::test]
async fn hang_beside_a_ticker() {
    tokio::spawn(async {
        loop {
            sleep(Duration::from_secs(60)).await; // ticks
        }
    });
    if is_first_schedule() {
        return;
    }
    let hang = async { Notify::new().notified().await }; // is never notified
    tokio::spawn(hang).await.unwrap();
}

#[test]
fn std_mutex() {
    static LOCK: Mutex<()> = Mutex::new(());
    let first = LOCK.lock();
    // This thread gets the lock in std's slow path.
    start(|| {
        let _guard = LOCK.lock(); // keeps the std mutex
        thread::park();
    });
    start(|| drop(LOCK.try_lock()));
    drop(first);
    thread::sleep(MOMENT);
    start(|| drop(LOCK.lock())); // is first for the std mutex
    drop(LOCK.lock());
}

#[tokio::test]
async fn std_mutex_across_an_await() {
    static LOCK: Mutex<()> = Mutex::new(());
    tokio::spawn(async { drop(LOCK.lock()) });
    let _guard = LOCK.lock(); // locks before it yields
    tokio::task::yield_now().await;
}

#[test]
fn std_condvar() {
    static LOCK: Mutex<()> = Mutex::new(());
    static NEVER: Condvar = Condvar::new();
    start(|| drop(NEVER.wait(LOCK.lock().unwrap())));
    let _guard = LOCK.lock(); // locks beside the condvar
    drop(LOCK.lock());
}

#[test]
fn std_rwlock() {
    static LOCK: RwLock<()> = RwLock::new(());
    start(|| drop(LOCK.read()));
    let _guard = LOCK.read(); // reads the std rwlock
    start(|| drop(LOCK.write())); // writes the std rwlock
    drop(LOCK.read());
}

#[test]
fn parking_lot_mutex() {
    static LOCK: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let first = LOCK.lock();
    start(|| {
        let _guard = LOCK.lock(); // is handed the parking_lot mutex
        thread::park();
    });
    start(|| drop(LOCK.try_lock_for(MOMENT / 2)));
    parking_lot::MutexGuard::unlock_fair(first);
    drop(LOCK.lock());
}

#[test]
fn parking_lot_rwlock() {
    static LOCK: parking_lot::RwLock<()> = parking_lot::RwLock::new(());
    start(|| drop(LOCK.upgradable_read()));
    let _guard = LOCK.try_read(); // reads the parking_lot rwlock
    start(|| drop(LOCK.write())); // writes the parking_lot rwlock
    drop(LOCK.read());
}

#[tokio::test]
async fn tokio_mutex() {
    static LOCK: sync::Mutex<()> = sync::Mutex::const_new(());
    let _guard = LOCK.lock().await; // keeps the tokio mutex
    tokio::spawn(LOCK.lock()).abort();
    tokio::spawn(async { drop(LOCK.lock().await) }); // is first for the tokio mutex
    let last = tokio::spawn(async { drop(LOCK.lock().await) });
    last.await.unwrap();
}

#[tokio::test]
async fn tokio_rwlock() {
    static LOCK: sync::RwLock<()> = sync::RwLock::const_new(());
    let _guard = LOCK.read().await; // reads the tokio rwlock
    tokio::spawn(async { drop(LOCK.write().await) }); // writes the tokio rwlock
    sleep(MOMENT).await;
    drop(LOCK.read().await);
}

#[tokio::test]
async fn tokio_semaphore() {
    let permits = Semaphore::new(3);
    let _two = permits.try_acquire_many(2); // takes two permits
    drop(permits.acquire_many(2).await);
}

#[tokio::test]
async fn permit_that_has_moved() {
    let permits = Arc::new(Semaphore::new(2));
    let take = || tokio::spawn(permits.clone().acquire_owned());
    let (first, _second) = (take().await, take().await);
    drop(first);
    drop(permits.acquire_many(2).await);
}

#[tokio::test]
async fn granted_and_never_polled() {
    let lock = sync::Mutex::new(());
    let guard = lock.lock().await;
    let mut first = std::pin::pin!(async { drop(lock.lock().await) }); // is granted the mutex
    _ = tokio::time::timeout(MOMENT, &mut first).await;
    drop(guard);
    drop(lock.lock().await);
}

#[tokio::test]
async fn stuck_after_a_sleep() {
    if is_first_schedule() {
        return;
    }
    sleep(MOMENT).await; // comes before the loop
    while std::hint::black_box(true) {}
}

#[test]
fn crash_in_a_first_step() {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(async { std::process::abort() }) // runs the future
}
