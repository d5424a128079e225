//! The environment and the working folder, which threads may race for.

use std::ffi::{CStr, c_char, c_int};

use crate::current::with_process;
use crate::process::{Effect, Touched};
use crate::real::{errno, real, replace, set_errno};

replace!(getenv = get);
replace!(setenv = set);
replace!(unsetenv = remove);
replace!(getcwd = working_folder);

unsafe extern "C" {
    /// This differs from `getenv` only in a set-user-id program. An allocator may read a variable
    /// before `dlsym` can be called.
    fn secure_getenv(name: *const c_char) -> *mut c_char;
}

/// # Safety
/// `name` is null or a C string.
unsafe fn touching<T>(name: *const c_char, effect: Effect, call: impl Fn() -> T) -> T {
    // SAFETY: the caller says so.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
    let touch = || {
        (
            Touched::ENVIRONMENT.entry(name.unwrap_or_default().to_bytes()),
            effect,
        )
    };
    let call = || (call(), errno());
    let simulated = with_process(|process| process.around_locked_call(touch, call));
    let (result, error) = simulated.unwrap_or_else(call);
    set_errno(error);
    result
}

unsafe extern "C" fn get(name: *const c_char) -> *mut c_char {
    // SAFETY: the caller's argument is passed on (rule 3).
    unsafe { touching(name, Effect::Reads, || secure_getenv(name)) }
}

unsafe extern "C" fn set(name: *const c_char, value: *const c_char, replaces: c_int) -> c_int {
    // SAFETY: as in `get`.
    unsafe {
        touching(name, Effect::Writes, || {
            real!(setenv(name, value, replaces))
        })
    }
}

unsafe extern "C" fn remove(name: *const c_char) -> c_int {
    // SAFETY: as in `get`.
    unsafe { touching(name, Effect::Writes, || real!(unsetenv(name))) }
}

unsafe extern "C" fn working_folder(buffer: *mut c_char, size: usize) -> *mut c_char {
    // SAFETY: the caller's arguments are passed on (rule 3).
    let call = || (unsafe { real!(getcwd(buffer, size)) }, errno());
    let touches = || vec![(Touched::WORKING_FOLDER, Effect::Reads)];
    let simulated = with_process(|process| process.around_call(None, touches, call));
    let (result, error) = simulated.unwrap_or_else(call);
    set_errno(error);
    result
}
