//! Other crates' channels, locks, combinators and reactors.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use async_io::{Async, Timer};
use futures::channel::{mpsc, oneshot};
use futures::stream::FuturesUnordered;
use futures::{AsyncReadExt, AsyncWriteExt, FutureExt, SinkExt, StreamExt};
use runq_exec::{Executor, spawn, yield_now};
use runq_exec_tests::{Gate, Log, with_deadline, yield_times};
use tokio::sync;

fn on_both_executors(test: impl AsyncFn() + Send + 'static) {
    with_deadline(move || {
        for ex in [Executor::fair(), Executor::exclusive()] {
            ex.block_on(test());
        }
    });
}

#[test]
fn futures_channels_carry_a_pipeline_with_back_pressure() {
    on_both_executors(async || {
        let ((mut source, numbers), (sink, squares)) = (mpsc::channel(0), mpsc::channel(0));
        let (give, total) = oneshot::channel();
        spawn(async move {
            for n in 1..=100_u32 {
                source.send(n).await.unwrap();
            }
        });
        spawn(numbers.map(|n| Ok(n * n)).forward(sink));
        spawn(squares.collect::<Vec<_>>().map(|all| give.send(all)));
        assert_eq!(
            total.await.unwrap(),
            (1..=100).map(|n| n * n).collect::<Vec<_>>()
        );
    });
}

#[test]
fn futures_unordered_polls_only_the_children_that_were_woken() {
    on_both_executors(async || {
        let gates = [(); 50].map(|()| Gate::new());
        let children: FuturesUnordered<_> =
            (0..50).map(|n| gates[n].wait().map(move |()| n)).collect();
        let collector = spawn(children.collect::<Vec<_>>());
        let openers = gates.clone();
        spawn(async move {
            for gate in openers.iter().rev() {
                gate.open();
                yield_now().await;
            }
        });
        assert_eq!(collector.await.unwrap(), (0..50).rev().collect::<Vec<_>>());
        assert_eq!(gates.map(|gate| gate.polls()), [2; 50]);
    });
}

#[test]
fn yield_now_and_join_handles_work_under_futures_unordereds_wakers() {
    on_both_executors(async || {
        let child = |n| async move {
            yield_now().await;
            spawn(yield_times(n).map(move |()| n)).await.unwrap()
        };
        let mut outputs: Vec<_> = (0..100)
            .map(child)
            .collect::<FuturesUnordered<_>>()
            .collect()
            .await;
        outputs.sort_unstable();
        assert_eq!(outputs, (0..100).collect::<Vec<_>>());
    });
}

#[test]
fn tokios_mutex_is_held_across_yields_and_granted_in_order() {
    on_both_executors(async || {
        let (mutex, log) = (Arc::new(sync::Mutex::new(())), Log::new());
        let tasks = ["a", "b", "c"].map(|name| {
            let (mutex, work) = (mutex.clone(), log.yielder(name, 2));
            spawn(async move {
                let _held = mutex.lock().await;
                work.await;
            })
        });
        futures::future::try_join_all(tasks).await.unwrap();
        assert_eq!(log.take(), "a1 a2 b1 b2 c1 c2");
    });
}

#[test]
fn tokios_channels_and_notify_connect_tasks_and_threads() {
    on_both_executors(async || {
        let ((send, mut numbers), (publish, mut total)) =
            (sync::mpsc::channel(1), sync::watch::channel(0));
        let finish = Arc::new(sync::Notify::new());
        let finished = finish.clone();
        let producer =
            thread::spawn(move || (1..=1000).for_each(|n| send.blocking_send(n).unwrap()));
        let adder = spawn(async move {
            while let Some(n) = numbers.recv().await {
                publish.send_modify(|total| *total += n);
            }
            finished.notified().await;
        });
        total.wait_for(|total| *total == 500_500).await.unwrap();
        assert!(!adder.is_finished());
        finish.notify_one();
        adder.await.unwrap();
        producer.join().unwrap();
    });
}

#[test]
fn async_channel_delivers_each_message_from_a_thread_to_one_of_several_tasks() {
    on_both_executors(async || {
        let (send, receive) = async_channel::bounded(2);
        let producer =
            thread::spawn(move || (0..1000).for_each(|n| send.send_blocking(n).unwrap()));
        let workers = [(); 4].map(|()| spawn(receive.clone().collect::<Vec<u32>>()));
        let mut received = futures::future::try_join_all(workers)
            .await
            .unwrap()
            .concat();
        received.sort_unstable();
        assert_eq!(received, (0..1000).collect::<Vec<_>>());
        producer.join().unwrap();
    });
}

#[test]
fn async_ios_timer_wakes_the_executor() {
    on_both_executors(async || {
        let deadline = Instant::now() + Duration::from_millis(5);
        spawn(Timer::at(deadline)).await.unwrap();
        assert!(Instant::now() >= deadline);
    });
}

#[test]
fn async_ios_sockets_echo_a_megabyte() {
    on_both_executors(async || {
        let listener = Async::<TcpListener>::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = listener.get_ref().local_addr().unwrap();
        let server = spawn(async move {
            let (stream, _) = listener.accept().await?;
            futures::io::copy(&stream, &mut &stream).await
        });
        let stream = Async::<TcpStream>::connect(address).await.unwrap();
        let (sent, mut echoed): (Vec<u8>, _) =
            ((0..=250).cycle().take(1 << 20).collect(), Vec::new());
        let write = async {
            (&stream).write_all(&sent).await?;
            stream.get_ref().shutdown(std::net::Shutdown::Write)
        };
        futures::future::try_join(write, (&stream).read_to_end(&mut echoed))
            .await
            .unwrap();
        assert_eq!(server.await.unwrap().unwrap(), 1 << 20);
        assert!(echoed == sent);
    });
}
