use moka::future::Cache;
use moka::ops::compute::Op;
use tokio::task::JoinSet;

#[tokio::test(flavor = "multi_thread")]
async fn computations_on_one_key_take_turns() {
    let cache = Cache::<&str, u32>::new(10);
    let mut tasks = JoinSet::new();
    for cache in [cache.clone(), cache.clone()] {
        tasks.spawn(async move {
            let entry = cache
                .entry("visits")
                .and_compute_with(|old| async { Op::Put(old.map_or(0, |it| it.into_value()) + 1) });
            entry.await;
        });
    }
    tasks.join_all().await;
    assert_eq!(cache.get("visits").await, Some(2));
}
