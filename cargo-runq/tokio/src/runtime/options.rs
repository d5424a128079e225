//! What a `Builder` has been told.

use std::sync::Arc;
use std::time::Duration;

/// The minor version of the project's tokio, which this crate is given as its own.
pub(crate) const RELEASE: u32 = match u32::from_str_radix(env!("CARGO_PKG_VERSION_MINOR"), 10) {
    Ok(minor) => minor,
    Err(_) => unreachable!(),
};

pub(crate) type Callback = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub is_multi_thread: bool,
    pub has_io: bool,
    pub has_time: bool,
    pub starts_paused: bool,
    pub name: Option<String>,
    pub workers: Option<usize>,
    pub blocking_threads: usize,
    pub event_interval: u32,
    pub thread_name: Option<Arc<dyn Fn() -> String + Send + Sync>>,
    pub stack_size: Option<usize>,
    pub keep_alive: Duration,
    pub on_start: Option<Callback>,
    pub on_stop: Option<Callback>,
    pub on_park: Option<Callback>,
    pub on_unpark: Option<Callback>,
}

impl Options {
    pub fn new(is_multi_thread: bool) -> Self {
        Self {
            is_multi_thread,
            blocking_threads: 512,
            event_interval: 61,
            keep_alive: Duration::from_secs(10),
            ..Self::default()
        }
    }

    pub fn next_thread_name(&self) -> String {
        match &self.thread_name {
            Some(name) => name(),
            None if RELEASE < 50 => "tokio-runtime-worker".into(),
            None => "tokio-rt-worker".into(),
        }
    }

    /// The workers of a multi-thread runtime.
    pub fn worker_count(&self) -> usize {
        const NAME: &str = "TOKIO_WORKER_THREADS";
        self.workers
            .unwrap_or_else(|| match std::env::var_os(NAME) {
                // So that a token replays on any machine.
                None if crate::search::is_searched() => 4,
                None => std::thread::available_parallelism().map_or(1, usize::from),
                Some(text) => match text.to_str().and_then(|it| it.parse().ok()) {
                    Some(0) => panic!("\"{NAME}\" cannot be set to 0"),
                    Some(count) => count,
                    None => panic!("\"{NAME}\" must be usize, and is {text:?}"),
                },
            })
    }
}

pub(crate) fn call(callback: &Option<Callback>) {
    if let Some(callback) = callback {
        callback();
    }
}
