use std::future::ready;
use std::time::Duration;

use tokio::time::timeout;
use tokio_graceful::Shutdown;

#[tokio::test(flavor = "multi_thread")]
async fn a_task_hears_of_the_shutdown() {
    let shutdown = Shutdown::new(ready(()));
    shutdown.spawn_task_fn(|guard| async move { guard.cancelled().await });
    let ended = timeout(Duration::from_secs(1), shutdown.shutdown()).await;
    ended.expect("the shutdown still waits");
}
