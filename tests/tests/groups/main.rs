//! Groups, through the public API.

mod handles;
mod joining;
mod killing;
mod limits;
mod pausing;
mod priorities;
mod random;
mod spawning;
mod support;
mod turns;
mod uncontested;
