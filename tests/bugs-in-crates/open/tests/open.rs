//! These are the bugs that 67 short tests of 21 crates found, in 300 schedules each. 54 of those that
//! passed then ran 100 more with `--jitter 10ms`, which found nothing further. Besides the crates
//! here, they covered async-broadcast, async-channel, async-lock, async-shutdown, async_singleflight,
//! flume, h2, kanal, mobc, moka, quick_cache, ractor, thingbuf, tokio-graceful and
//! tokio-graceful-shutdown.
//!
//! Three other failures are left out. kanal documents that a cancelled receive can lose a message,
//! and moka does not promise that `or_insert` is atomic. In one schedule moka's `entry_count` stayed
//! wrong after `run_pending_tasks`, which could not be repeated on tokio.
//!
//! Of 99 tests that ship with bb8, deadpool, deadqueue and leaky-bucket, two met deadqueue's bug in up
//! to 50 schedules with `--multi-thread`. Eleven others failed as they assume one thread's order.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use deadpool::managed::{Metrics, RecycleResult};
use governor::Quota;
use kameo::prelude::{Actor, ActorRef, ActorStopReason, Context, Message, Spawn, WeakActorRef};
use tokio::spawn;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

async fn soon<T>(task: JoinHandle<T>) -> T {
    let ended = timeout(Duration::from_secs(1), task).await;
    ended.expect("the task still waits").unwrap()
}

struct Manager;

impl bb8::ManageConnection for Manager {
    type Connection = ();
    type Error = Infallible;

    async fn connect(&self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn is_valid(&self, _: &mut ()) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut ()) -> bool {
        false
    }
}

impl deadpool::managed::Manager for Manager {
    type Type = ();
    type Error = Infallible;

    async fn create(&self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn recycle(&self, _: &mut (), _: &Metrics) -> RecycleResult<Infallible> {
        Ok(())
    }
}

#[derive(Clone, Default)]
struct Journal {
    is_flushed: Arc<AtomicBool>,
}

impl Actor for Journal {
    type Args = Self;
    type Error = Infallible;

    async fn on_start(journal: Self, _: ActorRef<Self>) -> Result<Self, Infallible> {
        Ok(journal)
    }

    async fn on_stop(
        &mut self,
        _: WeakActorRef<Self>,
        _: ActorStopReason,
    ) -> Result<(), Infallible> {
        self.is_flushed.store(true, SeqCst);
        Ok(())
    }
}

impl Message<()> for Journal {
    type Reply = ();

    async fn handle(&mut self, (): (), _: &mut Context<Self, ()>) {}
}

#[tokio::test(flavor = "multi_thread")]
async fn bb8_gives_two_callers_two_connections() {
    let pool = bb8::Pool::builder().max_size(2).build_unchecked(Manager);
    let [first, second] =
        [pool.clone(), pool].map(|pool| spawn(async move { pool.get_owned().await.unwrap() }));
    let _held = (soon(first).await, soon(second).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn deadpool_unmanaged_get_survives_close() {
    let pool = deadpool::unmanaged::Pool::from([()]);
    let shared = pool.clone();
    let caller = spawn(async move { drop(shared.get().await) });
    pool.close();
    soon(caller).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn deadpool_is_empty_once_closed() {
    let pool = deadpool::managed::Pool::<Manager>::builder(Manager);
    let pool = pool.max_size(1).build().unwrap();
    let object = pool.get().await.unwrap();
    let user = spawn(async { drop(object) });
    pool.close();
    soon(user).await;
    assert_eq!(pool.status().size, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn deadqueue_wait_empty_sees_the_last_pop() {
    let queue = Arc::new(deadqueue::unlimited::Queue::from_iter([()]));
    let shared = queue.clone();
    let waiter = spawn(async move { shared.wait_empty().await });
    spawn(async move { queue.pop().await });
    soon(waiter).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn governor_allows_the_whole_burst() {
    let quota = Quota::per_hour(2.try_into().unwrap());
    let limiter = Arc::new(governor::RateLimiter::direct(quota));
    let callers = [limiter.clone(), limiter].map(|it| spawn(async move { it.check().is_ok() }));
    for caller in callers {
        assert!(soon(caller).await, "a caller was refused");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn kameo_ends_an_ask_when_the_actor_stops() {
    let actor = Journal::spawn(Journal::default());
    let shared = actor.clone();
    let caller = spawn(async move { shared.ask(()).await.is_ok() });
    actor.stop_gracefully().await.unwrap();
    soon(caller).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn kameo_wait_for_shutdown_waits_for_on_stop() {
    let journal = Journal::default();
    let actor = Journal::spawn(journal.clone());
    actor.stop_gracefully().await.unwrap();
    actor.wait_for_shutdown().await;
    assert!(journal.is_flushed.load(SeqCst));
}

#[tokio::test(flavor = "multi_thread")]
async fn leaky_bucket_serves_a_waiter_after_others_are_cancelled() {
    let interval = Duration::from_millis(10);
    let limiter = Arc::new(
        leaky_bucket::RateLimiter::builder()
            .interval(interval)
            .build(),
    );
    let [first, second, third] = [(); 3].map(|()| spawn(limiter.clone().acquire_owned(1)));
    sleep(interval / 2).await;
    first.abort();
    second.abort();
    soon(third).await;
}
