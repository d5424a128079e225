//! The edges of the HTTP interface.

use hyper::Method;
use runq_exec_examples::kv::{Versioning, request};

use crate::cluster;

#[runq_exec::test]
async fn a_bad_request_is_explained() {
    cluster::start(Versioning::AskMajority).await;
    let long_key = format!("/kv/{}", "k".repeat(101));
    for (method, path, length, code, cause) in [
        (Method::GET, "/", 0, 404, "/kv/KEY"),
        (Method::PUT, "/kv/a/b", 1, 404, "/kv/KEY"),
        (Method::PUT, "/kv/a%20b", 1, 400, "letters, digits"),
        (Method::PUT, "/kv/%ff", 1, 400, "UTF-8"),
        (Method::GET, &long_key, 0, 400, "1 to 100"),
        (Method::DELETE, "/kv/k", 0, 405, ""),
        (Method::PUT, "/kv/k", (1 << 20) + 1, 413, "length limit"),
        (Method::PUT, "/replica/k", 7, 400, "8-byte version"),
        (Method::GET, "/kv/k", 0, 404, "k has no value"),
    ] {
        let (status, body) = request("a:80", method, path, vec![1; length])
            .await
            .unwrap();
        let body = String::from_utf8_lossy(&body);
        assert!(
            status == code && body.contains(cause),
            "{path}: {status} {body}"
        );
    }
}

#[runq_exec::test]
async fn the_longest_and_the_shortest_value_come_back() {
    cluster::start(Versioning::AskMajority).await;
    for value in [vec![0xff; 1 << 20], Vec::new()] {
        let (status, _) = request("a:80", Method::PUT, "/kv/k", value.clone())
            .await
            .unwrap();
        assert_eq!(status, 204);
        let (status, body) = request("b:80", Method::GET, "/kv/k", "").await.unwrap();
        assert!(status == 200 && body == value);
    }
}
