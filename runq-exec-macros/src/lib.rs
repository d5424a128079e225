//! The procedural macros of runq-exec. Use them through that crate, which re-exports them.
//!
//! They work on tokens, without `syn`, which would take longer to build than the library does.

mod entry;
mod error;
mod function;
mod manifest;
mod options;

use proc_macro::TokenStream;

use entry::Kind;

/// Runs an `async fn` on a new executor, making it an ordinary function.
///
/// The function keeps its return type, visibility and other attributes. It need not be `main`, and
/// any other may take arguments. When it returns, the executor is dropped, and with it every task
/// that has not finished.
///
/// | Option | Effect |
/// |---|---|
/// | `exclusive` | The executor is exclusive, not fair: a task runs until it blocks or ends. |
/// | `crate = "path"` | Where runq-exec is, when it is reached through another crate's re-export. A name given to it in `Cargo.toml` is found without this. |
///
/// # Panics
///
/// The function panics if it is called while an executor is running on the same thread.
#[proc_macro_attribute]
pub fn main(options: TokenStream, item: TokenStream) -> TokenStream {
    entry::expand(Kind::Main, options.into(), item.into()).into()
}

/// Makes an `async fn` a test that runs on a new executor.
///
/// The test may return a `Result`, and may be marked `#[should_panic]` or `#[ignore]`. A panic in a
/// task whose `JoinHandle` was dropped fails the test.
///
/// It takes the same options as [`macro@main`].
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    entry::expand(Kind::Test, options.into(), item.into()).into()
}
