use axum::{Router, routing::post};
use runq_exec::hyper::serve;
use runq_exec::spawn;

use crate::support::{Client, VERSIONS, listen};

#[runq_exec::test(real)]
async fn one_port_serves_both_versions() {
    let (listener, addr) = listen().await;
    let app = Router::new().route("/", post(async |body: String| body));
    spawn(serve(listener, app).into_future());
    for version in VERSIONS {
        let mut client = Client::connect(version, addr).await;
        assert_eq!(client.post("/", "hello").await.unwrap(), "hello");
    }
}
