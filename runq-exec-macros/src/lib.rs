//! The procedural macros of runq-exec.
