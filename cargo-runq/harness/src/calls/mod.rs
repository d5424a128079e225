//! The functions of libc that a search replaces, but for those of threads. See rule 3.

mod outside;
mod random;
mod time;
mod waits;

/// A linker takes from a library only what something names.
pub fn all_replacements() -> [*const (); 4] {
    [
        outside::fork as _,
        random::getrandom as _,
        time::clock_gettime as _,
        waits::syscall as _,
    ]
}
