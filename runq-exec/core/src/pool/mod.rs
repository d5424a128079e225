//! `futures::executor` on runq-exec: the same names, return conditions and panics, without
//! `ThreadPool`. Change the import and nothing else.
//!
//! ```
//! use runq_exec::pool::LocalPool;
//!
//! let mut pool = LocalPool::new();
//! assert_eq!(pool.run_until(async { 1 + 1 }), 2);
//! ```
//!
//! Tasks in a pool can also use [`spawn`](crate::spawn) and the rest of this crate.
//!
//! # Differences
//!
//! - A task that wakes itself is queued when its poll returns, so behind any task that it woke in
//!   that poll. `futures` queues it at the moment of the wake.
//! - `run_until` may poll its future although it has not been woken, as in `futures`, but not
//!   always on the same occasions.
//! - [`enter`] knows about this crate's executors, not those of `futures`.

mod blocking;
mod enter;
mod local_pool;

pub use blocking::{BlockingStream, block_on, block_on_stream};
pub use enter::{Enter, EnterError, enter};
pub use local_pool::{LocalPool, LocalSpawner};
