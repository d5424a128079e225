//! The handler of each system call on descriptors, and the calls that are refused.

use std::ffi::c_long;

use super::arguments::{Call, Handler};
use super::{descriptors, messages, polling, sockets, timers, transfers};
use crate::descriptors::{Error, Result, not_modelled};
use crate::process::Process;
use crate::processor::numbers::*;

/// Before `;` come the calls that have a handler. A number in brackets says that a call has only so
/// many of its handler's words, and zeros stand for the rest. After it come those that are refused.
macro_rules! table {
    (
        $($($number:ident $([$count:literal])?)|+ => $handler:path,)* ;
        $($($refused:ident)|+ => $what:literal,)*
    ) => {
        pub const NUMBERS: &[c_long] = &[$($($number,)+)* $($($refused,)+)*];

        #[allow(non_upper_case_globals)]
        pub fn simulate(process: &Process, call: Call) -> Result<usize> {
            match call.number() {
                // SAFETY: each handler's parameters are those of its calls, as their manuals give them.
                $($($number => unsafe {
                    $handler.handle(process, call$(.cut_to($count))?)
                },)+)*
                $($($refused)|+ => not_modelled($what),)*
                _ => Err(Error::Real),
            }
        }
    };
}

table! {
    SYS_read => transfers::read,
    SYS_readv => transfers::read_vectored,
    SYS_write => transfers::write,
    SYS_writev => transfers::write_vectored,
    SYS_sendfile => transfers::send_file,
    SYS_splice => transfers::splice,

    SYS_pipe[1] | SYS_pipe2 => descriptors::pipe,
    SYS_eventfd[1] | SYS_eventfd2 => descriptors::counter,
    SYS_close => descriptors::close,
    SYS_close_range => descriptors::close_range,
    SYS_dup | SYS_dup2 | SYS_dup3 => descriptors::duplicate,
    SYS_fcntl => descriptors::control,
    SYS_ioctl => descriptors::request,
    SYS_lseek => descriptors::seek,
    SYS_preadv2 | SYS_pwritev2 | SYS_tee | SYS_vmsplice | SYS_flock | SYS_fchmod | SYS_fchown
        | SYS_fstatfs | SYS_utimensat | SYS_fsetxattr | SYS_fgetxattr => descriptors::refuse_if_simulated,

    SYS_socket => sockets::open,
    SYS_socketpair => sockets::pair,
    SYS_bind => sockets::bind,
    SYS_listen => sockets::listen,
    SYS_accept[3] | SYS_accept4 => sockets::accept,
    SYS_connect => sockets::connect,
    SYS_shutdown => sockets::shutdown,
    SYS_getsockname => sockets::local_address,
    SYS_getpeername => sockets::peer_address,
    SYS_getsockopt => sockets::get_option,
    SYS_setsockopt => sockets::set_option,
    SYS_sendto => messages::send_to,
    SYS_recvfrom => messages::receive_from,
    SYS_sendmsg => messages::send_one,
    SYS_recvmsg => messages::receive_one,
    SYS_sendmmsg => messages::send_many,
    SYS_recvmmsg => messages::receive_many,

    SYS_poll => polling::poll,
    SYS_ppoll => polling::poll_precisely,
    SYS_select => polling::select,
    SYS_pselect6 => polling::select_precisely,
    SYS_epoll_create => polling::create_with_size,
    SYS_epoll_create1 => polling::create,
    SYS_epoll_ctl => polling::control,
    SYS_epoll_wait[4] | SYS_epoll_pwait => polling::wait_in_epoll,
    SYS_epoll_pwait2 => polling::wait_in_epoll_precisely,

    SYS_timerfd_create => timers::create,
    SYS_timerfd_gettime => timers::get,
    SYS_timerfd_settime => timers::set,
    SYS_alarm => timers::alarm,
    SYS_getitimer => timers::get_alarm,
    SYS_setitimer => timers::set_alarm,
    SYS_kill => timers::kill,
    ;
    SYS_signalfd | SYS_signalfd4 => "a signalfd",
    SYS_pause | SYS_rt_sigsuspend | SYS_rt_sigtimedwait => "a wait for a signal",
    SYS_rt_sigqueueinfo | SYS_pidfd_send_signal => "`sigqueue` or `pidfd_send_signal`",
    SYS_timer_create => "`timer_create`",
    SYS_io_uring_setup => "io_uring",
    SYS_execve | SYS_execveat => "`exec`",
}
