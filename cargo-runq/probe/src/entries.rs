//! What an instrumented program calls in place of each atomic operation.
//!
//! The command compiles this file alone, and links it into every instrumented program. It is not
//! instrumented itself, and needs nothing of std. Each function calls the harness's hook, if there
//! is one, before and after it makes the operation in the strongest order.

#![no_std]
#![allow(
    clippy::missing_safety_doc,
    reason = "the compiler passes what it would have used itself"
)]

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{self, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// Null, or an `extern "C" fn(address: usize, writes: bool)`. After an operation, the address is 0,
/// and `writes` is false for a compare-and-swap that failed.
#[unsafe(export_name = "__runq_atomic_hook")]
pub static HOOK: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

#[inline(always)]
fn announce(address: usize, writes: bool) {
    type Hook = Option<extern "C" fn(usize, bool)>;
    // SAFETY: `HOOK` holds null or such a function, and that is how a `Hook` is represented.
    if let Some(hook) = unsafe { core::mem::transmute::<*mut (), Hook>(HOOK.load(Relaxed)) } {
        hook(address, writes);
    }
}

macro_rules! entry {
    ($bits:literal $name:literal $writes:literal |$at:ident: $type:ty $(, $value:ident)*| -> $int:ty $body:block) => {
        const _: () = {
            #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_", $name))]
            pub unsafe extern "C" fn entry($at: $type $(, $value: $int)*) -> $int {
                announce(core::ptr::from_ref($at).addr(), $writes);
                let (result, has_written) = $body;
                announce(0, has_written);
                result
            }
        };
    };
}

// The orderings come last, and so need not be declared. A store's result is ignored.
macro_rules! entries {
    ($bits:literal $type:ty, $int:ty) => {
        entry!($bits "load" false |at: &$type| -> $int { (at.load(SeqCst), false) });
        entry!($bits "store" true |at: &$type, new| -> $int { (at.swap(new, SeqCst), true) });
        entry!($bits "exchange" true |at: &$type, new| -> $int { (at.swap(new, SeqCst), true) });
        entry!($bits "fetch_add" true |at: &$type, by| -> $int { (at.fetch_add(by, SeqCst), true) });
        entry!($bits "fetch_sub" true |at: &$type, by| -> $int { (at.fetch_sub(by, SeqCst), true) });
        entry!($bits "fetch_and" true |at: &$type, by| -> $int { (at.fetch_and(by, SeqCst), true) });
        entry!($bits "fetch_or" true |at: &$type, by| -> $int { (at.fetch_or(by, SeqCst), true) });
        entry!($bits "fetch_xor" true |at: &$type, by| -> $int { (at.fetch_xor(by, SeqCst), true) });
        entry!($bits "fetch_nand" true |at: &$type, by| -> $int { (at.fetch_nand(by, SeqCst), true) });
        entry!($bits "compare_exchange_val" true |at: &$type, old, new| -> $int {
            let (Ok(found) | Err(found)) = at.compare_exchange(old, new, SeqCst, SeqCst);
            (found, found == old)
        });
    };
}

entries!(8 AtomicU8, u8);
entries!(16 AtomicU16, u16);
entries!(32 AtomicU32, u32);
entries!(64 AtomicU64, u64);

/// Stable Rust has no other operation of this width, and none on aarch64.
#[cfg(target_arch = "x86_64")]
#[unsafe(no_mangle)]
#[target_feature(enable = "cmpxchg16b")]
pub unsafe extern "C" fn __tsan_atomic128_compare_exchange_val(
    at: *mut u128,
    old: u128,
    new: u128,
) -> u128 {
    announce(at.addr(), true);
    // SAFETY: the program was about to run this instruction on these operands.
    let result = unsafe { core::arch::x86_64::cmpxchg16b(at, old, new, SeqCst, SeqCst) };
    announce(0, result == old);
    result
}

#[unsafe(no_mangle)]
pub extern "C" fn __tsan_atomic_thread_fence() {
    atomic::fence(SeqCst);
}

#[unsafe(no_mangle)]
pub extern "C" fn __tsan_atomic_signal_fence() {
    atomic::compiler_fence(SeqCst);
}
