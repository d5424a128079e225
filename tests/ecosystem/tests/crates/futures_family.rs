//! Crates that belong to no runtime.

use futures::channel::{mpsc, oneshot};
use futures::io::ReadHalf;
use futures::{AsyncReadExt, SinkExt, StreamExt, stream};
use runq_exec::{net::TcpStream, spawn, yield_now};

use crate::support::{connection, run};

#[test]
fn futures_channels_and_combinators_connect_tasks() {
    run(async || {
        let (mut numbers, incoming) = mpsc::channel(0);
        let (reply, doubled) = oneshot::channel();
        spawn(async move {
            let doubling = incoming.map(async |n: u32| {
                yield_now().await;
                2 * n
            });
            reply.send(doubling.buffered(3).collect::<Vec<_>>().await)
        });
        let mut all = stream::iter(1..=4).map(Ok);
        numbers.send_all(&mut all).await.unwrap();
        drop(numbers);
        assert_eq!(doubled.await.unwrap(), [2, 4, 6, 8]);
    });
}

#[test]
fn the_split_of_futures_hides_a_streams_own() {
    run(async || {
        let (stream, _peer) = connection().await;
        let address = stream.local_addr().unwrap();
        let (reader, writer): (ReadHalf<TcpStream>, _) = stream.split();
        let mut stream = reader.reunite(writer).unwrap();
        let (borrowed, _) = TcpStream::split(&mut stream);
        assert_eq!(borrowed.local_addr().unwrap(), address);
    });
}

#[test]
fn flume_joins_a_blocking_thread_to_a_task() {
    run(async || {
        let (sender, receiver) = flume::bounded(1);
        std::thread::spawn(move || (0..100).try_for_each(|n| sender.send(n)));
        let received: Vec<u32> = receiver.into_stream().collect().await;
        assert_eq!(received, Vec::from_iter(0..100));
    });
}
