//! Learning where a thread panicked, and keeping a search's panics out of the output.

use std::cell::RefCell;
use std::panic::{self, PanicHookInfo};
use std::sync::Once;

use crate::unwind;

#[derive(Clone)]
pub(super) struct Caught {
    pub message: String,
    /// `None` if the panic passed the hook by.
    pub site: Option<String>,
}

impl Caught {
    pub fn new(payload: &(dyn std::any::Any + Send), site: Option<String>) -> Self {
        let message = unwind::message(payload).unwrap_or("a panic that carries no text");
        Self {
            message: message.to_owned(),
            site,
        }
    }
}

struct Ledger {
    echoes: bool,
    caught: Vec<Caught>,
}

thread_local!(static LEDGER: RefCell<Option<Ledger>> = const { RefCell::new(None) });

/// Records the thread's panics while it lives.
pub(super) struct Capture(Option<Ledger>);

impl Capture {
    /// Unless it `echoes`, the hook that was there before ours does not see them.
    pub fn begin(echoes: bool) -> Self {
        static INSTALL: Once = Once::new();
        // Setting a hook while panicking would abort.
        if !std::thread::panicking() {
            INSTALL.call_once(|| {
                let earlier = panic::take_hook();
                panic::set_hook(Box::new(move |info| {
                    if record(info) != Some(false) {
                        earlier(info);
                    }
                }));
            });
        }
        let caught = Vec::new();
        Self(LEDGER.replace(Some(Ledger { echoes, caught })))
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        LEDGER.set(self.0.take());
    }
}

/// Whether to echo the panic, if the thread is capturing.
fn record(info: &PanicHookInfo<'_>) -> Option<bool> {
    let record = |ledger: &RefCell<Option<Ledger>>| {
        let mut ledger = ledger.try_borrow_mut().ok()?;
        let ledger = ledger.as_mut()?;
        let site = info.location().map(ToString::to_string);
        ledger.caught.push(Caught::new(info.payload(), site));
        Some(ledger.echoes)
    };
    LEDGER.try_with(record).ok().flatten()
}

/// Whether `take` would give anything.
#[inline]
pub(super) fn any() -> bool {
    LEDGER.with_borrow(|ledger| ledger.as_ref().is_some_and(|it| !it.caught.is_empty()))
}

/// The panics since the last call.
pub(super) fn take() -> Vec<Caught> {
    LEDGER.with_borrow_mut(|ledger| match ledger {
        Some(ledger) => std::mem::take(&mut ledger.caught),
        None => Vec::new(),
    })
}
