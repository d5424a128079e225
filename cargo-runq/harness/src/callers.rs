//! Finds whose code has made a call, by following frame pointers (rule 5).
//!
//! That takes the command's list of functions, which only a search that preempts has. Without it,
//! nothing is found.

use std::path::Path;
use std::sync::OnceLock;

use runq_exec_search::model::{AtomicSite, Caller, Moment};
use runq_exec_search::wire;

use crate::processor::frame_pointer;
use crate::protocol::{Function, Kind, Role, Side};

/// The most frames that are looked at, and the most of them after the workspace's first.
const FRAMES: usize = 48;
const FRAMES_AFTER_LINE: usize = 6;
/// A frame pointer that leads further than this is to another stack.
const LARGEST_FRAME: usize = 16 << 20;
/// The index of functions has an entry for each stretch of this many bytes.
const STRETCH: usize = 64;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

unsafe extern "C" {
    // Defined by the linker.
    static __executable_start: u8;
    static etext: u8;
}

/// A frame pointer, and an address in the function whose frame that is. Each frame starts with one
/// for its caller.
pub type Frame = [usize; 2];

/// An atomic operation of the test's.
#[derive(Clone, Copy)]
pub struct Operation {
    pub site: AtomicSite,
    /// A hash of the names of its site's two functions, which is the same on every machine.
    pub name: u32,
    /// Whether it only clones or drops an `Arc`.
    pub is_count: bool,
}

struct Functions {
    all: Vec<Function>,
    /// For each stretch, the function in which it starts.
    index: Vec<u32>,
}

impl Functions {
    /// The hash of its name, its kind and its role. `offset` counts from the start of the program.
    #[inline(always)]
    fn find(&self, offset: usize) -> (u32, Kind, Role) {
        match self.at(offset) {
            Some(it) => (it.name, it.kind, it.role),
            None => (0, Kind::Foreign, Role::None),
        }
    }

    #[inline(always)]
    fn at(&self, offset: usize) -> Option<&Function> {
        let mut found = None;
        for function in &self.all[*self.index.get(offset / STRETCH)? as usize..] {
            if function.start as usize > offset {
                break;
            }
            found = Some(function);
        }
        found
    }
}

#[cfg_attr(not(runq_preempt), expect(dead_code))]
pub fn read_functions(path: &Path) {
    let bytes = std::fs::read(path).expect("the command lists the functions");
    let all: Vec<Function> = wire::from_bytes(&bytes).expect("the list is whole");
    let mut index = Vec::new();
    for (place, next) in all.iter().skip(1).enumerate() {
        index.resize((next.start as usize).div_ceil(STRETCH), place as u32);
    }
    FUNCTIONS.get_or_init(|| Functions { all, index });
}

/// The atomic operation that is under way. `None` for one of ours, or of the allocator's.
#[cfg(runq_preempt)]
pub fn locate_atomic() -> Option<Operation> {
    locate_from(None, |kind| kind == Kind::Entry)
}

/// The test's call into our crates that is under way, as if it were an atomic operation.
pub fn locate_call() -> Option<Operation> {
    locate_call_in(None)
}

/// The same, for a call that was trapped in `frame` if there is one.
pub fn locate_call_in(frame: Option<&Frame>) -> Option<Operation> {
    locate_from(frame, |kind| {
        matches!(kind, Kind::Dependency | Kind::Workspace)
    })
}

/// Who makes an access to memory.
#[cfg(runq_weak)]
#[derive(Clone, Copy)]
pub struct Accessor {
    /// The innermost return address outside std, and whose code that is in. The harness's counts as foreign.
    pub site: u32,
    pub kind: Kind,
    /// Of the innermost function up to there that has one.
    pub role: Role,
    /// Whether it only clones or drops an `Arc`.
    pub is_count: bool,
}

