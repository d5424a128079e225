//! The cost and the precision of timers.

use std::time::Duration;

use crate::harness::{Entry, Meter, Row, Section};
use crate::workloads::timers::{AsyncIo, RunqExec, Timers, Tokio, lateness, set_and_cancel};

pub fn section() -> Section {
    let label = "set and cancel a timeout";
    let cancel = Row::new("timers/cancel", label, Meter::Time, 100_000)
        .rounds(9)
        .entries([cancel::<RunqExec>(), cancel::<Tokio>(), cancel::<AsyncIo>()]);
    let label = "lateness of a 200 µs sleep";
    let late = Row::new("timers/late", label, Meter::Time, 101)
        .rounds(9)
        .entries([late::<RunqExec>(), late::<Tokio>(), late::<AsyncIo>()]);
    Section {
        title: "Timers",
        rows: vec![cancel, late],
    }
}

fn cancel<T: Timers>() -> Entry {
    Entry::new(T::NAME, |ops| {
        T::run(set_and_cancel::<T>(100_000, Meter::Time, ops))
    })
}

fn late<T: Timers>() -> Entry {
    Entry::new(T::NAME, |ops| {
        T::run(lateness::<T>(Duration::from_micros(200), ops))
    })
}
