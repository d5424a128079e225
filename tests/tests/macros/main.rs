//! `#[runq_exec::main]` and `#[runq_exec::test]`.

mod child;
mod commands;
mod entry;
mod renamed;
mod simulated;
mod steering;

#[test]
#[ignore = "starts cargo, so `.ci/full` runs it"]
fn slow_misuse_is_reported_at_the_users_code() {
    trybuild::TestCases::new().compile_fail("tests/macros/misuse/*.rs");
}
