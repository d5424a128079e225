//! What the entries and the harness agree on, under `--weak-memory`. Both compile this file.

use core::sync::atomic::AtomicUsize;

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Kind {
    Read,
    Write,
    Load,
    Store,
    Update,
    FailedExchange,
    Fence,
}

/// The ordering has its number in C. The result is what a load is to give, or what a store is to leave.
pub type MemoryHook =
    extern "C" fn(Kind, address: usize, size: usize, ordering: u32, old: u64, new: u64) -> u64;

/// Memory is followed in chunks of this many bytes. An address divided by it is a chunk's number.
pub const CHUNK: usize = 256;

/// The numbers of some chunks whose plain accesses the hook need not hear of. Each stands at its
/// remainder by the length.
pub type Ignored = [AtomicUsize; 256];