/// Gives `body` the frame of the function that calls this.
#[cfg(runq_weak)]
#[inline(always)]
pub fn with_own_frame<T>(body: impl FnOnce(&Frame) -> T) -> T {
    // SAFETY: that function has a frame pointer (rule 5), and outlasts `body`.
    let result = body(unsafe { &*frame_pointer() });
    // A tail call would give the frame up.
    std::hint::black_box(());
    result
}

/// For the access that the function with this frame was called for. If that is a free, the allocator is passed over.
#[cfg(runq_weak)]
#[inline(never)]
pub fn find_accessor(first: &Frame, is_free: bool) -> Accessor {
    let mut found = Accessor {
        site: 0,
        kind: Kind::Foreign,
        role: Role::None,
        is_count: false,
    };
    let Some(functions) = FUNCTIONS.get() else {
        return found;
    };
    let mut frames = Callers::new(functions, Some(first), FRAMES);
    for (site, _, kind, role) in &mut frames {
        if role == Role::Harness {
            break;
        } else if role == Role::DropGlue {
            // A report needs the line that has dropped the value.
            let is_lineless =
                |kind, role| matches!(kind, Kind::Std | Kind::Count) || role == Role::DropGlue;
            let line = frames.find(|it| !is_lineless(it.2, it.3));
            let line = line.filter(|it| matches!(it.2, Kind::Dependency | Kind::Workspace));
            let site = line.map_or(site, |it| it.0);
            return Accessor {
                site,
                kind,
                ..found
            };
        } else if found.role == Role::None || role == Role::Unpark {
            found.role = role;
        }
        match kind {
            Kind::Count => found.is_count = true,
            Kind::Entry | Kind::Std => {}
            Kind::Allocator if is_free => {}
            kind => {
                return Accessor {
                    site,
                    kind,
                    ..found
                };
            }
        }
    }
    found
}

/// Where the frames of the test's innermost call begin, on the calling thread's stack. Zero if there is none.
#[cfg(runq_weak)]
#[inline(never)]
pub fn start_of_tests_frames() -> usize {
    let Some(functions) = FUNCTIONS.get() else {
        return 0;
    };
    with_own_frame(|own| {
        let depth = Callers::new(functions, Some(own), usize::MAX)
            .position(|it| matches!(it.2, Kind::Dependency | Kind::Workspace));
        // SAFETY: `Callers` has just followed these.
        let outer = |frame: &Frame, _| unsafe { &*std::ptr::with_exposed_provenance(frame[0]) };
        depth.map_or(0, |depth| {
            std::ptr::from_ref((0..depth).fold(own, outer)).addr()
        })
    })
}

/// Whether the code at `address` is the program's, and not a shared library's.
pub fn is_in_program(address: usize) -> bool {
    ((&raw const __executable_start).addr()..(&raw const etext).addr()).contains(&address)
}

/// Whether it was our code that asked std for the time.
#[inline(never)]
pub fn is_own_clock_call() -> bool {
    let Some(functions) = FUNCTIONS.get() else {
        return false;
    };
    let kinds = Callers::new(functions, None, FRAMES).map(|it| it.2);
    let mut outer = kinds.skip_while(|kind| *kind != Kind::Clock).skip(1);
    outer.find(|kind| *kind != Kind::Std) == Some(Kind::Ours)
}

/// A hash of the calls that are under way, out to the workspace's innermost. Two callers that a
/// backtrace would place at the same line have the same one. `None` in the allocator.
#[inline(never)]
pub fn hash_calls() -> Option<u64> {
    let (mut hash, mut after_line) = (0_u64, 0);
    for (offset, _, kind, _) in Callers::new(FUNCTIONS.get()?, None, usize::MAX) {
        match kind {
            Kind::Allocator => return None,
            _ if after_line == FRAMES_AFTER_LINE => break,
            _ if after_line > 0 => after_line += 1,
            _ => {
                hash = mix(hash, offset);
                after_line = usize::from(kind == Kind::Workspace);
            }
        }
    }
    Some(hash)
}

