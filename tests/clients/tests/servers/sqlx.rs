//! sqlx against PostgreSQL.

use std::time::Duration;

use futures_util::future::try_join_all;
use sqlx::postgres::{PgListener, PgPool, PgPoolOptions};

use crate::setting;

async fn connect(options: PgPoolOptions) -> PgPool {
    let url = setting("CLIENTS_POSTGRES_TCP");
    options.connect(&url).await.unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_share_a_pool_and_only_commits_count() {
    let pool = connect(PgPoolOptions::new().max_connections(3)).await;
    let create = "CREATE TABLE counter AS SELECT 0 AS n";
    sqlx::query(create).execute(&pool).await.unwrap();
    let add = async |pool: PgPool, commits| {
        let mut transaction = pool.begin().await.unwrap();
        let update = sqlx::query("UPDATE counter SET n = n + 1");
        update.execute(&mut *transaction).await.unwrap();
        if commits {
            transaction.commit().await.unwrap();
        }
    };
    let tasks = (0..20).map(|number| tokio::spawn(add(pool.clone(), number % 2 == 0)));
    try_join_all(tasks).await.unwrap();
    let count = sqlx::query_scalar::<_, i32>("SELECT n FROM counter");
    assert_eq!(count.fetch_one(&pool).await.unwrap(), 10);
    sqlx::query("DROP TABLE counter")
        .execute(&pool)
        .await
        .unwrap();
    pool.close().await;
}

#[tokio::test]
async fn waiting_on_an_empty_pool_times_out() {
    let hour = Duration::from_secs(3600);
    let pool = connect(
        PgPoolOptions::new()
            .max_connections(1)
            .acquire_timeout(hour),
    )
    .await;
    let _only = pool.acquire().await.unwrap();
    tokio::time::pause();
    let error = pool.acquire().await.unwrap_err();
    assert!(matches!(error, sqlx::Error::PoolTimedOut), "{error}");
}

#[tokio::test]
async fn a_listener_hears_a_notification() {
    let pool = connect(PgPoolOptions::new()).await;
    let mut listener = PgListener::connect_with(&pool).await.unwrap();
    listener.listen("news").await.unwrap();
    let notify = sqlx::query("NOTIFY news, 'rain'").execute(&pool);
    let (notification, _) = tokio::try_join!(listener.recv(), notify).unwrap();
    assert_eq!(notification.payload(), "rain");
}
