//! Catches a panic together with the place that it blames.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Once;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LAST_PLACE: RefCell<Option<(String, u32)>> = const { RefCell::new(None) };
}

/// A caught panic.
#[derive(Debug)]
pub struct Panic {
    /// Its message.
    pub message: String,
    /// The file and line of the thread's latest `panic!`, if there was one during the call.
    pub place: Option<(String, u32)>,
}

/// The text of a panic's payload.
pub fn panic_message(payload: Box<dyn Any + Send>) -> String {
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other
            .downcast::<&str>()
            .expect("the payload is not text")
            .to_string(),
    }
}

/// Runs `work`, and returns its panic without printing it.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if CATCHING.get() {
                LAST_PLACE.set(info.location().map(|at| (at.file().to_owned(), at.line())));
            } else {
                print(info);
            }
        }));
    });
    LAST_PLACE.set(None);
    let was_catching = CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    outcome.map_err(|payload| Panic {
        message: panic_message(payload),
        place: LAST_PLACE.take(),
    })
}

/// Asserts that `misuse` panics and blames the line of this call. Returns the message.
#[track_caller]
pub fn assert_panics_here<T>(misuse: impl FnOnce() -> T) -> String {
    let here = Location::caller();
    let Err(Panic { message, place }) = catch_panic(misuse) else {
        panic!("the call did not panic");
    };
    let expected = Some((here.file().to_owned(), here.line()));
    assert_eq!(
        place, expected,
        "the panic {message:?} blames the wrong line"
    );
    message
}
