//! Connections that leave HTTP.

use std::convert::Infallible;

use futures::channel::oneshot;
use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use hyper::body::Incoming;
use hyper::{Method, Request, Response, upgrade};
use runq_exec::hyper::{Io, serve};
use runq_exec::spawn;
use tower::service_fn;

use crate::support::*;

async fn upgrade_to_echo(request: Request<Incoming>) -> Result<Response<String>, Infallible> {
    let response = match *request.method() {
        Method::CONNECT => Response::builder(),
        _ => Response::builder().status(101).header("upgrade", "echo"),
    };
    spawn(async move {
        let (reader, mut writer) = Io::new(upgrade::on(request).await.unwrap()).split();
        futures::io::copy(reader, &mut writer).await.unwrap();
        writer.close().await.unwrap();
    });
    Ok(response.body(String::new()).unwrap())
}

async fn tunnel(client: &mut Client) -> Io<upgrade::Upgraded> {
    let request = match client {
        Client::One(_) => Request::get("/").header("upgrade", "echo"),
        Client::Two(_) => Request::connect("localhost:80"),
    };
    let response = client.send(request.body(Default::default()).unwrap()).await;
    Io::new(upgrade::on(response.unwrap()).await.unwrap())
}

async fn assert_echoes(mut stream: Io<upgrade::Upgraded>) {
    stream.write_all(b"not HTTP").await.unwrap();
    let mut echoed = [0; 8];
    stream.read_exact(&mut echoed).await.unwrap();
    assert_eq!(&echoed, b"not HTTP");
    stream.close().await.unwrap();
    assert_eq!(stream.read(&mut echoed).await.unwrap(), 0);
}

#[test]
fn an_upgraded_connection_is_a_futures_io_stream() {
    for version in VERSIONS {
        really_and_in_a_search(move || async move {
            let (listener, addr) = listen().await;
            spawn(serve(listener, service_fn(upgrade_to_echo)).into_future());
            let mut client = Client::connect(version, addr).await;
            assert_echoes(tunnel(&mut client).await).await;
        });
    }
}

#[test]
fn an_upgraded_http1_connection_outlives_the_server() {
    really_and_in_a_search(async || {
        let (listener, addr) = listen().await;
        let (stop, stopped) = oneshot::channel::<()>();
        let server = serve(listener, service_fn(upgrade_to_echo));
        let server = spawn(
            server
                .with_graceful_shutdown(stopped.map(drop))
                .into_future(),
        );
        let stream = tunnel(&mut Client::connect(Version::One, addr).await).await;
        drop(stop);
        server.await.unwrap().unwrap();
        assert_echoes(stream).await;
    });
}
