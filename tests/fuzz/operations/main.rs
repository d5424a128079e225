//! Sequences of operations, issued from outside, from polls and from destructors.
//!
//! The model runs in step with the library: `operations` applies each one to both, and `actor`
//! reports each poll and drop, which must be the one that the model expects.

#![no_main]

mod actor;
#[path = "../input.rs"]
mod input;
mod model;
mod operations;
mod tag_model;
mod tags;
mod timer_model;
mod timers;
mod wakers;
mod world;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A thread's tables go when it exits, so the leak check also sees what they have kept.
    let input = input::Input::new(bytes.to_vec());
    std::thread::spawn(|| operations::play(input))
        .join()
        .unwrap();
});
