//! Correct code passes every search, whatever the network does short of a crash.

use futures::{AsyncReadExt, AsyncWriteExt};
use proptest::collection::vec;
use proptest::prelude::*;
use runq_exec::join;
use runq_exec::net::TcpSocket;
use runq_exec::sim::{self, Faults};
use runq_exec::time::sleep;
use runq_exec_tests::check_property;

use crate::support::*;

/// Each write has a length, and a pause after it in milliseconds.
async fn echo(writes: &[(usize, u32)], read_size: usize, send_buffer: u32, faults: Faults) {
    let server = echo_host("server");
    sleep(MS).await;
    sim::set_faults(faults);
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_send_buffer_size(send_buffer).unwrap();
    let stream = socket.connect((server.ip(), 7).into()).await.unwrap();
    let (mut read, mut write) = stream.into_split();

    let total = writes.iter().map(|(len, _)| len).sum();
    let sent: Vec<u8> = (0..total).map(|place: usize| (place % 251) as u8).collect();
    let (mut unsent, mut received) = (&sent[..], Vec::<u8>::new());
    let writer = async move {
        for &(len, pause) in writes {
            write
                .write_all(unsent.split_off(..len).unwrap())
                .await
                .unwrap();
            if pause > 0 {
                sleep(MS * pause).await;
            }
        }
    };
    let reader = async {
        let mut buf = vec![0; read_size];
        while let count @ 1.. = read.read(&mut buf).await.unwrap() {
            received.extend(&buf[..count]);
        }
    };
    join!(writer, reader);
    assert_eq!(received, sent);
}

#[test]
fn bytes_arrive_whole_and_in_order() {
    let writes = vec((0..100_usize, 0..3_u32), 0..8);
    let network = (0..3_u32, 0..20_u32, any::<bool>());
    let cases = (writes, 1..200_usize, 8..300_u32, network, any::<u64>());
    check_property(64, cases, |(writes, read_size, buffer, network, seed)| {
        let (least, spread, is_meddling) = network;
        let faults = Faults::new()
            .latency(MS * least..=MS * (least + spread))
            .partitions(MS * 50);
        let mut search = sim().seed(seed).schedules(25);
        if is_meddling {
            search = search.spurious_polls().new_wakers();
        }
        let result = search.check(|| echo(&writes, read_size, buffer, faults));
        prop_assert!(result.is_ok(), "{}", result.unwrap_err());
        Ok(())
    });
}

#[test]
fn searches_on_parallel_threads_share_nothing() {
    let search = || {
        let faults = Faults::new().latency(MS..=MS * 9);
        let test = || echo(&[(40, 0), (9, 1)], 16, 20, faults);
        sim().schedules(50).check(test).unwrap().choice_points()
    };
    let alone = search();
    for thread in [(); 4].map(|()| std::thread::spawn(search)) {
        assert_eq!(thread.join().unwrap(), alone);
    }
}
