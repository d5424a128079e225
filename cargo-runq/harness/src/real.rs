//! Reaching libc and the kernel, past the functions that this crate replaces.

use std::ffi::{c_int, c_long, c_void};

/// Calls libc's own function. It is `unsafe` in the same way. The declaration in the `libc` crate gives
/// its signature, or after `as`, the types of the arguments and the result do.
macro_rules! real {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut function: unsafe extern "C" fn($($crate::real::infer!($argument)),*) -> _ = libc::$name;
        std::ptr::write((&raw mut function).cast(), $crate::real::next!($name));
        function($($argument),*)
    }};
    (as $name:ident($($argument:expr),*)) => {{
        let function: unsafe extern "C" fn($($crate::real::infer!($argument)),*) -> _ =
            std::mem::transmute_copy(&$crate::real::next!($name));
        function($($argument),*)
    }};
}

/// The address of the next function with this name, which is libc's or a preloaded library's.
macro_rules! next {
    ($name:ident) => {{
        use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
        static FOUND: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(std::ptr::null_mut());
        if FOUND.load(Relaxed).is_null() {
            let found = $crate::real::find(concat!(stringify!($name), "\0"));
            FOUND.store(found, Relaxed);
        }
        FOUND.load(Relaxed)
    }};
}

macro_rules! infer {
    ($argument:expr) => {
        _
    };
}

/// Replaces functions of libc. Each body gives the result, or `None` to pass the call on to libc.
/// A body is `unsafe` code, and relies only on what libc's function asks of its arguments (rule 3).
macro_rules! simulate {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty $body:block
    )*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller's arguments are valid for libc's function, and are used as that
            // would use them, or passed on to it (rule 3).
            unsafe { $body.unwrap_or_else(|| $crate::real::real!(as $name($($argument),*))) }
        }
    )*};
}

pub(crate) use {infer, next, real, simulate};

/// # Safety
/// `name` ends with a zero.
pub unsafe fn find(name: &str) -> *mut c_void {
    // `dlsym` may give the oldest version of a function, and these differ in their types.
    let version = match name {
        "pthread_cond_timedwait\0" => Some(c"GLIBC_2.3.2"),
        _ if name.contains("affinity") => Some(c"GLIBC_2.3.4"),
        _ => None,
    };
    // SAFETY: both are C strings.
    unsafe {
        match version {
            Some(version) => libc::dlvsym(libc::RTLD_NEXT, name.as_ptr().cast(), version.as_ptr()),
            None => libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()),
        }
    }
}

/// Turns what the kernel gave into what libc would.
pub fn result_of(raw: c_long) -> c_long {
    match raw {
        -4095..0 => set_errno(-raw as c_int).into(),
        _ => raw,
    }
}

/// Turns an error number, or zero, into what libc would give.
pub fn status_of(error: c_int) -> c_int {
    if error == 0 { 0 } else { set_errno(error) }
}

/// Missing arguments are zero. Gives a negated error number on failure, and leaves `errno` alone.
///
/// # Safety
/// The arguments suit the call.
pub unsafe fn system_call<const N: usize>(number: c_long, arguments: [c_long; N]) -> c_long {
    let [first, second, third, fourth, fifth, sixth] =
        std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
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
