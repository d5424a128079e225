//! Which parts of tokio and tower run with no tokio runtime, and which need `async-compat`.

use std::convert::Infallible;
use std::future::pending;
use std::thread;

use async_compat::CompatExt;
use futures::{SinkExt, StreamExt};
use runq_exec::{spawn, yield_now};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{Mutex, Notify, Semaphore, broadcast, mpsc, oneshot, watch};
use tokio_util::codec::{Framed, LinesCodec};
use tokio_util::sync::CancellationToken;
use tower::{ServiceBuilder, ServiceExt};

use crate::support::{MOMENT, connection, panic_of, run};

/// Asserts that `test` panics as it is, and passes under `async-compat`.
fn needs_compat(test: impl AsyncFn() + Copy + Send + 'static) {
    run(async move || {
        let message = panic_of(async move { test().await }).await;
        assert!(message.contains("Tokio 1.x runtime"), "{message}");
        test().compat().await;
    });
}

#[test]
fn tokios_channels_relay_a_value() {
    run(async || {
        let (first, from_first) = oneshot::channel();
        let (second, mut from_second) = mpsc::channel(1);
        let (third, mut from_third) = broadcast::channel(1);
        let (fourth, mut from_fourth) = watch::channel(0);
        spawn(async move { fourth.send(from_third.recv().await.unwrap()) });
        spawn(async move { third.send(from_second.recv().await.unwrap()) });
        spawn(async move { second.send(from_first.await.unwrap()).await });
        spawn(async move { first.send(7) });
        from_fourth.changed().await.unwrap();
        assert_eq!(*from_fourth.borrow(), 7);
    });
}

#[test]
fn tokios_locks_wait_for_their_release() {
    run(async || {
        let (mutex, permits, notify) = (Mutex::new(0), Semaphore::new(0), Notify::new());
        let mut held = mutex.lock().await;
        let waiter = async {
            notify.notified().await;
            permits.acquire().await.unwrap().forget();
            *mutex.lock().await
        };
        let releaser = async {
            notify.notify_one();
            yield_now().await;
            permits.add_permits(1);
            yield_now().await;
            *held = 7;
            drop(held);
        };
        assert_eq!(tokio::join!(waiter, releaser), (7, ()));
    });
}

#[test]
fn tokios_select_sees_a_cancellation_token() {
    run(async || {
        let token = CancellationToken::new();
        let child = token.child_token();
        spawn(async move { token.cancel() });
        let cancelled = tokio::select! {
            () = child.cancelled() => true,
            () = pending() => false,
        };
        assert!(cancelled);
    });
}

#[test]
fn a_task_local_survives_a_yield() {
    tokio::task_local!(static USER: u32);
    run(async || {
        let read = async || {
            yield_now().await;
            USER.get()
        };
        let [one, two] = [1, 2].map(|user| spawn(USER.scope(user, read())));
        assert_eq!((one.await.unwrap(), two.await.unwrap()), (1, 2));
    });
}

#[test]
fn a_codec_and_tokios_io_helpers_use_our_sockets() {
    run(async || {
        let (mut client, server) = connection().await;
        spawn(async move {
            let mut lines = Framed::new(server, LinesCodec::new());
            while let Some(line) = lines.next().await {
                lines.send(line.unwrap().to_uppercase()).await.unwrap();
            }
        });
        client.write_all(b"one\ntwo\n").await.unwrap();
        client.shutdown().await.unwrap();
        let mut replies = String::new();
        client.read_to_string(&mut replies).await.unwrap();
        assert_eq!(replies, "ONE\nTWO\n");
    });
}

#[test]
fn towers_concurrency_limit_admits_one_call_at_a_time() {
    run(async || {
        let inside = Mutex::new(());
        let service = ServiceBuilder::new()
            .concurrency_limit(1)
            .service_fn(async |n: u32| {
                let _alone = inside.try_lock().expect("two calls overlap");
                yield_now().await;
                Ok::<_, Infallible>(2 * n)
            });
        let replies = tokio::try_join!(service.clone().oneshot(1), service.clone().oneshot(2));
        assert_eq!(replies, Ok((2, 4)));
    });
}

#[test]
fn towers_timeout_needs_compat() {
    needs_compat(async || {
        let never = |()| pending::<Result<(), Infallible>>();
        let service = ServiceBuilder::new().timeout(MOMENT).service_fn(never);
        let error = service.oneshot(()).await.unwrap_err();
        assert!(error.is::<tower::timeout::error::Elapsed>());
    });
}

#[test]
fn tokios_timers_need_compat() {
    needs_compat(async || {
        let outcome = tokio::time::timeout(MOMENT, pending::<()>()).await;
        assert!(outcome.is_err());
    });
}

#[test]
fn a_timer_made_outside_the_wrapped_block_panics() {
    run(async || {
        let message = panic_of(async { tokio::time::sleep(MOMENT).compat().await }).await;
        assert!(message.contains("Tokio 1.x runtime"), "{message}");
    });
}

#[test]
fn tokios_spawn_needs_compat_and_runs_on_another_thread() {
    needs_compat(async || {
        let there = tokio::spawn(async { thread::current().id() });
        assert_ne!(there.await.unwrap(), thread::current().id());
    });
}

#[test]
fn tokios_sockets_need_compat() {
    needs_compat(async || {
        let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let address = socket.local_addr().unwrap();
        socket.send_to(b"hi", address).await.unwrap();
        assert_eq!(socket.recv_from(&mut [0; 8]).await.unwrap(), (2, address));
    });
}

#[test]
fn tokios_files_need_compat() {
    needs_compat(async || {
        let found = tokio::fs::metadata(env!("CARGO_MANIFEST_DIR")).await;
        assert!(found.unwrap().is_dir());
    });
}

#[test]
fn tokios_spawn_local_panics_even_under_compat() {
    run(async || {
        let spawning = async { tokio::task::spawn_local(async {}).await };
        let message = panic_of(spawning.compat()).await;
        assert!(message.contains("LocalSet"), "{message}");
    });
}
