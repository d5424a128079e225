//! A node's HTTP interface: `/kv` for clients, and `/replica` for its peers.

use std::fmt::Display;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{ErrorResponse, Result};
use axum::routing::get;

use super::entry::{Entry, Key, MAX_ENTRY_LEN, MAX_VALUE_LEN};
use super::node::Node;

type Shared = State<Arc<Node>>;

/// The service to give to [`serve`](runq_exec::hyper::serve).
pub fn router(node: Node) -> Router {
    let values = get(get_value).put(put_value);
    let entries = get(get_entry).put(put_entry);
    let limit = DefaultBodyLimit::max;
    Router::new()
        .route("/kv/{key}", values.layer(limit(MAX_VALUE_LEN)))
        .route("/replica/{key}", entries.layer(limit(MAX_ENTRY_LEN)))
        .fallback(async || (StatusCode::NOT_FOUND, "use GET or PUT on /kv/KEY\n"))
        .with_state(Arc::new(node))
}

async fn get_value(node: Shared, key: Key) -> Result<Bytes> {
    let value = node.get(&key).await.map_err(unavailable)?;
    value.ok_or_else(|| (StatusCode::NOT_FOUND, format!("{key} has no value\n")).into())
}

async fn put_value(node: Shared, key: Key, value: Bytes) -> Result<StatusCode> {
    node.put(&key, value).await.map_err(unavailable)?;
    Ok(StatusCode::NO_CONTENT)
}

async fn get_entry(node: Shared, key: Key) -> Result<Vec<u8>> {
    Ok(node.own.read(key).await.map_err(unavailable)?.encode())
}

async fn put_entry(node: Shared, key: Key, entry: Bytes) -> Result<StatusCode> {
    let entry = Entry::decode(entry).map_err(bad_request)?;
    node.own.write(key, entry).await.map_err(unavailable)?;
    Ok(StatusCode::NO_CONTENT)
}

impl<S: Send + Sync> FromRequestParts<S> for Key {
    type Rejection = (StatusCode, String);

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Self::Rejection> {
        let key = Path::<String>::from_request_parts(parts, state).await;
        key.map_err(bad_request)?.parse().map_err(bad_request)
    }
}

fn bad_request(reason: impl Display) -> (StatusCode, String) {
    (StatusCode::BAD_REQUEST, format!("{reason}\n"))
}

fn unavailable(reason: impl Display) -> ErrorResponse {
    (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")).into()
}
