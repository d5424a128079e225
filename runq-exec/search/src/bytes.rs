//! The pieces of a token's bytes, and of `wire`'s. A number is LEB128, and the rest are little-endian.

use crate::rng::scramble;

/// Stable across releases and platforms, unlike std's hashers.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    let absorb = |hash: u64, &byte: &u8| scramble(hash.wrapping_add(u64::from(byte) + 1));
    bytes.iter().fold(0, absorb)
}

pub(crate) fn write_number(out: &mut Vec<u8>, number: impl Into<u128>) {
    let mut number = number.into();
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub struct Reader<'a>(pub &'a [u8]);

impl Reader<'_> {
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn number<N: TryFrom<u128>>(&mut self) -> Option<N> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number.try_into().ok();
            }
        }
        None
    }
}
