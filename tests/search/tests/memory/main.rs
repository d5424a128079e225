//! Tests for `--weak-memory`. Each `bug_` and `allowed_` must fail under it, and every other must pass.

mod cost;
mod litmus;
mod ordered;
mod races;
