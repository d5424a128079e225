//! Jobs that spawn, wake, abort and panic.

use std::future::{pending, poll_fn};
use std::sync::Mutex;
use std::task::{Poll, Waker};
use std::thread;

use futures::channel::oneshot;
use runq_exec::{Handle, spawn, yield_now};

use super::{OnDrop, any, local, planned_panic};
use crate::chores;
use crate::executors::Target;
use crate::ledger::Token;
use crate::rng::Rng;

pub async fn yield_often(mut rng: Rng) {
    for _ in 0..rng.below(100) {
        yield_now().await;
    }
}

pub async fn wake_from_outside(mut rng: Rng) {
    for turn in 0..=rng.below(8) {
        let (sender, receiver) = oneshot::channel();
        chores::post("outside: wakes", move || _ = sender.send(turn));
        assert_eq!(receiver.await, Ok(turn));
    }
}

/// Trades its waker for an old one, whose task, executor and thread may be gone, and wakes that.
pub async fn leave_waker(mut rng: Rng) {
    static OLD: Mutex<[Option<Waker>; 64]> = Mutex::new([const { None }; 64]);
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let old = OLD.lock().unwrap()[rng.below(64)].replace(waker);
    if let Some(old) = old {
        old.wake_by_ref();
        chores::post("outside: stale wakes", || old.wake());
    }
}

pub async fn await_child(mut rng: Rng) {
    let job = any(&mut rng);
    let child = spawn({
        let job = local(job);
        async { drop(job.await) }
    });
    child
        .await
        .expect("a child is cancelled only with its parent");
}

pub async fn await_remote(mut rng: Rng) {
    run_on(Target::any(&mut rng), any(&mut rng)).await;
}

/// Runs `job` as a task of `target`, and checks what its handle gives.
pub async fn run_on(target: Target, job: impl Future<Output = ()> + Send + 'static) {
    let output = Token::new("an output");
    let serial = output.serial;
    let task = target.handle().spawn(async {
        job.await;
        output
    });
    match task.await {
        Ok(output) => assert_eq!(output.serial, serial),
        Err(error) => assert!(error.is_cancelled() && target == Target::Brief, "{error}"),
    }
}

pub async fn abort_from_outside(mut rng: Rng) {
    // This abort races with the task's end, and its handle may be the last reference to the task.
    let racing = spawn(local(any(&mut rng))).abort_handle();
    chores::post("outside: aborts", move || racing.abort());

    let endless = spawn({
        let future = local(pending::<()>());
        async { drop(future.await) }
    });
    let handle = endless.abort_handle();
    chores::post("outside: aborts", move || handle.abort());
    assert!(endless.await.unwrap_err().is_cancelled());
}

pub async fn panic_in_child(mut rng: Rng) {
    let delay = yield_often(rng.fork());
    let child = spawn(async {
        delay.await;
        planned_panic();
    });
    if rng.one_in(2) {
        assert!(child.await.unwrap_err().into_panic().is::<Token>());
    } else {
        chores::post("outside: drops", || drop(child));
    }
}

pub async fn panic_in_destructor(mut rng: Rng) {
    let bomb = OnDrop(|| {
        if !thread::panicking() {
            planned_panic();
        }
    });
    let delay = yield_often(rng.fork());
    // Not `Send`, so that it goes off only in the executor.
    let child = spawn(local(async move {
        let _bomb = bomb;
        delay.await;
    }))
    .abort_handle();
    chores::post("outside: aborts", move || child.abort());
}

pub async fn spawn_in_destructor(mut rng: Rng) {
    let (handle, delay) = (Handle::current(), yield_often(rng.fork()));
    let _guard = OnDrop(move || drop(handle.spawn(any(&mut rng))));
    delay.await;
}
