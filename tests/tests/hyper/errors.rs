//! Who hears of a connection's error.

use futures::channel::{mpsc, oneshot};
use futures::{AsyncWriteExt, FutureExt, StreamExt};
use runq_exec::hyper::{ServeError, serve};
use runq_exec::net::TcpStream;
use runq_exec::spawn;

use crate::support::*;

#[test]
fn the_hook_hears_of_a_broken_connection_and_its_peer_and_of_no_sound_one() {
    // The second goes on with a SETTINGS frame of an impossible length.
    let http2 = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x01\x04\0\0\0\0\0\0";
    for nonsense in ["not http\r\n\r\n", http2] {
        really_and_in_a_search(move || async move {
            let (listener, addr) = listen().await;
            let ((log, mut heard), (stop, stopped)) = (mpsc::unbounded(), oneshot::channel::<()>());
            let server = serve(listener, echo())
                .on_error(move |error| log.unbounded_send(error).unwrap())
                .with_graceful_shutdown(stopped.map(drop));
            let server = spawn(server.into_future());

            let mut broken = TcpStream::connect(addr).await.unwrap();
            broken.write_all(nonsense.as_bytes()).await.unwrap();
            let Some(ServeError::Connection { peer, error, .. }) = heard.next().await else {
                panic!("no connection failed");
            };
            assert_eq!(peer, broken.local_addr().unwrap());
            assert!(error.is::<hyper::Error>(), "{error:?}");

            let _silent = TcpStream::connect(addr).await.unwrap();
            let mut sound = Client::connect(Version::One, addr).await;
            sound.post("/", "").await.unwrap();
            drop(stop);
            server.await.unwrap().unwrap();
            let rest: Vec<_> = heard.collect().await;
            assert!(rest.is_empty(), "{rest:?}");
        });
    }
}
