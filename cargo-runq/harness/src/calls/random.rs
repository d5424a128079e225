//! Randomness.

use std::ffi::{c_int, c_uint, c_void};

use crate::baton::with_process;
use crate::mailbox::MAILBOX;
use crate::real::real;

/// False outside a search.
///
/// # Safety
/// `length` bytes at `buffer` are writable.
pub unsafe fn fill(buffer: *mut u8, length: usize, flags: c_uint) -> bool {
    // Only std's `RandomState` asks so.
    let is_hash_seed = length == 16 && flags == libc::GRND_INSECURE;
    let Some(mailbox) = MAILBOX.get() else {
        return false;
    };
    for start in (0..length).step_by(8) {
        let bits = with_process(|process| process.random_bits(is_hash_seed));
        let bytes = bits.unwrap_or_else(|| mailbox.early_bits()).to_le_bytes();
        // SAFETY: this stays within the buffer.
        unsafe {
            buffer
                .add(start)
                .copy_from(bytes.as_ptr(), (length - start).min(8))
        };
    }
    true
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: c_uint) -> isize {
    // SAFETY: the caller's buffer is writable, and its arguments are passed on (rule 3).
    unsafe {
        match fill(buffer.cast(), length, flags) {
            true => length as isize,
            false => real!(getrandom(buffer, length, flags)),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn getentropy(buffer: *mut c_void, length: usize) -> c_int {
    // SAFETY: as in `getrandom`. libc refuses a longer buffer.
    unsafe {
        match length <= 256 && fill(buffer.cast(), length, 0) {
            true => 0,
            false => real!(getentropy(buffer, length)),
        }
    }
}
