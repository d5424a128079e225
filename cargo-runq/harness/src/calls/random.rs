//! Randomness.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use runq_exec_search::model::SeedUse;

use crate::current::with_process;
use crate::real::simulate;
use crate::shared_file::is_search;

/// A random number for what runs before the test. It is the same in every schedule.
fn early_bits() -> u64 {
    static DRAWS: AtomicU64 = AtomicU64::new(0);
    (DRAWS.fetch_add(1, Relaxed) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// False outside a search.
///
/// # Safety
/// `length` bytes at `buffer` are writable.
pub unsafe fn fill(buffer: *mut u8, length: usize, flags: c_uint) -> bool {
    if !is_search() {
        return false;
    }
    let purpose = match (length, flags) {
        // Only std's `RandomState` asks for this.
        (16, libc::GRND_INSECURE) => SeedUse::HashOrder,
        _ => SeedUse::Any,
    };
    for start in (0..length).step_by(8) {
        let bits = with_process(|process| process.random_bits(purpose));
        let bytes = bits.unwrap_or_else(early_bits).to_le_bytes();
        // SAFETY: this stays within the buffer.
        unsafe { (buffer.add(start)).copy_from(bytes.as_ptr(), (length - start).min(8)) };
    }
    true
}

simulate! {
    fn getrandom(buffer: *mut c_void, length: usize, flags: c_uint) -> isize {
        fill(buffer.cast(), length, flags).then_some(length as isize)
    }

    /// libc refuses a buffer of more than 256 bytes.
    fn getentropy(buffer: *mut c_void, length: usize) -> c_int {
        (length <= 256 && fill(buffer.cast(), length, 0)).then_some(0)
    }
}
