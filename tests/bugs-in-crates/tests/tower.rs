use std::future::{poll_fn, ready};

use tower::ready_cache::ReadyCache;
use tower::{BoxError, service_fn};

#[tokio::test]
async fn the_last_service_under_a_key_replaces_the_others() {
    let mut cache = ReadyCache::default();
    for _ in 0..130 {
        cache.push("backend", service_fn(|()| ready(Ok::<_, BoxError>(()))));
    }
    poll_fn(|cx| cache.poll_pending(cx)).await.unwrap();
    assert_eq!(cache.ready_len(), 1);
}
