//! Hears of each atomic operation, and finds whose it is. The rules are in the crate's root.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32};

use crate::baton::with_process;
use crate::functions::Functions;
use crate::process::Operation;
use crate::protocol::Kind;

/// The most frames that are looked at, and the most of them after the workspace's first.
const FRAMES: usize = 48;
const FRAMES_AFTER_LINE: usize = 6;
/// A longer step is to another stack.
const LARGEST_FRAME: usize = 16 << 20;

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

unsafe extern "C" {
    /// Defined beside the functions that stand in for atomic operations.
    safe static __runq_atomic_hook: AtomicPtr<()>;
    /// Defined by the linker.
    static __executable_start: u8;
}

/// Gives a bit for each width of atomic that the compiler has not instrumented.
pub fn install(functions: &Path) -> u8 {
    static SEEN: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(address: usize, _writes: bool) {
        SEEN.fetch_add((address != 0 && locate().is_some()).into(), Relaxed);
    }
    FUNCTIONS.get_or_init(|| Functions::read(functions));
    __runq_atomic_hook.store(count as _, Relaxed);
    let mut unseen = 0;
    for (width, probe) in runq_probe::PROBES.iter().enumerate() {
        probe();
        unseen |= u8::from(SEEN.swap(0, Relaxed) != runq_probe::OPERATIONS) << width;
    }
    __runq_atomic_hook.store(hear as _, Relaxed);
    unseen
}

extern "C" fn hear(address: usize, writes: bool) {
    with_process(|process| match address {
        0 => process.after_atomic(writes),
        _ => process.before_atomic(address, writes, locate),
    });
}

/// `None` for an operation that is ours, or the allocator's.
fn locate() -> Option<Operation> {
    locate_from(|kind| kind == Kind::Entry)
}

pub fn locate_call() -> Option<Operation> {
    locate_from(|kind| matches!(kind, Kind::Dependency | Kind::Workspace))
}

/// Whether it was our code that asked std for the time.
#[inline(never)]
pub fn is_own_call() -> bool {
    let Some(functions) = FUNCTIONS.get() else {
        return false;
    };
    let kinds = callers(functions).take(FRAMES).map(|(_, _, kind)| kind);
    let mut outer = kinds.skip_while(|kind| *kind != Kind::Clock).skip(1);
    outer.find(|kind| *kind != Kind::Std) == Some(Kind::Ours)
}

/// Equal for two callers that a backtrace would place at the same line of the workspace.
#[inline(never)]
pub fn hash_calls() -> Option<u64> {
    let (mut hash, mut after_line) = (0_u64, 0);
    for (offset, _, kind) in callers(FUNCTIONS.get()?) {
        match kind {
            Kind::Allocator => return None,
            _ if after_line == FRAMES_AFTER_LINE => break,
            _ if after_line > 0 => after_line += 1,
            _ => {
                hash =
                    (hash.rotate_left(23) ^ u64::from(offset)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                after_line = usize::from(kind == Kind::Workspace);
            }
        }
    }
    Some(hash)
}

#[inline(never)]
fn locate_from(is_first: impl Fn(Kind) -> bool) -> Option<Operation> {
    let callers = callers(FUNCTIONS.get()?).take(FRAMES);
    let mut callers = callers.skip_while(|(_, _, kind)| !is_first(*kind));
    let (mut found, mut is_count) = (None::<Operation>, false);
    for (offset, name, kind) in &mut callers {
        match kind {
            Kind::Entry | Kind::Std => {}
            Kind::Count => is_count = true,
            Kind::Allocator => return None,
            Kind::Ours | Kind::Clock | Kind::Foreign => return found,
            Kind::Dependency | Kind::Workspace => {
                let operation = found.get_or_insert(Operation {
                    line: 0,
                    caller: offset,
                    name,
                    is_count,
                });
                if kind == Kind::Workspace {
                    operation.line = offset;
                    operation.name = operation.name.rotate_left(16).wrapping_add(name);
                    break;
                }
            }
        }
    }
    let is_allocating =
        (callers.take(FRAMES_AFTER_LINE)).any(|(_, _, kind)| kind == Kind::Allocator);
    found.filter(|_| !is_allocating)
}

/// The return addresses on the stack, counted from the start of the program, with their functions.
#[inline(always)]
fn callers(functions: &Functions) -> impl Iterator<Item = (u32, u32, Kind)> {
    let start = (&raw const __executable_start).addr();
    let mut frame: *const [usize; 2];
    // SAFETY: this only copies the frame pointer.
    unsafe { std::arch::asm!("mov {}, rbp", out(reg) frame, options(nomem, nostack)) };
    std::iter::from_fn(move || {
        // SAFETY: it is null, or the frame of a Rust function that has not returned (rule 5). That
        // starts with its caller's frame pointer and its return address.
        let [outer, returns_to] = *unsafe { frame.as_ref() }?;
        let offset = returns_to.wrapping_sub(start + 1);
        let (name, kind) = functions.find(offset);
        let is_near = (1..LARGEST_FRAME).contains(&outer.wrapping_sub(frame.addr()));
        let goes_on = kind != Kind::Foreign && is_near && outer % 8 == 0;
        frame = std::ptr::with_exposed_provenance(if goes_on { outer } else { 0 });
        Some((offset as u32, name, kind))
    })
}
