//! Leaves room for the search on a signal's stack. std's handler writes from there that a thread has
//! overflowed its own, and that write passes through the harness.

use std::ffi::c_ulong;

use crate::real::simulate;
use crate::shared_file::is_search;

/// The entry of the auxiliary vector by which std sizes those stacks.
const AT_MINSIGSTKSZ: c_ulong = 51;
const ROOM: c_ulong = 64 << 10;

unsafe extern "C" {
    /// glibc's other name for it. A lookup could allocate, and an allocator may be the caller.
    safe fn __getauxval(entry: c_ulong) -> c_ulong;
}

simulate! {
    fn getauxval(entry: c_ulong) -> c_ulong {
        let room = if entry == AT_MINSIGSTKSZ && is_search() { ROOM } else { 0 };
        Some(__getauxval(entry) + room)
    }
}
