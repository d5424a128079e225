//! Strips, runqs, executors, tasks and tags, through the public API.

mod ecosystem;
mod executor;
mod foreign;
mod join;
mod layers;
mod misuse;
mod pool;
mod pool_order;
mod programs;
mod runq;
mod shutdown;
mod stack;
mod strip_futures;
mod strips;
mod subordinate;
mod support;
mod tags;
