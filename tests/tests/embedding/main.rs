//! Running inside a foreign event loop, and the idle hook.

#[cfg(target_os = "linux")]
mod descriptor;
mod idle_hook;
mod tick;
