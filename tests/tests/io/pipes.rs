use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::os::unix::net::UnixStream;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};
use std::thread;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt, poll};
use runq_exec::io::Async;
use runq_exec::{Executor, block_on, spawn, yield_now};
use runq_exec_tests::{Gate, with_deadline};

use crate::support::{fill, pipe, read_byte, use_reactor};

fn run<F: Future<Output = ()> + 'static>(test: fn() -> F) {
    with_deadline(move || block_on(test()));
}

#[test]
fn a_megabyte_crosses_a_pipe_between_two_tasks() {
    run(|| async {
        let (mut reader, writer) = pipe();
        let mut writer = Async::new(writer).unwrap();
        let sent: Vec<u8> = (0..1 << 20).map(|index| (index % 251) as u8).collect();
        let copy = sent.clone();
        spawn(async move { writer.write_all(&copy).await.unwrap() });
        let mut received = Vec::new();
        reader.read_to_end(&mut received).await.unwrap();
        assert!(received == sent);
    });
}

#[test]
fn a_vectored_write_takes_more_buffers_than_the_os_does_at_once() {
    run(|| async {
        let (_reader, writer) = pipe();
        let mut writer = Async::new(writer).unwrap();
        let buffers = vec![IoSlice::new(b"x"); 2000];
        assert!(writer.write_vectored(&buffers).await.unwrap() > 1);
    });
}