/// A hash of the innermost calls that are under way.
#[inline(never)]
pub fn hash_stack() -> u64 {
    FUNCTIONS.get().map_or(0, |functions| {
        let callers = Callers::new(functions, None, FRAMES);
        callers.fold(0, |hash, (offset, ..)| mix(hash, offset))
    })
}

#[inline(never)]
pub fn caller(is_accept: bool) -> Caller {
    let Some(functions) = FUNCTIONS.get() else {
        return Caller::Unknown;
    };
    let own = Callers::new(functions, None, usize::MAX).filter(|it| it.2 == Kind::Workspace);
    let sides = own.filter_map(|it| Some(functions.at(it.0 as usize)?.side));
    sides.fold(Caller::Unknown, |inner, side| match side {
        Side::Accept if is_accept => Caller::Unknown,
        Side::Test if inner != Caller::CodeUnderTest => Caller::Test,
        _ => Caller::CodeUnderTest,
    })
}

fn mix(hash: u64, offset: u32) -> u64 {
    (hash.rotate_left(23) ^ u64::from(offset)).wrapping_mul(MIXER)
}

/// Walks out from the first frame that `is_first` accepts.
#[inline(never)]
fn locate_from(start: Option<&Frame>, is_first: impl Fn(Kind) -> bool) -> Option<Operation> {
    let mut callers = Callers::new(FUNCTIONS.get()?, start, FRAMES);
    let (mut found, mut has_begun, mut is_count) = (None::<Operation>, false, false);
    for (offset, name, kind, _) in &mut callers {
        has_begun |= is_first(kind);
        match kind {
            _ if !has_begun => {}
            Kind::Entry | Kind::Std => {}
            Kind::Count => is_count = true,
            Kind::Allocator => return None,
            Kind::Ours | Kind::Clock | Kind::Foreign => return found,
            Kind::Dependency | Kind::Workspace => {
                let site = AtomicSite {
                    line: 0,
                    caller: offset,
                    moment: Moment::Before,
                };
                let operation = found.get_or_insert(Operation {
                    site,
                    name,
                    is_count,
                });
                if kind == Kind::Workspace {
                    operation.site.line = offset;
                    operation.name = operation.name.rotate_left(16).wrapping_add(name);
                    break;
                }
            }
        }
    }
    callers.left = callers.left.min(FRAMES_AFTER_LINE);
    for (_, _, kind, _) in callers {
        if kind == Kind::Allocator {
            return None;
        }
    }
    found
}

/// The return addresses on the stack, counted from the start of the program, with their functions.
/// Each atomic operation walks them, so this is inlined whole.
struct Callers<'a> {
    functions: &'a Functions,
    /// Null at the end.
    frame: *const Frame,
    /// How many more it may give.
    left: usize,
}

impl<'a> Callers<'a> {
    /// From `first`, or else from the calling function, which the result must not outlive.
    #[inline(always)]
    fn new(functions: &'a Functions, first: Option<&'a Frame>, most: usize) -> Self {
        Self {
            functions,
            frame: first.map_or(frame_pointer(), std::ptr::from_ref),
            left: most,
        }
    }
}

impl Iterator for Callers<'_> {
    type Item = (u32, u32, Kind, Role);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        // SAFETY: it is null, `first`, or the frame of a Rust function that has not returned (rule 5).
        let [outer, returns_to] = *unsafe { self.frame.as_ref() }?;
        let offset = returns_to.wrapping_sub((&raw const __executable_start).addr() + 1);
        let (name, kind, role) = self.functions.find(offset);
        let is_near = (1..LARGEST_FRAME).contains(&outer.wrapping_sub(self.frame.addr()));
        let goes_on = kind != Kind::Foreign && is_near && outer % 8 == 0;
        self.frame = std::ptr::with_exposed_provenance(if goes_on { outer } else { 0 });
        Some((offset as u32, name, kind, role))
    }
}
