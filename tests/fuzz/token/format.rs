//! Format 1 of replay tokens, written apart from the library's code. The format never changes.

use crate::input::Input;

const MAX_LEN: usize = 200;
const TOPICS: u8 = 18;
const NUMBERED: u8 = 0xff;
const WORD: u128 = u32::MAX as u128;

pub fn scramble(mut bits: u64) -> u64 {
    for (shift, factor) in [
        (30, 0xbf58_476d_1ce4_e5b9),
        (27, 0x94d0_49bb_1331_11eb),
        (31, 1),
    ] {
        bits = (bits ^ (bits >> shift)).wrapping_mul(factor);
    }
    bits
}

/// `body` as a token with a true checksum, and whether that is well formed.
pub fn seal_and_judge(body: &[u8]) -> (String, Option<bool>) {
    let text = seal(1, body);
    let is_valid = text.len() <= MAX_LEN && recognise(body).is_some();
    (text, Some(is_valid))
}

/// Both formats have the same checksum and digits.
pub fn seal(format: u8, body: &[u8]) -> String {
    let sum = body.iter().fold(0_u64, |sum, &byte| {
        scramble(sum.wrapping_add(u64::from(byte) + 1))
    });
    let bytes = [body, &sum.to_le_bytes()[..2]].concat();
    let bit = |place: usize| {
        bytes
            .get(place / 8)
            .map_or(0, |byte| byte >> (place % 8) & 1)
    };
    let mut text = format!("runq{format}-");
    for start in (0..bytes.len() * 8).step_by(5) {
        let digit: u8 = (0..5).map(|place| bit(start + place) << place).sum();
        text.push(char::from(if digit < 26 {
            b'a' + digit
        } else {
            b'2' + digit - 26
        }));
    }
    text
}

fn recognise(mut body: &[u8]) -> Option<()> {
    let body = &mut body;
    number(body, WORD)?;
    number(body, u64::MAX.into())?;
    if body.first() == Some(&NUMBERED) {
        *body = &body[1..];
        return (number(body, usize::MAX as u128)? > 0 && body.is_empty()).then_some(());
    }
    while let Some(&kind) = body.split_off_first() {
        body.split_off(..4)?;
        number(body, WORD)?;
        if kind >= 2 + TOPICS {
            return None;
        } else if kind == 1 {
            body.split_off(..4)?;
        }
        if kind > 0 {
            number(body, WORD)?;
        }
    }
    Some(())
}

fn number(body: &mut &[u8], max: u128) -> Option<u128> {
    let last = body.iter().take(10).position(|&byte| byte < 0x80)?;
    let digits = body.split_off(..=last)?.iter().rev();
    Some(digits.fold(0, |sum, &byte| sum << 7 | u128::from(byte & 0x7f))).filter(|&sum| sum <= max)
}

/// Deviations that name tasks which the programs have. Random words would name none.
pub fn sound_body(input: &mut Input) -> Vec<u8> {
    let mut body = vec![0, input.below(128) as u8];
    if input.below(8) == 0 {
        body.extend([NUMBERED, 1 + input.below(8) as u8]);
        return body;
    }
    while !input.rest().is_empty() && body.len() < 108 {
        let kind = input.below(usize::from(TOPICS) + 8).saturating_sub(6) as u8;
        body.push(kind);
        task_and_count(input, &mut body);
        match (kind, input.below(8)) {
            (0, _) => {}
            (1, _) => task_and_count(input, &mut body),
            (_, 7) => body.extend([0xff, 0xff, 0xff, 0xff, 0x0f]),
            (_, answer) => body.push(answer as u8),
        }
    }
    body
}

/// A task is named by its parent and its place among that one's children.
fn task_and_count(input: &mut Input, body: &mut Vec<u8>) {
    let child = |parent: u32, place: usize| {
        scramble((u64::from(parent) << 32 | place as u64) ^ 0x5bd1_e995) as u32
    };
    let main = child(0, 0);
    let task = match input.below(8) {
        0 => 0,
        1 | 2 => main,
        place => child(main, place - 3),
    };
    body.extend(task.to_le_bytes());
    body.push(input.below(6) as u8);
}
