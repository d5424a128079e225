//! The redis client against mini-redis.

use std::future::pending;

use futures_util::StreamExt;
use futures_util::future::join_all;
use redis::AsyncTypedCommands;

use crate::listen;

async fn serve() -> redis::Client {
    let (listener, port) = listen().await;
    tokio::spawn(mini_redis::server::run(listener, pending::<()>()));
    redis::Client::open(format!("redis://127.0.0.1:{port}")).unwrap()
}

async fn connect(client: &redis::Client) -> redis::aio::MultiplexedConnection {
    // The default limits are short enough for a busy machine to pass them.
    let config = redis::AsyncConnectionConfig::new()
        .set_connection_timeout(None)
        .set_response_timeout(None);
    let connection = client.get_multiplexed_async_connection_with_config(&config);
    connection.await.unwrap()
}

#[tokio::test]
async fn commands_that_share_a_connection_each_get_their_own_reply() {
    let client = serve().await;
    let connection = connect(&client).await;
    let replies = ["a", "b", "c"].map(async |key| {
        let mut connection = connection.clone();
        assert_eq!(connection.get(key).await.unwrap(), None);
        connection.set(key, key.repeat(2)).await.unwrap();
        connection.get(key).await.unwrap().unwrap()
    });
    assert_eq!(join_all(replies).await, ["aa", "bb", "cc"]);
}

#[tokio::test]
async fn a_subscriber_hears_what_is_published() {
    let client = serve().await;
    let mut subscriber = client.get_async_pubsub().await.unwrap();
    subscriber.subscribe("news").await.unwrap();
    let mut publisher = connect(&client).await;
    assert_eq!(publisher.publish("news", "rain").await.unwrap(), 1);
    let message = subscriber.on_message().next().await.unwrap();
    assert_eq!(message.get_payload_bytes(), b"rain");
}
