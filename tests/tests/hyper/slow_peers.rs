//! Downloads that take far longer than the server's timeouts.

use std::time::Duration;

use axum::routing::post;
use futures::{AsyncReadExt, AsyncWriteExt};
use http_body_util::BodyExt;
use runq_exec::hyper::serve;
use runq_exec::net::TcpStream;
use runq_exec::spawn;
use runq_exec::time::{Instant, sleep};

use crate::support::*;

const LEN: usize = 3 * 1024 * 1024;
const SECOND: Duration = Duration::from_secs(1);

fn large() -> axum::Router {
    echo().route("/large", post(async || vec![7_u8; LEN]))
}

/// A connection to `addr` whose downward half takes all it is given, as large buffers do, and
/// passes on `rate` bytes a second.
async fn slow_link(addr: std::net::SocketAddr, rate: usize) -> TcpStream {
    let (listener, near) = listen().await;
    let client = TcpStream::connect(near).await.unwrap();
    let (from_client, mut to_client) = listener.accept().await.unwrap().0.into_split();
    let (mut from_server, mut to_server) = TcpStream::connect(addr).await.unwrap().into_split();
    spawn(async move { futures::io::copy(from_client, &mut to_server).await });
    let (buffer, mut buffered) = futures::channel::mpsc::unbounded();
    let filler = spawn(async move {
        let mut chunk = vec![0; rate];
        while let Ok(count @ 1..) = from_server.read(&mut chunk).await {
            let _ = buffer.unbounded_send(chunk[..count].to_vec());
        }
    });
    spawn(async move {
        while let Some(chunk) = futures::StreamExt::next(&mut buffered).await {
            sleep(SECOND * chunk.len() as u32 / rate as u32).await;
            if to_client.write_all(&chunk).await.is_err() {
                break;
            }
        }
        filler.abort();
    });
    client
}

#[runq_exec::test(schedules = 3)]
async fn a_slow_download_is_whole() {
    let (listener, addr) = listen().await;
    spawn(serve(listener, large()).into_future());
    for version in VERSIONS {
        for rate in [32 * 1024, 4 * 1024] {
            let start = Instant::now();
            let mut client = Client::over(version, slow_link(addr, rate).await).await;
            assert_eq!(client.post("/large", "").await.unwrap().len(), LEN);
            assert!(start.elapsed() >= SECOND * (LEN / rate) as u32);
        }
    }
}

#[runq_exec::test(schedules = 3)]
async fn an_http2_peer_that_stops_in_a_download_is_closed_in_the_end() {
    let (listener, addr) = listen().await;
    let server = serve(listener, large()).with_graceful_shutdown(sleep(SECOND));
    let (start, server) = (Instant::now(), spawn(server.into_future()));
    let group = runq_exec::Group::builder().build();
    let download = group.spawn(async move {
        let mut client = Client::connect(Version::Two, addr).await;
        let request = hyper::Request::post("http://localhost/large").body(Default::default());
        let response = client.send(request.unwrap()).await.unwrap();
        sleep(2 * SECOND).await;
        response.collect().await.map(drop)
    });
    sleep(SECOND / 2).await;
    group.pause();
    server.await.unwrap().unwrap();
    assert!(start.elapsed() <= SECOND * (60 + LEN as u32 / 1024));
    group.resume();
    download.await.unwrap().unwrap_err();
}
