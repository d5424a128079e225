//! x86-64. The registers of a system call are those of syscall(2).

use std::ffi::{CStr, c_long};

use libc::{REG_R8, REG_R9, REG_R10, REG_RAX, REG_RBP, REG_RDI, REG_RDX, REG_RIP, REG_RSI};

/// The version of glibc's functions for affinity that take a size.
pub const AFFINITY_VERSION: &CStr = c"GLIBC_2.3.4";

/// Assembly that goes on to a function, with the caller's arguments.
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

pub(crate) use jump;

#[inline(always)]
pub fn frame_pointer<T>() -> *const T {
    let frame;
    // SAFETY: this only copies a register.
    unsafe { std::arch::asm!("mov {}, rbp", out(reg) frame, options(nomem, nostack)) };
    frame
}

/// The number and the words of a call that was trapped, and its frame pointer and address.
pub fn trapped_call(context: &libc::mcontext_t) -> (c_long, [c_long; 6], [usize; 2]) {
    let read = |register| context.gregs[register as usize];
    let words = [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9].map(read);
    let frame = [REG_RBP, REG_RIP].map(|it| read(it) as usize);
    (read(REG_RAX), words, frame)
}

pub fn set_result(context: &mut libc::mcontext_t, result: c_long) {
    context.gregs[REG_RAX as usize] = result;
}

std::arch::global_asm!(
    ".globl __runq_system_call, __runq_after_system_call",
    ".hidden __runq_system_call, __runq_after_system_call",
    "__runq_system_call: .cfi_startproc",
    "mov rax, rdi; mov r11, rsi",
    "mov rdi, [r11]; mov rsi, [r11 + 8]; mov rdx, [r11 + 16]",
    "mov r10, [r11 + 24]; mov r8, [r11 + 32]; mov r9, [r11 + 40]",
    "syscall",
    "__runq_after_system_call: ret",
    ".cfi_endproc",
);

unsafe extern "C" {
    /// It changes only the registers that a C function may.
    #[link_name = "__runq_system_call"]
    pub fn system_call(number: c_long, words: &[c_long; 6]) -> c_long;
}
