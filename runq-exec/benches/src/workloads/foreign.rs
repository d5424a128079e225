//! Wakes that cross threads.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use futures::task::AtomicWaker;

use super::cores::on_two_cores;
use crate::harness::{Entry, Meter};
use crate::runtimes::Runtime;

const WARM_UP: u64 = 100;

/// Two executors of one kind, each on its own thread, have a task each. The tasks wake each other
/// in turn, so a round trip is two wakes.
pub fn round_trip<R: Runtime>() -> Entry {
    Entry::new(R::NAME, |ops| {
        let bells = Arc::new([Bell::default(), Bell::default()]);
        let far_bells = bells.clone();
        let far = move || {
            run_as_task::<R, _>(async move {
                let [there, back] = &*far_bells;
                for _ in 0..WARM_UP + ops {
                    there.rung().await;
                    back.ring();
                }
            })
        };
        let near = move || {
            run_as_task::<R, _>(async move {
                let [there, back] = &*bells;
                let trips = async |count| {
                    for _ in 0..count {
                        there.ring();
                        back.rung().await;
                    }
                };
                trips(WARM_UP).await;
                let started = Meter::Time.start();
                trips(ops).await;
                started.stop(ops)
            })
        };
        on_two_cores(near, far)
    })
}

fn run_as_task<R: Runtime, F: Future + 'static>(future: F) -> F::Output {
    R::block_on(|runtime| async move { runtime.spawn(future).await })
}

#[derive(Default)]
struct Bell {
    has_rung: AtomicBool,
    listener: AtomicWaker,
}

impl Bell {
    fn ring(&self) {
        self.has_rung.store(true, Ordering::Release);
        self.listener.wake();
    }

    fn rung(&self) -> impl Future<Output = ()> {
        let mut has_waited = false;
        poll_fn(move |cx| {
            // Never ready at the first poll, or two threads in step would bypass their executors.
            if mem::replace(&mut has_waited, true) && self.has_rung.swap(false, Ordering::Acquire) {
                return Poll::Ready(());
            }
            self.listener.register(cx.waker());
            if self.has_rung.load(Ordering::Acquire) {
                cx.waker().wake_by_ref();
            }
            Poll::Pending
        })
    }
}
