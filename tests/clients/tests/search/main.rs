//! Unchanged clients and servers, in tests that need `cargo runq test`.

mod cost;
mod handlers;
mod hosts;

/// A client that goes straight to the server.
#[allow(deprecated, reason = "ring builds much faster than the default")]
fn http_client() -> reqwest::ClientBuilder {
    let _ = tokio_rustls::rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}
