//! Values that report being dropped.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

/// Counts the drops of the tokens that it hands out. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct DropCounter(Arc<Mutex<Vec<ThreadId>>>);

/// Adds one to its [`DropCounter`] when dropped.
#[derive(Debug)]
pub struct DropToken(DropCounter);

impl DropCounter {
    /// A counter at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// A value whose drop is counted.
    pub fn token(&self) -> DropToken {
        DropToken(self.clone())
    }

    /// Makes `future` own a token from now until it ends or is dropped.
    pub fn track<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        let token = self.token();
        async move {
            let _token = token;
            future.await
        }
    }

    /// How many tokens have been dropped.
    pub fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// The thread of each drop, in order.
    pub fn threads(&self) -> Vec<ThreadId> {
        self.0.lock().unwrap().clone()
    }
}

impl Drop for DropToken {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().push(thread::current().id());
    }
}

/// Runs a closure when dropped.
pub struct OnDrop<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> OnDrop<F> {
    /// A value whose destructor is `action`.
    pub fn new(action: F) -> Self {
        Self(Some(action))
    }

    /// A future that never ends and owns this value.
    pub async fn hold_for_ever(self) {
        std::future::pending().await
    }
}

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}
