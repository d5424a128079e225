//! Reaching libc and the kernel, past the functions that this crate replaces.

use std::ffi::{c_int, c_long};

/// Calls libc's own function. It is `unsafe` in the same way.
macro_rules! real {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
        static FOUND: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(std::ptr::null_mut());
        if FOUND.load(Relaxed).is_null() {
            let name = concat!(stringify!($name), "\0").as_ptr().cast();
            FOUND.store(libc::dlsym(libc::RTLD_NEXT, name), Relaxed);
        }
        // The declaration in the `libc` crate gives the signature.
        let mut function: unsafe extern "C" fn($($crate::real::infer!($argument)),*) -> _ = libc::$name;
        std::ptr::write((&raw mut function).cast(), FOUND.load(Relaxed));
        function($($argument),*)
    }};
}

macro_rules! infer {
    ($argument:expr) => {
        _
    };
}

pub(crate) use {infer, real};

/// Gives a negated error number on failure, and leaves `errno` alone.
///
/// # Safety
/// The arguments suit the call.
pub unsafe fn system_call(number: c_long, arguments: [c_long; 6]) -> c_long {
    let [first, second, third, fourth, fifth, sixth] = arguments;
    let result;
    // SAFETY: these are the registers that syscall(2) gives for x86-64, with the two that it clobbers.
    unsafe {
        std::arch::asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") first, in("rsi") second, in("rdx") third,
            in("r10") fourth, in("r8") fifth, in("r9") sixth,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

pub fn errno() -> c_int {
    // SAFETY: the pointer is to the calling thread's own `errno`.
    unsafe { *libc::__errno_location() }
}

/// Sets `errno`, and gives what most of libc's functions do when they fail.
pub fn set_errno(number: c_int) -> c_int {
    // SAFETY: as in `errno`.
    unsafe { *libc::__errno_location() = number };
    -1
}
