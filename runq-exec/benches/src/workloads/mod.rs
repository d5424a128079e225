//! The futures that are measured. They use no runtime's own yield or synchronisation, except where
//! that is the subject.

mod cores;
pub mod echo;
pub mod foreign;
pub mod groups;
pub mod http;
pub mod redis;
pub mod searches;
mod signals;
pub mod simnet;
pub mod spinners;
pub mod tags;
pub mod tasks;
pub mod timers;
