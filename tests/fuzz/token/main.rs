//! Text for `Sim::replay`: anything at all, any bytes under a true checksum, or a sound token.

#![no_main]

mod format;
mod format_two;
#[path = "../input.rs"]
mod input;
mod programs;

use std::cell::Cell;
use std::time::Duration;

use input::Input;
use runq_exec::sim::{Failure, FailureKind, Sim};

/// A numbered token repeats a search of any length, so the program fails after this many runs.
const PASSING_RUNS: usize = 5;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut input = Input::new(bytes.to_vec());
    let (source, setup) = (input.below(6), input.below(256));
    let (text, is_valid) = match source {
        0 => (String::from_utf8_lossy(input.rest()).into_owned(), None),
        1 => format::seal_and_judge(input.rest()),
        2 | 3 => (format_two::sound_token(&mut input), Some(true)),
        _ => format::seal_and_judge(&format::sound_body(&mut input)),
    };

    let first = replay(&text, setup);
    let is_accepted = first.failure.kind() != FailureKind::InvalidToken;
    assert_eq!(is_accepted, first.runs > 0, "{text:?}");
    assert_eq!(is_accepted, is_valid.unwrap_or(is_accepted), "{text:?}");
    if !is_accepted {
        let message = first.failure.to_string();
        assert!(message.contains("is not a replay token") && message.len() < 5000);
        assert!(!message.contains(char::is_control), "{message:?}");
        return;
    }

    // The program is sound, so a panic is the library's, caught by the simulation.
    assert_ne!(
        first.failure.kind(),
        FailureKind::Panic,
        "{}",
        first.failure
    );
    let token = first.failure.token();
    assert!(first.failure.to_string().contains(token));
    let (head, tail) = token.split_at(setup % token.len());
    let second = replay(&format!(" `{}\n {tail}`", head.to_uppercase()), setup);
    assert_eq!(second.failure.token(), token);
    assert_eq!(second.failure.kind(), first.failure.kind());
    assert_eq!(second.failure.deviations(), first.failure.deviations());
    assert_eq!(second.events, first.events, "{token} replays in two ways");
});

struct Replay {
    failure: Failure,
    runs: usize,
    events: Vec<String>,
}

/// The run that a token stands for always fails, so that its report is written too.
fn replay(text: &str, setup: usize) -> Replay {
    let mut sim = Sim::new().max_steps(400).foreign_wait(Duration::ZERO);
    let options = [
        Sim::exclusive,
        Sim::exhaustive,
        Sim::time_passes,
        Sim::spurious_polls,
        Sim::new_wakers,
    ];
    for (bit, option) in options.into_iter().enumerate() {
        if setup >> bit & 1 == 1 {
            sim = option(sim);
        }
    }
    let (runs, log) = (Cell::new(0), programs::Log::default());
    let result = sim.replay(text).try_check(|| async {
        runs.set(runs.get() + 1);
        programs::run(setup >> 5, &log).await;
        if runs.get() > PASSING_RUNS || runq_exec::sim::is_final_replay() {
            return Err("the end");
        }
        Ok(())
    });
    Replay {
        failure: result.unwrap_err(),
        runs: runs.get(),
        events: log.take(),
    }
}
