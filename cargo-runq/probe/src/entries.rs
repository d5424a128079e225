//! What an instrumented program calls in place of each atomic operation.
//!
//! The command compiles this file with only `protocol.rs`, and links it into every instrumented program.
//! It is not instrumented itself, and needs nothing of std. Each function calls the harness's hook, if
//! there is one, before and after it makes the operation in the strongest order.
//!
//! Under `--weak-memory` it is compiled with `runq_weak`. The harness then also hears what each
//! operation did, and may change that, and plain reads and writes call in here too.

#![no_std]
#![allow(
    clippy::missing_safety_doc,
    reason = "the compiler passes what it would have used itself"
)]

#[allow(dead_code, reason = "only `runq_weak` has plain accesses")]
mod protocol;

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{self, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use protocol::{Kind, MemoryHook};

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

/// Null, or a `MemoryHook`.
#[unsafe(export_name = "__runq_memory_hook")]
pub static MEMORY_HOOK: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

#[inline(always)]
fn tell(kind: Kind, address: usize, size: usize, ordering: u32, old: u64, new: u64) -> u64 {
    type Hook = Option<MemoryHook>;
    // SAFETY: `MEMORY_HOOK` holds null or such a function, and that is how a `Hook` is represented.
    match unsafe { core::mem::transmute::<*mut (), Hook>(MEMORY_HOOK.load(Relaxed)) } {
        Some(hook) if cfg!(runq_weak) => hook(kind, address, size, ordering, old, new),
        _ => new,
    }
}

macro_rules! entry {
    ($bits:literal $name:literal $writes:literal |$at:ident: $type:ty $(, $value:ident)*; $($ordering:ident),*| -> $int:ty $body:block) => {
        const _: () = {
            #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_", $name))]
            pub unsafe extern "C" fn entry($at: $type $(, $value: $int)* $(, $ordering: u32)*) -> $int {
                announce(core::ptr::from_ref($at).addr(), $writes);
                let (result, has_written) = $body;
                announce(0, has_written);
                result
            }
        };
    };
}

/// Gives what the harness makes of an operation that has just found `old` in `at`.
macro_rules! told {
    ($kind:expr, $at:ident, $ordering:expr, $old:expr, $new:expr) => {{
        let (address, size) = (core::ptr::from_ref($at).addr(), size_of_val($at));
        tell($kind, address, size, $ordering, $old.into(), $new.into())
    }};
}

macro_rules! updates {
    ($bits:literal $type:ty, $int:ty, $($name:literal $method:ident)*) => {$(
        entry!($bits $name true |at: &$type, operand; ordering| -> $int {
            let old = at.$method(operand, SeqCst);
            if cfg!(runq_weak) {
                told!(Kind::Update, at, ordering, old, at.load(Relaxed));
            }
            (old, true)
        });
    )*};
}

// A store's result is ignored.
macro_rules! entries {
    ($bits:literal $type:ty, $int:ty) => {
        entry!($bits "load" false |at: &$type; ordering| -> $int {
            let found = at.load(SeqCst);
            (told!(Kind::Load, at, ordering, found, found) as $int, false)
        });
        entry!($bits "store" true |at: &$type, new; ordering| -> $int {
            let old = at.swap(new, SeqCst);
            let left = told!(Kind::Store, at, ordering, old, new) as $int;
            if left != new {
                at.store(left, SeqCst);
            }
            (old, true)
        });
        entry!($bits "compare_exchange_val" true |at: &$type, old, new; success, failure| -> $int {
            let (Ok(found) | Err(found)) = at.compare_exchange(old, new, SeqCst, SeqCst);
            match found == old {
                true => told!(Kind::Update, at, success, found, new),
                false => told!(Kind::FailedExchange, at, failure, found, found),
            };
            (found, found == old)
        });
        updates!($bits $type, $int, "exchange" swap "fetch_add" fetch_add "fetch_sub" fetch_sub);
        updates!($bits $type, $int, "fetch_and" fetch_and "fetch_or" fetch_or);
        updates!($bits $type, $int, "fetch_xor" fetch_xor "fetch_nand" fetch_nand);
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
    success: u32,
    failure: u32,
) -> u128 {
    announce(at.addr(), true);
    // SAFETY: the program was about to run this instruction on these operands.
    let found = unsafe { core::arch::x86_64::cmpxchg16b(at, old, new, SeqCst, SeqCst) };
    // Its first half stands for it.
    match found == old {
        true => tell(Kind::Update, at.addr(), 8, success, found as _, new as _),
        false => tell(
            Kind::FailedExchange,
            at.addr(),
            8,
            failure,
            found as _,
            found as _,
        ),
    };
    announce(0, found == old);
    found
}

#[unsafe(no_mangle)]
pub extern "C" fn __tsan_atomic_thread_fence(ordering: u32) {
    atomic::fence(SeqCst);
    tell(Kind::Fence, 0, 0, ordering, 0, 0);
}

/// Between threads, one is of use only beside a fence that the search cannot see, such as
/// membarrier(2). So it counts as that.
#[unsafe(no_mangle)]
pub extern "C" fn __tsan_atomic_signal_fence(ordering: u32) {
    atomic::compiler_fence(SeqCst);
    tell(Kind::Fence, 0, 0, ordering, 0, 0);
}

#[cfg(runq_weak)]
mod plain {
    use core::sync::atomic::AtomicUsize;
    use core::sync::atomic::Ordering::Relaxed;

    use super::protocol::{CHUNK, Ignored, Kind};
    use super::tell;

    #[unsafe(export_name = "__runq_ignored")]
    pub static IGNORED: Ignored = [const { AtomicUsize::new(0) }; 256];

    #[inline(always)]
    fn tell_range(kind: Kind, start: usize, size: usize) {
        // It is the chunk of the last byte only if the whole access is in one.
        let ignored = IGNORED[start / CHUNK % IGNORED.len()].load(Relaxed);
        if size > CHUNK || size > 0 && ignored != start.wrapping_add(size - 1) / CHUNK {
            tell(kind, start, size, 0, 0, 0);
        }
    }

    macro_rules! access {
        ($($name:expr, $size:literal, $kind:expr;)*) => {$(
            const _: () = {
                #[unsafe(export_name = concat!("__tsan_", $name, $size))]
                pub extern "C" fn entry(address: usize) {
                    if let Some(kind) = $kind {
                        tell_range(kind, address, $size);
                    }
                }
            };
        )*};
    }

    // crossbeam races on purpose through volatile accesses.
    macro_rules! accesses {
        ($($size:literal)*) => {$(access! {
            "read", $size, Some(Kind::Read);
            "write", $size, Some(Kind::Write);
            "unaligned_read", $size, Some(Kind::Read);
            "unaligned_write", $size, Some(Kind::Write);
            "volatile_read", $size, None;
            "volatile_write", $size, None;
            "unaligned_volatile_read", $size, None;
            "unaligned_volatile_write", $size, None;
        })*};
    }

    accesses!(1 2 4 8 16);

    #[unsafe(no_mangle)]
    pub unsafe extern "C" fn __tsan_memmove(to: *mut u8, from: *const u8, size: usize) -> *mut u8 {
        tell_range(Kind::Read, from.addr(), size);
        tell_range(Kind::Write, to.addr(), size);
        // SAFETY: the program was about to make this copy.
        unsafe { to.copy_from(from, size) };
        to
    }

    #[unsafe(no_mangle)]
    pub unsafe extern "C" fn __tsan_memcpy(to: *mut u8, from: *const u8, size: usize) -> *mut u8 {
        // SAFETY: it asks less than this function does.
        unsafe { __tsan_memmove(to, from, size) }
    }

    #[unsafe(no_mangle)]
    pub unsafe extern "C" fn __tsan_memset(to: *mut u8, byte: i32, size: usize) -> *mut u8 {
        tell_range(Kind::Write, to.addr(), size);
        // SAFETY: the program was about to fill these bytes.
        unsafe { to.write_bytes(byte as u8, size) };
        to
    }
}
