//! Pins threads, since a figure would otherwise depend on where the kernel put them.

use std::thread;

/// Runs each on a thread of its own, and on a core of its own if the process may use two.
pub fn on_two_cores(measured: impl FnOnce() -> f64 + Send, other: impl FnOnce() + Send) -> f64 {
    let cores = core_affinity::get_core_ids().unwrap_or_default();
    let pin = |core: Option<&_>| core.copied().map(core_affinity::set_for_current);
    thread::scope(|scope| {
        scope.spawn(|| {
            pin(cores.first());
            other();
        });
        let measured = scope.spawn(|| {
            pin(cores.last());
            measured()
        });
        measured.join().expect("the measured thread failed")
    })
}
