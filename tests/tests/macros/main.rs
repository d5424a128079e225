//! `#[runq_exec::main]` and `#[runq_exec::test]`.

mod entry;
mod renamed;

#[test]
fn misuse_is_reported_at_the_users_code() {
    trybuild::TestCases::new().compile_fail("tests/macros/misuse/*.rs");
}
