//! The names of `libc`, with the same system calls on each processor. The command has this file too.

pub use self::native::*;

#[cfg(target_arch = "x86_64")]
mod native {
    pub use libc::*;

    /// What a seccomp filter is told of the processor: `AUDIT_ARCH_X86_64`.
    pub const ARCHITECTURE: u32 = 0xc000_003e;
}

#[cfg(target_arch = "aarch64")]
#[allow(non_upper_case_globals, dead_code, reason = "it adds to `libc`")]
mod native {
    pub use libc::*;

    /// What a seccomp filter is told of the processor: `AUDIT_ARCH_AARCH64`.
    pub const ARCHITECTURE: u32 = 0xc000_00b7;

    // Linux has these, but older releases of the `libc` crate do not name them.
    pub const SYS_renameat: c_long = 38;
    pub const SYS_sendfile: c_long = 71;

    macro_rules! number_from {
        ($number:expr; $($name:ident $($rest:ident)*)?) => {$(
            pub const $name: c_long = $number;
            number_from!($number + 1; $($rest)*);
        )?};
    }

    // aarch64 has only the newer forms of these. They get numbers that Linux does not use, so no
    // filter meets one, and the harness's `system_call` makes the newer form.
    number_from! {
        1 << 16;
        SYS_access SYS_alarm SYS_chmod SYS_chown SYS_creat SYS_dup2 SYS_epoll_create SYS_epoll_wait
        SYS_eventfd SYS_fork SYS_futimesat SYS_lchown SYS_link SYS_lstat SYS_mkdir SYS_mknod SYS_open
        SYS_pause SYS_pipe SYS_poll SYS_readlink SYS_rename SYS_rmdir SYS_select SYS_signalfd SYS_stat
        SYS_symlink SYS_unlink SYS_utime SYS_utimes
    }
}
