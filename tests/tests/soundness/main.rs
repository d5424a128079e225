//! Safe programs that strain the rules of the library's `unsafe` code. They tell most under
//! AddressSanitizer. The programs that must not compile are in `src/refusals.rs`.

#![forbid(unsafe_code)]

mod auto_traits;
mod cells;
#[cfg(unix)]
mod read_buf;
mod wakers;
