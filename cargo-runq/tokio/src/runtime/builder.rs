//! The options of a runtime.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::options::Options;
use super::owned::{LocalOptions, LocalRuntime, Runtime};

pub struct Builder(Options);

impl Builder {
    pub fn new_current_thread() -> Builder {
        Self(Options::new(false))
    }

    #[cfg(feature = "rt-multi-thread")]
    pub fn new_multi_thread() -> Builder {
        Self(Options::new(true))
    }

    pub fn enable_all(&mut self) -> &mut Self {
        (self.0.has_io, self.0.has_time) = (true, true);
        self
    }

    #[cfg(any(feature = "net", feature = "process", feature = "signal"))]
    pub fn enable_io(&mut self) -> &mut Self {
        self.0.has_io = true;
        self
    }

    #[cfg(feature = "time")]
    pub fn enable_time(&mut self) -> &mut Self {
        self.0.has_time = true;
        self
    }

    #[cfg(feature = "test-util")]
    pub fn start_paused(&mut self, start_paused: bool) -> &mut Self {
        self.0.starts_paused = start_paused;
        self
    }

    #[track_caller]
    pub fn worker_threads(&mut self, val: usize) -> &mut Self {
        assert!(val > 0, "Worker threads cannot be set to 0");
        self.0.workers = Some(val);
        self
    }

    #[track_caller]
    pub fn max_blocking_threads(&mut self, val: usize) -> &mut Self {
        assert!(val > 0, "Max blocking threads cannot be set to 0");
        self.0.blocking_threads = val;
        self
    }

    #[track_caller]
    pub fn name(&mut self, val: impl Into<String>) -> &mut Self {
        let name = val.into();
        assert!(!name.trim().is_empty(), "runtime name shouldn't be empty");
        self.0.name = Some(name);
        self
    }

    pub fn thread_name(&mut self, val: impl Into<String>) -> &mut Self {
        let name = val.into();
        self.thread_name_fn(move || name.clone())
    }

    pub fn thread_name_fn<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() -> String + Send + Sync + 'static,
    {
        self.0.thread_name = Some(Arc::new(f));
        self
    }

    pub fn thread_stack_size(&mut self, val: usize) -> &mut Self {
        self.0.stack_size = Some(val);
        self
    }

    pub fn thread_keep_alive(&mut self, duration: Duration) -> &mut Self {
        self.0.keep_alive = duration;
        self
    }

    pub fn on_thread_start<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        self.0.on_start = Some(Arc::new(f));
        self
    }

    pub fn on_thread_stop<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        self.0.on_stop = Some(Arc::new(f));
        self
    }

    pub fn on_thread_park<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        self.0.on_park = Some(Arc::new(f));
        self
    }

    pub fn on_thread_unpark<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        self.0.on_unpark = Some(Arc::new(f));
        self
    }

    #[track_caller]
    pub fn event_interval(&mut self, val: u32) -> &mut Self {
        assert!(val > 0, "event_interval must be greater than 0");
        self.0.event_interval = val;
        self
    }

    /// Has no effect: a worker decides for itself when to take tasks from other threads.
    #[track_caller]
    pub fn global_queue_interval(&mut self, val: u32) -> &mut Self {
        assert!(val > 0, "global_queue_interval must be greater than 0");
        self
    }

    /// The reactor sizes its own buffer.
    #[cfg(any(feature = "net", feature = "process", feature = "signal"))]
    #[track_caller]
    pub fn max_io_events_per_tick(&mut self, capacity: usize) -> &mut Self {
        assert!(capacity > 0, "max_io_events_per_tick must be non-zero");
        self
    }

    /// The reactor sizes its own buffer.
    #[cfg(any(feature = "net", feature = "process", feature = "signal"))]
    #[track_caller]
    pub fn max_io_events_per_busy_tick(&mut self, capacity: usize) -> &mut Self {
        assert!(capacity > 0, "max_io_events_per_busy_tick must be non-zero");
        self
    }

    pub fn build(&mut self) -> io::Result<Runtime> {
        Runtime::start(self.0.clone(), false)
    }

    pub fn build_local(&mut self, _options: LocalOptions) -> io::Result<LocalRuntime> {
        assert!(
            !self.0.is_multi_thread,
            "multi_thread is not supported for LocalRuntime"
        );
        Runtime::start(self.0.clone(), true).map(|it| LocalRuntime(it, PhantomData))
    }
}

impl Runtime {
    #[cfg(feature = "rt-multi-thread")]
    pub fn new() -> io::Result<Runtime> {
        Builder::new_multi_thread().enable_all().build()
    }
}

impl LocalRuntime {
    pub fn new() -> io::Result<LocalRuntime> {
        Builder::new_current_thread()
            .enable_all()
            .build_local(LocalOptions::default())
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.0.name)
            .field("worker_threads", &self.0.workers)
            .field("max_blocking_threads", &self.0.blocking_threads)
            .field("thread_stack_size", &self.0.stack_size)
            .finish_non_exhaustive()
    }
}
