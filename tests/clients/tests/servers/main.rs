//! Well-known clients against the PostgreSQL and Redis servers that .ci/clients starts.

mod redis;
mod sqlx;
mod tokio_postgres;

/// Where a server is. There is no default, as another server might be there.
fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run .ci/clients"))
}
