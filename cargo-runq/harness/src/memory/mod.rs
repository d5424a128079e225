//! Rust's memory model, for `--weak-memory`: which stores a load may read, and which accesses race.
//!
//! # The model
//!
//! 1. Each thread has a vector clock, which says what happens before its next access (`clock.rs`).
//! 2. Each atomic has its last few stores, in their order of modification (`history.rs`). A load may read
//!    any that is not followed by one which its thread must know of. A store may take its place before
//!    such stores. Real memory always holds the last. All threads know of a store once the virtual clock
//!    has jumped, or has gone on by a millisecond.
//! 3. The order of `SeqCst` operations is the order in which they are made. A `SeqCst` fence is ordered
//!    after all earlier ones.
//! 4. Each 8 bytes of memory have their last few accesses (`chunk.rs`). A plain write or a free races with
//!    any of them that does not happen before it, and so does any access with such a write.
//!
//! # Order that cannot be seen
//!
//! Where code without instrumentation may have ordered two threads, it is taken to have (`threads.rs`).
//!
//! A. If an atomic holds another value than its last store left, every thread has released to it.
//! B. System calls, futexes and pthread's locks all acquire and release one clock. std's locks release it.
//! C. A failed attempt on one of std's locks acquires, as its slow path will. No other thread runs between the two.
//! D. Polls, wakes and whatever else enters the executor release a second clock, which a thread acquires
//!    whenever it resumes.
//! E. In a crate that has a fence in assembly, each atomic operation stands between two `SeqCst` fences.
//! F. A `Condvar` can take its lock and give it back unseen, which leaves the same value. So a wait on a futex
//!    releases a third clock, which std's locks acquire.
//!
//! # Known gaps
//!
//! No load reads a store that has not been made yet. A failed `compare_exchange` reads the last store. A race
//! is missed if later accesses have pushed the first one out, or if it is between a plain read and an atomic store.
//! A thread's accesses to its own stack count only once another thread has come near them, or in the frames that were
//! live when it started one.

#![deny(unsafe_code)]

mod chunk;
mod clock;
mod history;
pub mod ignored;
mod shadow;
mod state;
mod threads;

pub use state::{Atomic, Memory};
pub use threads::Unseen;
