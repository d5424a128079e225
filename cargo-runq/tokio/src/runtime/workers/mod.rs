//! The scheduler of a multi-thread runtime, on which any worker may run any task.
//!
//! A task that is spawned or woken on a worker goes to that worker's queue, so tasks that talk to
//! each other come to share one. From any other thread it goes to the *injector*, which tokio also
//! calls the global queue. A worker with nothing to run takes from the injector, then steals from
//! the other workers, and then parks. A busy one stops between polls for *maintenance*: it takes
//! from the injector, and sometimes polls the driver.
//!
//! Each module imports only from the rows above its own.
//!
//! | Module | Holds |
//! |---|---|
//! | `driver` | The timers and the reactor |
//! | `idle` | The injector, and the protocol that parks and unparks workers |
//! | `stats` | How long a worker's polls take, and so when its maintenance is due |
//! | `live` | The tasks that have not ended |
//! | `queues` | Each worker's queue, and stealing |
//! | `scheduler` | Spawning, the worker's loop and shutdown |

mod driver;
mod idle;
mod live;
mod queues;
mod scheduler;
mod stats;

use super::primitives;
pub(crate) use driver::{Driver, WORKERS_REFUSAL};
pub(crate) use scheduler::Workers;
