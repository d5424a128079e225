use std::time::Duration;

use h2::client::{Builder, SendRequest};
use http::{Request, Response};
use tokio::task::JoinHandle;
use tokio::time::timeout;

type Client = SendRequest<&'static [u8]>;

/// A client of a server that gives every request this response, and the client's connection task.
async fn connect(builder: &Builder, response: Response<()>) -> (Client, JoinHandle<()>) {
    let (near, far) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        let mut server = h2::server::handshake(far).await.unwrap();
        while let Some(Ok((_, mut reply))) = server.accept().await {
            reply.send_response(response.clone(), true).unwrap();
        }
    });
    let (client, connection) = builder.handshake(near).await.unwrap();
    (client, tokio::spawn(async { connection.await.unwrap() }))
}

async fn get(client: Client) -> Result<(), h2::Error> {
    let request = Request::get("http://localhost/").body(()).unwrap();
    let mut client = client.ready().await?;
    client.send_request(request, true)?.0.await.map(drop)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_connection_ends_with_its_last_handle() {
    let (client, connection) = connect(&Builder::new(), Response::new(())).await;
    get(client).await.unwrap();
    let ended = timeout(Duration::from_secs(1), connection).await;
    ended.expect("the connection is still open").unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn oversized_headers_are_an_error() {
    let response = Response::builder().header("cookie", "a".repeat(100));
    let response = response.body(()).unwrap();
    let (client, _) = connect(Builder::new().max_header_list_size(100), response).await;
    let ended = timeout(Duration::from_secs(1), tokio::spawn(get(client))).await;
    ended
        .expect("the request still waits")
        .unwrap()
        .unwrap_err();
}
