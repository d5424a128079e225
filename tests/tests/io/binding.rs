//! Sources and the executors that they bind to.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Barrier};
use std::thread;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt, poll};
use runq_exec::io::Async;
use runq_exec::{Executor, block_on};
use runq_exec_tests::{on_another_thread, with_deadline};

use crate::support::{fill, pipe, read_byte};

#[test]
fn polling_outside_an_executor_is_an_error_that_loses_nothing() {
    let (reader, mut writer) = pipe();
    let assert_refused = || {
        let error = read_byte(&reader).now_or_never().unwrap().unwrap_err();
        assert!(error.to_string().contains("outside an executor"), "{error}");
    };
    block_on(async { assert!(read_byte(&reader).now_or_never().is_none()) });
    assert_refused();
    writer.write_all(&[7]).unwrap();
    assert_eq!(
        with_deadline(move || block_on(read_byte(&reader))).unwrap(),
        7
    );

    let mut writer = Async::new(pipe().1).unwrap();
    let error = writer.write(b"x").now_or_never().unwrap().unwrap_err();
    assert!(error.to_string().contains("outside an executor"), "{error}");
}

#[test]
fn a_reader_moves_back_and_forth_between_live_executors() {
    with_deadline(|| {
        let (mut reader, mut writer) = pipe();
        let executors = [Executor::fair(), Executor::fair()];
        for turn in 0..6 {
            let mut byte = [0];
            let mut read = reader.read_exact(&mut byte);
            executors[turn % 2].block_on(async { assert!(poll!(&mut read).is_pending()) });
            writer.write_all(&[turn as u8]).unwrap();
            executors[1 - turn % 2].block_on(read).unwrap();
            assert_eq!(byte, [turn as u8]);
        }
    });
}

#[test]
fn each_direction_waits_on_a_thread_of_its_own() {
    with_deadline(|| {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let ours = Async::new(ours).unwrap();
        let filled = fill(ours.get_ref());
        let all_waiting = Barrier::new(3);
        let finish = async |mut future: &mut (dyn Future<Output = _> + Unpin)| {
            assert!(poll!(&mut future).is_pending());
            all_waiting.wait();
            future.await
        };
        thread::scope(|scope| {
            let reader = scope.spawn(|| block_on(finish(&mut (&ours).read(&mut [0; 8]))));
            let writer = scope.spawn(|| block_on(finish(&mut (&ours).write(b"x"))));
            all_waiting.wait();
            peer.write_all(b"abc").unwrap();
            assert_eq!(reader.join().unwrap().unwrap(), 3);
            peer.read_exact(&mut vec![0; filled]).unwrap();
            assert_eq!(writer.join().unwrap().unwrap(), 1);
        });
    });
}

#[test]
fn a_waiter_does_not_depend_on_another_executor_that_waited_later() {
    with_deadline(|| {
        let (reader, mut writer) = pipe();
        let reader = Arc::new(reader);
        let executors = [Executor::fair(), Executor::fair()];
        let tasks = executors.each_ref().map(|executor| {
            let reader = reader.clone();
            let task = executor.spawn(async move { read_byte(&reader).await.unwrap() });
            executor.run_until_stalled();
            task
        });
        for ((byte, executor), task) in (0..).zip(&executors).zip(tasks) {
            writer.write_all(&[byte]).unwrap();
            assert_eq!(executor.block_on(task).unwrap(), byte);
        }
    });
}

#[test]
fn executors_on_four_threads_share_a_pipe_and_miss_no_byte() {
    with_deadline(|| {
        let (reader, mut writer) = pipe();
        let count = async || {
            let mut bytes = 0;
            while read_byte(&reader).await.is_ok() {
                bytes += 1;
            }
            bytes
        };
        thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| block_on(count())));
            for _ in 0..5000 {
                writer.write_all(b"x").unwrap();
            }
            drop(writer);
            let counts = threads.map(|thread| thread.join().unwrap());
            assert_eq!(counts.iter().sum::<u32>(), 5000);
        });
    });
}

#[test]
fn a_waiter_is_woken_and_rebinds_when_its_executor_goes() {
    with_deadline(|| {
        let (reader, mut writer) = pipe();
        let (doomed, survivor) = (Executor::fair(), Executor::fair());
        let mut read = async move { read_byte(&reader).await.unwrap() }.boxed();
        let byte = survivor.block_on(async {
            {
                let _entered = doomed.enter();
                assert!(poll!(&mut read).is_pending());
            }
            drop(doomed);
            // Only the wake from that drop ends this wait.
            let mut waited = false;
            std::future::poll_fn(|_| match std::mem::replace(&mut waited, true) {
                true => std::task::Poll::Ready(()),
                false => std::task::Poll::Pending,
            })
            .await;
            assert!(poll!(&mut read).is_pending());
            writer.write_all(&[7]).unwrap();
            read.await
        });
        assert_eq!(byte, 7);
    });
}

#[test]
fn into_inner_on_another_thread_frees_the_descriptor_to_be_wrapped_again() {
    with_deadline(|| {
        let (mut reader, mut writer) = pipe();
        let executor = Executor::fair();
        executor.block_on(async { assert!(poll!(reader.read(&mut [0])).is_pending()) });
        let mut reader = Async::new(on_another_thread(|| reader.into_inner())).unwrap();
        executor.block_on(async {
            assert!(poll!(reader.read(&mut [0])).is_pending());
            writer.write_all(&[7]).unwrap();
            assert_eq!(read_byte(&reader).await.unwrap(), 7);
        });
    });
}
