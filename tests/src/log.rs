//! A record of what happened, in order.

use std::fmt::Display;
use std::sync::{Arc, Mutex};

use crate::yield_times;

/// A list of events. Clones share it, on any thread.
#[derive(Clone, Debug, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    /// An empty log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records one event.
    pub fn push(&self, event: impl Display) {
        self.0.lock().unwrap().push(event.to_string());
    }

    /// Empties the log, and returns its events joined by spaces.
    pub fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock().unwrap()).join(" ")
    }

    /// A future that takes `polls` polls, yielding between them, and records `name1`, `name2`, ...
    pub fn yielder(&self, name: &'static str, polls: usize) -> impl Future<Output = ()> + use<> {
        let log = self.clone();
        async move {
            for poll in 1..=polls {
                log.push(format_args!("{name}{poll}"));
                yield_times(usize::from(poll < polls)).await;
            }
        }
    }

    /// A future that awaits `future` and then records `name`.
    pub fn after<F: Future>(
        &self,
        future: F,
        name: &'static str,
    ) -> impl Future<Output = ()> + use<F> {
        let log = self.clone();
        async move {
            future.await;
            log.push(name);
        }
    }
}
