//! The seccomp filter, and the listener that hears of the calls which it stops. See
//! seccomp_unotify(2).

#![allow(unsafe_code)]

use std::ffi::{c_long, c_ulong};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, sock_filter};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::numbers;

/// Where `seccomp_data` has the call's number, its architecture and its first argument.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;
/// Has the caller and the listener take turns on one processor, which is several times as fast.
const SYNC_WAKE_UP: c_ulong = 1;

/// A system call to stop.
pub struct Rule {
    pub number: c_long,
    /// If set, it is stopped only when the argument at this place has one of these bits.
    pub only_with: Option<(u32, u32)>,
}

pub struct Listener(pub OwnedFd);

/// A call that waits for an answer.
pub struct Stopped {
    id: u64,
    pub thread: u32,
    pub number: c_long,
    pub arguments: [u64; 6],
}

pub enum Heard {
    Call(Stopped),
    Nothing,
    /// No process has the filter any more.
    End,
}

/// Gives the calling thread's children the same addresses in every command, where a container
/// allows it.
pub fn fix_addresses() {
    // SAFETY: this only reads and sets flags of the calling thread.
    unsafe { libc::personality((libc::personality(0xffff_ffff) | libc::ADDR_NO_RANDOMIZE) as _) };
}

/// Puts the calling thread under the filter for good, with every process that it starts.
pub fn install(rules: impl Iterator<Item = Rule>) -> io::Result<Listener> {
    let mut instructions = compile(rules);
    let program = libc::sock_fprog {
        len: instructions.len() as u16,
        filter: instructions.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true)?;
    let install = |flags: c_ulong| {
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: the kernel only reads the program, which outlives the call.
        match unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the call has opened this descriptor, and nothing else owns it.
            listener => Ok(unsafe { OwnedFd::from_raw_fd(listener as RawFd) }),
        }
    };
    // Linux has this flag from 5.19 on. It keeps a signal from interrupting a call that we hold.
    let listener = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0))?;
    let request = libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS;
    // SAFETY: this request takes a number. Linux before 6.6 refuses it, which does no harm.
    unsafe { libc::ioctl(listener.as_raw_fd(), request, SYNC_WAKE_UP) };
    Ok(Listener(listener))
}

fn compile(rules: impl Iterator<Item = Rule>) -> Vec<sock_filter> {
    let instruction = |code: u32, k, jt, jf| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let unless_equal = |value, skip| instruction(BPF_JMP | BPF_JEQ, value, 0, skip);
    let allow = instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
    let stop = instruction(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0, 0);
    let is_native = instruction(BPF_JMP | BPF_JEQ, numbers::ARCHITECTURE, 1, 0);
    let mut program = vec![load(ARCHITECTURE), is_native, allow, load(NUMBER)];
    for Rule { number, only_with } in rules {
        match only_with {
            None => program.extend([unless_equal(number as u32, 1), stop]),
            Some((place, bits)) => program.extend([
                unless_equal(number as u32, 4),
                load(ARGUMENTS + 8 * place),
                instruction(BPF_JMP | BPF_JSET, bits, 0, 1),
                stop,
                allow,
            ]),
        }
    }
    program.push(allow);
    program
}

impl Listener {
    /// Waits for the next call, for no longer than `patience`.
    pub fn listen(&self, patience: Duration) -> Heard {
        let mut polled = [PollFd::new(&self.0, PollFlags::IN)];
        _ = poll(&mut polled, Timespec::try_from(patience).ok().as_ref());
        match polled[0].revents() {
            events if events.is_empty() => Heard::Nothing,
            events if events.contains(PollFlags::IN) => self.receive(),
            _ => Heard::End,
        }
    }

    /// Whether any process still has the filter.
    pub fn is_in_use(&self) -> bool {
        let mut polled = [PollFd::new(&self.0, PollFlags::empty())];
        poll(&mut polled, Some(&Timespec::default())) == Ok(0)
    }

    fn receive(&self) -> Heard {
        // SAFETY: it holds only numbers, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
        // SAFETY: this request writes one `seccomp_notif`.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut call) } {
            0 => Heard::Call(Stopped {
                id: call.id,
                thread: call.pid,
                number: call.data.nr.into(),
                arguments: call.data.args,
            }),
            // The caller has been killed.
            _ => Heard::Nothing,
        }
    }

    /// Lets the call go on, or else has it fail with `EPERM`.
    pub fn answer(&self, call: Stopped, may_go_on: bool) {
        let (error, flags) = match may_go_on {
            true => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            false => (-libc::EPERM, 0),
        };
        let mut answer = libc::seccomp_notif_resp {
            id: call.id,
            val: 0,
            error,
            flags,
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: this request reads one `seccomp_notif_resp`. It fails if the caller has died.
        unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut answer) };
    }
}
