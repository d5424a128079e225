//! The tables of the report, one a file. To add one, write its `section()` and list it here.

mod build;
mod executor;
mod groups;
mod http;
mod io;
mod scaling;
mod sim;
mod simnet;
mod timers;
pub mod tokio;

use crate::harness::Section;

pub fn all() -> Vec<Section> {
    vec![
        tokio::section(),
        executor::section(),
        groups::section(),
        http::section(),
        io::section(),
        scaling::section(),
        sim::section(),
        simnet::section(),
        timers::section(),
        build::section(),
    ]
}
