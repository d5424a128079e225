//! tokio-postgres against PostgreSQL.

use std::pin::pin;

use futures_util::future::try_join_all;
use futures_util::{SinkExt, TryStreamExt};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, NoTls};

use crate::setting;

async fn connect(variable: &str) -> Client {
    let url = setting(variable);
    let (client, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

#[tokio::test]
async fn pipelined_queries_each_get_their_own_row() {
    for variable in ["CLIENTS_POSTGRES_TCP", "CLIENTS_POSTGRES_UNIX"] {
        let client = connect(variable).await;
        let square = client.prepare("SELECT $1::int * $1").await.unwrap();
        let queries = (0..50).map(async |number: i32| client.query_one(&square, &[&number]).await);
        let rows = try_join_all(queries).await.unwrap();
        let squares = rows.iter().map(|row| row.get::<_, i32>(0));
        assert!(squares.eq((0..50).map(|number| number * number)));
    }
}

#[tokio::test]
async fn a_large_table_is_copied_in_and_out() {
    let client = connect("CLIENTS_POSTGRES_TCP").await;
    let create = "CREATE TEMPORARY TABLE numbers (n int)";
    client.batch_execute(create).await.unwrap();
    let lines: String = (0..200_000).map(|number| format!("{number}\n")).collect();
    let mut sink = pin!(client.copy_in("COPY numbers FROM STDIN").await.unwrap());
    sink.send(std::io::Cursor::new(lines.clone()))
        .await
        .unwrap();
    assert_eq!(sink.finish().await.unwrap(), 200_000);

    let query = "COPY (SELECT n FROM numbers ORDER BY n) TO STDOUT";
    let rows = client.copy_out(query).await.unwrap();
    assert!(rows.map_ok(Vec::from).try_concat().await.unwrap() == lines.as_bytes());
}

#[tokio::test]
async fn a_running_query_is_cancelled() {
    let client = connect("CLIENTS_POSTGRES_TCP").await;
    let mut query = pin!(client.batch_execute("SELECT pg_sleep(3600)"));
    // The server ignores a request that comes before the query.
    let cancel = async {
        loop {
            client.cancel_token().cancel_query(NoTls).await.unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    let error = tokio::select! {
        result = &mut query => result.unwrap_err(),
        () = cancel => unreachable!(),
    };
    assert_eq!(error.code(), Some(&SqlState::QUERY_CANCELED));
}
