//! The functions of libc that a search replaces, but for those of threads. See rule 3.

mod files;
mod outside;
mod processors;
mod random;
mod time;
mod waits;

pub use processors::stay_on_this_processor;
pub use time::START_TIME;

/// One function of each file, as a linker takes from a library only what something names.
pub fn all_replacements() -> [*const (); 6] {
    [
        files::close as _,
        outside::fork as _,
        processors::sysconf as _,
        random::getrandom as _,
        time::clock_gettime as _,
        waits::syscall as _,
    ]
}
