//! The futures that are measured. They use no runtime's own yield or synchronisation, except where
//! that is the subject.

mod signals;
pub mod tags;
pub mod tasks;
