//! The cost and the precision of timers.

use std::time::Duration;

use crate::harness::{Entry, Meter, Peers, Row, Section, Target};
use crate::workloads::timers::{AsyncIo, RunqExec, Timers, Tokio, lateness, set_and_cancel};

pub fn section() -> Section {
    let label = "set and cancel a timeout, 100,000 timers pending";
    let cancel = Row::new("timers/cancel", label, Meter::Time, 100_000)
        .rounds(9)
        .entries([cancel::<RunqExec>(), cancel::<Tokio>(), cancel::<AsyncIo>()])
        .target(Target::Times(1.5, Peers::All));
    let label = "median lateness of a 200 µs sleep";
    let late = Row::new("timers/late", label, Meter::Time, 101)
        .rounds(5)
        .entries([late::<RunqExec>(), late::<Tokio>(), late::<AsyncIo>()])
        .target(Target::Times(5.0, Peers::Only(Tokio::NAME)));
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
