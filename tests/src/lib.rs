//! Support shared by the tests.

mod allocator;
mod deadline;
mod drops;
mod log;
#[cfg(doctest)]
mod manual {
    include!(concat!(env!("OUT_DIR"), "/manual.rs"));
}
mod panics;
mod process;
mod program;
mod property;
#[cfg(doctest)]
mod refusals;
mod wakers;

pub use allocator::{CountingAllocator, HeapUse};
pub use deadline::{on_another_thread, with_deadline, with_small_stack};
pub use drops::{DropCounter, DropToken, OnDrop};
pub use log::Log;
pub use panics::{Panic, assert_panics_here, catch_panic, panic_message};
pub use process::in_child_process;
pub use program::{Outcome, run};
pub use property::check_property;
pub use wakers::{Gate, WakerSlot, yield_times};
