//! The simulation, through the public API.

mod budget;
mod choices;
mod clock;
mod destructors;
mod exhaustive;
mod failures;
mod jobs;
mod lateness;
mod opt_ins;
mod order;
mod outside;
mod promises;
mod report_advice;
mod report_table;
mod report_waits;
mod reports;
mod scale;
mod spins;
mod stepper;
mod summaries;
mod support;
mod sync;
mod tokens;

#[global_allocator]
static ALLOCATOR: runq_exec_tests::CountingAllocator = runq_exec_tests::CountingAllocator;
