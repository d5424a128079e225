//! The tables of the report, by subject. To add one, write its `section()` and list it here.

mod build;
mod executor;
mod groups;
mod http;
mod io;
mod scaling;
mod sim;
mod simnet;
mod timers;
mod tokio;

use crate::harness::Section;

pub fn all() -> Vec<Section> {
    let library = [
        executor::section(),
        groups::section(),
        http::section(),
        io::section(),
        scaling::section(),
        sim::section(),
        simnet::section(),
        timers::section(),
        build::section(),
    ];
    tokio::sections().into_iter().chain(library).collect()
}
