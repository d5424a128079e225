//! All that differs between x86-64 and aarch64. Their two files define the same names.

#[cfg(target_arch = "aarch64")]
mod aarch64;
pub mod numbers;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub(crate) use aarch64::*;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86_64::*;
