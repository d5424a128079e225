use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};
use tokio_util::time::DelayQueue;
use tokio_util::time::delay_queue::Key;

type Sessions = Arc<Mutex<DelayQueue<&'static str>>>;

/// A queue with one session that has an hour to live, and a task that waits for the next to expire.
fn sessions() -> (Sessions, Key, JoinHandle<Option<&'static str>>) {
    let mut queue = DelayQueue::new();
    let key = queue.insert("ada", Duration::from_secs(3600));
    let sessions = Arc::new(Mutex::new(queue));
    let shared = sessions.clone();
    let reaper = tokio::spawn(async move {
        let expired = poll_fn(|cx| shared.lock().unwrap().poll_expired(cx)).await;
        expired.map(|it| it.into_inner())
    });
    (sessions, key, reaper)
}

async fn soon<T>(task: JoinHandle<T>) -> T {
    let ended = timeout(Duration::from_secs(1), task).await;
    ended.expect("the task still waits").unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn removing_the_last_item_ends_the_wait() {
    let (sessions, key, reaper) = sessions();
    sessions.lock().unwrap().remove(&key);
    assert_eq!(soon(reaper).await, None);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_item_that_is_reset_to_the_past_expires() {
    let past = Instant::now();
    let (sessions, key, reaper) = sessions();
    sessions.lock().unwrap().reset_at(&key, past);
    assert_eq!(soon(reaper).await, Some("ada"));
}

#[tokio::test(flavor = "multi_thread")]
async fn clearing_the_queue_ends_the_wait() {
    let (sessions, _, reaper) = sessions();
    sessions.lock().unwrap().clear();
    assert_eq!(soon(reaper).await, None);
}
