//! tokio's API on runq-exec. `cargo runq` puts this crate in tokio's place.
//!
//! Whatever needs no runtime comes from `base`, which is the project's own tokio. tokio's
//! documentation applies to all of it.

#![deny(unsafe_code)]

mod coop;
#[cfg(feature = "fs")]
pub mod fs;
mod hooks;
pub mod io;
#[cfg(feature = "net")]
pub mod net;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "rt")]
pub mod runtime;
#[cfg(feature = "rt")]
mod search;
#[cfg(feature = "signal")]
pub mod signal;
#[cfg(feature = "rt")]
pub mod task;
#[cfg(feature = "time")]
pub mod time;

#[doc(hidden)]
pub use base::macros;
#[cfg(feature = "sync")]
pub use base::sync;
#[cfg(feature = "rt")]
pub use base::task_local;
#[cfg(feature = "macros")]
pub use base::{join, select, try_join};
#[cfg(all(feature = "macros", not(feature = "rt-multi-thread")))]
pub use base::{main, test};
pub use base::{pin, stream};
#[cfg(feature = "rt")]
pub use task::spawn;
#[cfg(all(feature = "macros", feature = "rt-multi-thread"))]
pub use tokio_macros::{main, test};
