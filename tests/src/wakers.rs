//! Futures whose wakes the test controls.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

/// Wakes itself and returns pending, `times` times.
pub fn yield_times(mut times: usize) -> impl Future<Output = ()> + Unpin {
    poll_fn(move |cx| {
        if times == 0 {
            return Poll::Ready(());
        }
        times -= 1;
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// Keeps a task's latest waker. Clones share it, on any thread.
#[derive(Clone, Debug, Default)]
pub struct WakerSlot(Arc<Mutex<Option<Waker>>>);

impl WakerSlot {
    /// An empty slot.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the waker.
    pub fn set(&self, waker: &Waker) {
        *self.0.lock().unwrap() = Some(waker.clone());
    }

    /// Takes the waker out.
    pub fn take(&self) -> Option<Waker> {
        self.0.lock().unwrap().take()
    }

    /// A clone of the waker. Panics if there is none.
    #[track_caller]
    pub fn get(&self) -> Waker {
        let waker = self.0.lock().unwrap().clone();
        waker.expect("the future has not been polled")
    }
}

/// Blocks one future until it is opened, and counts that future's polls. Clones share it, on any thread.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<GateState>);

#[derive(Debug, Default)]
struct GateState {
    open: AtomicBool,
    polls: AtomicUsize,
    waker: WakerSlot,
}

impl Gate {
    /// A closed gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// A future that is pending until the gate is open.
    pub fn wait(&self) -> impl Future<Output = ()> + Unpin + use<> {
        let state = self.0.clone();
        poll_fn(move |cx| {
            state.waker.set(cx.waker());
            let open = state.open.load(SeqCst);
            // Counted last, so a thread that sees the count knows that this poll's result is settled.
            state.polls.fetch_add(1, SeqCst);
            if open { Poll::Ready(()) } else { Poll::Pending }
        })
    }

    /// Opens the gate and wakes the future.
    pub fn open(&self) {
        self.0.open.store(true, SeqCst);
        if let Some(waker) = self.0.waker.take() {
            waker.wake();
        }
    }

    /// Waits for another thread to poll the future, then opens the gate.
    pub fn open_once_polled(&self) {
        while self.polls() == 0 {
            std::thread::yield_now();
        }
        self.open();
    }

    /// The waker of the latest poll. Panics if there is none, or `open` has used it.
    #[track_caller]
    pub fn waker(&self) -> Waker {
        self.0.waker.get()
    }

    /// How many times the future has been polled.
    pub fn polls(&self) -> usize {
        self.0.polls.load(SeqCst)
    }
}
