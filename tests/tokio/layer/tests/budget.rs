//! A loop that is always ready still yields, so a timeout around it fires.

use std::time::Duration;

use tokio::sync::{Mutex, mpsc};
use tokio::time::timeout;

const LIMIT: Duration = Duration::from_millis(10);

#[tokio::test]
async fn a_timeout_ends_a_loop_of_locks() {
    let mutex = Mutex::new(());
    let forever = async {
        loop {
            drop(mutex.lock().await);
        }
    };
    assert!(timeout(LIMIT, forever).await.is_err());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_timeout_ends_a_loop_of_messages_in_a_task() {
    let (sender, mut receiver) = mpsc::channel(1);
    let forever = async move {
        while sender.send(()).await.is_ok() {
            receiver.recv().await;
        }
    };
    let task = tokio::spawn(timeout(LIMIT, forever));
    assert!(task.await.unwrap().is_err());
}