#[test]
fn a_blocked_writer_fails_when_the_reader_goes() {
    run(|| async {
        let (reader, writer) = pipe();
        let mut writer = Async::new(writer).unwrap();
        fill(writer.get_ref());
        let mut write = writer.write(b"x");
        assert!(poll!(&mut write).is_pending());
        drop(reader);
        assert_eq!(write.await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    });
}

#[test]
fn a_full_writer_sleeps_through_the_peers_half_close_then_resumes() {
    with_deadline(|| {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let ours = Rc::new(Async::new(ours).unwrap());
        let filled = fill(ours.get_ref());
        let attempts = Rc::new(Cell::new(0));
        let executor = Executor::fair();
        let writer = executor.spawn({
            let (ours, attempts) = (ours.clone(), attempts.clone());
            async move {
                let write = |mut socket: &UnixStream| {
                    attempts.set(attempts.get() + 1);
                    socket.write(b"x")
                };
                ours.write_with(write).await
            }
        });
        let reader = executor.spawn(async move { (&*ours).read(&mut [0]).await });
        executor.run_until_stalled();
        peer.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(executor.block_on(reader).unwrap().unwrap(), 0);
        executor.run_until_stalled();
        assert_eq!(attempts.get(), 1);
        peer.read_exact(&mut vec![0; filled]).unwrap();
        assert_eq!(executor.block_on(writer).unwrap().unwrap(), 1);
    });
}

#[test]
fn many_tasks_wait_on_one_pipe_and_are_served_oldest_first() {
    with_deadline(|| {
        let (reader, mut writer) = pipe();
        let reader = Rc::new(reader);
        let executor = Executor::fair();
        let spawn_reader = |_| {
            let reader = reader.clone();
            executor.spawn(async move { read_byte(&reader).await.unwrap() })
        };
        let tasks: Vec<_> = (0..50).map(spawn_reader).collect();
        executor.run_until_stalled();
        for (byte, task) in (0..).zip(tasks) {
            writer.write_all(&[byte]).unwrap();
            assert_eq!(executor.block_on(task).unwrap(), byte);
        }
    });
}

#[test]
fn a_cancelled_wait_lets_go_of_its_waker() {
    struct Unused;
    impl Wake for Unused {
        fn wake(self: Arc<Self>) {
            panic!("a cancelled wait was woken");
        }
    }
    run(|| async {
        let (reader, _writer) = pipe();
        let target = Arc::new(Unused);
        let mut wait = Box::pin(reader.readable());
        let waker = Waker::from(target.clone());
        assert!(
            wait.poll_unpin(&mut Context::from_waker(&waker))
                .is_pending()
        );
        drop(waker);
        assert_eq!(Arc::strong_count(&target), 2);
        drop(wait);
        assert_eq!(Arc::strong_count(&target), 1);
    });
}

#[test]
fn readable_follows_reads_made_behind_its_back() {
    run(|| async {
        let (reader, mut writer) = pipe();
        for _ in 0..2 {
            let mut readable = pin!(reader.readable());
            assert!(poll!(&mut readable).is_pending());
            writer.write_all(b"x").unwrap();
            readable.await.unwrap();
            reader.get_ref().read_exact(&mut [0]).unwrap();
        }
    });
}

#[test]
fn an_interrupted_operation_is_run_again() {
    run(|| async {
        let (reader, _writer) = pipe();
        let mut results = [Err(io::Error::from(ErrorKind::Interrupted)), Ok(7)].into_iter();
        let result = reader.read_with(|_| results.next().unwrap()).await;
        assert_eq!(result.unwrap(), 7);
    });
}

#[test]
fn a_waiting_reader_is_served_within_64_polls_of_a_yielding_task() {
    with_deadline(|| {
        let (reader, mut writer) = pipe();
        let executor = Executor::fair();
        let task = executor.spawn(async move { read_byte(&reader).await });
        executor.run_until_stalled();
        writer.write_all(b"x").unwrap();
        executor.block_on(async {
            for _ in 0..64 {
                yield_now().await;
            }
            assert!(task.is_finished());
        });
    });
}

#[test]
fn an_always_ready_reader_lets_others_run_even_on_an_exclusive_queue() {
    with_deadline(|| {
        Executor::exclusive().block_on(async {
            let mut zeros = Async::new(File::open("/dev/zero").unwrap()).unwrap();
            let other = spawn(async {});
            while !other.is_finished() {
                zeros.read_exact(&mut [0]).await.unwrap();
            }
        });
    });
}

#[test]
fn a_wake_from_another_thread_ends_a_sleep_in_the_poller() {
    run(|| async {
        use_reactor();
        for _ in 0..100 {
            let gate = Gate::new();
            let wait = gate.wait();
            thread::spawn(move || gate.open_once_polled());
            wait.await;
        }
    });
}

/// The executor may be spinning for a second wake when the byte comes.
#[test]
fn a_byte_that_follows_a_wake_from_another_thread_is_read() {
    run(|| async {
        for _ in 0..200 {
            let (gate, (reader, mut writer)) = (Gate::new(), pipe());
            let (wait, may_write) = (gate.wait(), Arc::new(AtomicBool::new(false)));
            let is_awaited = may_write.clone();
            let writing = thread::spawn(move || {
                gate.open_once_polled();
                while !is_awaited.load(SeqCst) {
                    thread::yield_now();
                }
                writer.write_all(b"x").unwrap();
            });
            wait.await;
            let mut read = pin!(read_byte(&reader));
            assert!(poll!(&mut read).is_pending());
            may_write.store(true, SeqCst);
            assert_eq!(read.await.unwrap(), b'x');
            writing.join().unwrap();
        }
    });
}

#[test]
fn vectored_calls_reach_a_buffer_behind_any_number_of_empty_ones() {
    run(|| async {
        let (reader, writer) = io::pipe().unwrap();
        let (mut reader, mut writer) = (Async::new(reader).unwrap(), Async::new(writer).unwrap());
        for empty in [1023, 1024, 5000] {
            let mut bufs = vec![IoSlice::new(&[]); empty];
            bufs.push(IoSlice::new(b"bytes"));
            assert_eq!(writer.write_vectored(&bufs).await.unwrap(), 5);

            let mut room = [0; 5];
            let mut bufs: Vec<_> = (0..empty).map(|_| io::IoSliceMut::new(&mut [])).collect();
            bufs.push(io::IoSliceMut::new(&mut room));
            assert_eq!(reader.read_vectored(&mut bufs).await.unwrap(), 5);
            assert_eq!(&room, b"bytes");
        }
    });
}
