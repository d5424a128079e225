//! Sockets neither starve nor are starved, and a blocked one does not spin.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;

use futures::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use runq_exec::net::UnixStream;
use runq_exec::{Executor, spawn, yield_now};
use runq_exec_tests::{with_deadline, yield_times};

use crate::support::{fill, run, tcp_pair};

#[test]
fn a_yielding_task_delays_a_read_by_at_most_64_polls() {
    run(async || {
        let (mut near, mut far) = UnixStream::pair()?;
        let reads = Rc::new(Cell::new(0));
        let counted = reads.clone();
        spawn(async move {
            while far.read(&mut [0; 8]).await.unwrap() > 0 {
                counted.update(|reads| reads + 1);
            }
        });
        // The first byte is there before the reader looks. The others find it blocked.
        for round in 1..=100 {
            near.write_all(b"x").await?;
            let mut polls = 0;
            while reads.get() < round {
                yield_now().await;
                polls += 1;
                assert!(polls <= 64, "round {round}");
            }
            yield_times(round).await;
        }
        Ok(())
    });
}

#[test]
fn two_tasks_that_pump_always_ready_sockets_both_advance() {
    with_deadline(|| {
        for executor in [Executor::fair(), Executor::exclusive()] {
            let order = Rc::new(RefCell::new(Vec::new()));
            for task in 0..2 {
                let order = order.clone();
                executor.spawn(async move {
                    let (mut near, mut far) = UnixStream::pair().unwrap();
                    near.write_all(&[0; 4000]).await.unwrap();
                    for _ in 0..4000 {
                        far.read_exact(&mut [0]).await.unwrap();
                        order.borrow_mut().push(task);
                    }
                });
            }
            executor.run();
            let order = order.take();
            assert_eq!(order.len(), 8000);
            let longest_run = order.chunk_by(|a, b| a == b).map(<[_]>::len).max();
            assert!(longest_run <= Some(256), "{longest_run:?}");
        }
    });
}

#[test]
fn a_blocked_writer_sleeps_through_the_peers_half_close_and_then_resumes() {
    run(async || {
        let (mut near, mut far) = tcp_pair().await?;
        // More than any socket buffer holds.
        let mut left = 64 << 20;
        let total = fill(&near) + left;
        let polls = Rc::new(Cell::new(0));
        let counted = polls.clone();
        let chunk = vec![0; 1 << 20];
        let writer = spawn(poll_fn(move |cx| {
            counted.update(|polls| polls + 1);
            while left > 0 {
                let chunk = &chunk[..left.min(chunk.len())];
                left -= std::task::ready!(Pin::new(&mut near).poll_write(cx, chunk))?;
            }
            Pin::new(&mut near).poll_close(cx)
        }));
        yield_times(200).await;

        far.close().await?;
        let before = polls.get();
        // The executor asks the poller about 150 times meanwhile.
        yield_times(10_000).await;
        assert!(polls.get() - before < 10, "{} polls", polls.get() - before);
        assert!(!writer.is_finished());

        let received = futures::io::copy(far, &mut futures::io::sink()).await?;
        assert_eq!(received, total as u64);
        writer.await.unwrap()
    });
}
