//! Sound tokens of format 2, written apart from the library's code.

use crate::format::{scramble, seal};
use crate::input::Input;

/// A later release may know more.
const TOPICS: usize = 28;

/// Settings, and deviations that name tasks which the programs have.
pub fn sound_token(input: &mut Input) -> String {
    let mut body = vec![0];
    while !input.rest().is_empty() {
        match input.below(16) {
            // A seed, a jitter of up to 2 ms, or the polls after which time passes under a spin.
            kind @ 3..=5 => body.extend([kind as u8, 0x81, 0x80, input.below(128) as u8]),
            kind @ (0 | 1) => {
                body.push(kind as u8);
                (0..=kind).for_each(|_| task_and_count(input, &mut body));
            }
            _ => {
                body.extend([2, input.below(TOPICS) as u8]);
                task_and_count(input, &mut body);
                match input.below(8) {
                    7 => body.extend([0xff, 0xff, 0xff, 0xff, 0x0f]),
                    answer => body.push(answer as u8),
                }
            }
        }
    }
    seal(2, &body)
}

fn task_and_count(input: &mut Input, body: &mut Vec<u8>) {
    let child = |parent, place: usize| scramble(scramble(parent).wrapping_add(place as u64 + 1));
    let main = child(0, 0);
    let task = match input.below(8) {
        0 => 0,
        1 | 2 => main,
        place => child(main, place - 3),
    };
    body.push(0);
    body.extend(task.to_le_bytes());
    body.push(input.below(6) as u8);
}
