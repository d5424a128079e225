//! The redis client against redis-server.

use futures_util::future::try_join_all;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, AsyncTypedCommands, Client};

use crate::setting;

async fn connect(variable: &str) -> MultiplexedConnection {
    // The default limits are short enough for a busy machine to pass them.
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(None)
        .set_response_timeout(None);
    let client = Client::open(setting(variable)).unwrap();
    let connection = client.get_multiplexed_async_connection_with_config(&config);
    connection.await.unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_that_share_a_connection_each_get_their_own_count() {
    for variable in ["CLIENTS_REDIS_TCP", "CLIENTS_REDIS_UNIX"] {
        let connection = connect(variable).await;
        let tasks = (0..100).map(|_| {
            let mut connection = connection.clone();
            tokio::spawn(async move { connection.incr(variable, 1).await.unwrap() })
        });
        let mut counts = try_join_all(tasks).await.unwrap();
        counts.sort();
        assert_eq!(counts, Vec::from_iter(1..=100));
    }
}

#[tokio::test]
async fn a_value_larger_than_the_buffers_comes_back_whole() {
    let mut connection = connect("CLIENTS_REDIS_TCP").await;
    let value: String = (0..1_000_000).map(|number| format!("{number} ")).collect();
    connection.set("large", &value).await.unwrap();
    assert!(connection.get("large").await.unwrap() == Some(value));
}

#[tokio::test]
async fn a_blocking_pop_gets_another_connections_push() {
    let mut popper = connect("CLIENTS_REDIS_TCP").await;
    let mut pusher = connect("CLIENTS_REDIS_TCP").await;
    let both = tokio::try_join!(popper.blpop("jobs", 0.0), pusher.rpush("jobs", "paint"));
    assert_eq!(both.unwrap().0, Some(["jobs".into(), "paint".into()]));
}
