//! The scheduler of a multi-thread runtime, on which any worker may run any task.
//!
//! A task that is spawned or woken on a worker stays with that worker, so tasks that
//! talk to each other come to share one. From any other thread it joins the *injector*. A worker
//! with nothing to run takes from the injector, then steals from the other workers, and then sleeps.
//!
//! Each module imports only from the rows above its own.
//!
//! | Module | Holds |
//! |---|---|
//! | `driver` | The timers and the reactor |
//! | `idle` | The injector, and the protocol that parks and wakes workers |
//! | `pace` | How long a worker's polls take, and what follows from that |
//! | `live` | The tasks that have not ended |
//! | `queues` | Each worker's queue, and stealing |
//! | `scheduler` | Spawning, the worker's loop and shutdown |

mod driver;
mod idle;
mod live;
mod pace;
mod queues;
mod scheduler;

use super::primitives;
pub(crate) use driver::{Driver, WORKERS_REFUSAL};
pub(crate) use scheduler::{AroundSleep, Served, Workers, ignore_panic};
