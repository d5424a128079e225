//! Replay tokens. Every later release must read what this one writes.
//!
//! Format 1 is `runq1-` and then unpadded base 32, in lower case and low bits first, of these
//! bytes. A word is four
//! bytes, little-endian, and a number is LEB128.
//!
//! ```text
//! token = number(test) number(seed) (deviation* | 0xff number(schedule)) checksum:2
//! deviation = 0 poll | 1 poll poll | 2+topic word(task) number(ordinal) number(answer)
//! poll = word(task) number(poll)
//! ```

use std::fmt;
use std::sync::LazyLock;

use data_encoding::{BitOrder, Encoding, Specification};

use super::schedule::{Deviation, PollId, Question, StableId, Topic};
use crate::dice::scramble;

const PREFIX: &str = "runq";
const VERSION: &str = "1";
const SEARCH: u8 = 0xff;
/// No token that we write is longer.
pub(crate) const MAX_LEN: usize = 200;

static BASE_32: LazyLock<Encoding> = LazyLock::new(|| {
    let mut base = Specification::new();
    base.symbols.push_str("abcdefghijklmnopqrstuvwxyz234567");
    base.bit_order = BitOrder::LeastSignificantFirst;
    base.encoding().expect("there are 32 different digits")
});

#[derive(Clone, PartialEq, Debug)]
pub(crate) struct Token {
    /// The hash of the test's name, or zero outside the test attribute.
    pub test: u32,
    /// The seed of `sim::random`, or of the search.
    pub seed: u64,
    pub schedule: Schedule,
}

#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Schedule {
    Deviations(Vec<Deviation>),
    /// For one with too many deviations to write down: its number in the search from the seed.
    Numbered(usize),
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Writer(Vec::new());
        out.number(self.test.into());
        out.number(self.seed);
        match &self.schedule {
            Schedule::Deviations(all) => all.iter().for_each(|one| out.deviation(one)),
            Schedule::Numbered(number) => {
                out.0.push(SEARCH);
                out.number(*number as u64);
            }
        }
        out.0.extend(checksum(&out.0));
        write!(f, "{PREFIX}{VERSION}-{}", BASE_32.encode(&out.0))
    }
}

impl Token {
    /// Takes any case, and the spaces, line breaks and quotes that pasting adds.
    pub fn parse(text: &str) -> Result<Self, String> {
        let refuse = |why: &str| {
            let shown: String = text.chars().take(MAX_LEN + 20).collect();
            format!("{shown:?} is not a replay token: {why}")
        };
        let is_padding = |c: &char| c.is_whitespace() || "\"'`".contains(*c);
        let kept = text.chars().filter(|c| !is_padding(c)).take(MAX_LEN + 1);
        let clean = kept.collect::<String>().to_ascii_lowercase();
        let rest = clean.strip_prefix(PREFIX);
        let Some((version, digits)) = rest.and_then(|rest| rest.split_once('-')) else {
            return Err(refuse("one starts with `runq1-`"));
        };
        if version != VERSION {
            let why = format!("its format is {version:?}, and this release reads format {VERSION}");
            return Err(refuse(&why));
        }
        if clean.len() > MAX_LEN {
            return Err(refuse(&format!("none is over {MAX_LEN} characters long")));
        }
        Self::decode(digits).ok_or_else(|| refuse("it has been cut short or altered"))
    }

    fn decode(text: &str) -> Option<Self> {
        let bytes = BASE_32.decode(text.as_bytes()).ok()?;
        let (body, sum) = bytes.split_last_chunk()?;
        if *sum != checksum(body) {
            return None;
        }
        let mut input = Reader(body);
        let (test, seed) = (input.number()?, input.number()?);
        let schedule = if let [SEARCH, rest @ ..] = input.0 {
            input.0 = rest;
            Schedule::Numbered(input.number().filter(|&number| number > 0)?)
        } else {
            let mut deviations = Vec::new();
            while !input.0.is_empty() {
                deviations.push(input.deviation()?);
            }
            Schedule::Deviations(deviations)
        };
        input.0.is_empty().then_some(Self {
            test,
            seed,
            schedule,
        })
    }
}

/// Stable across releases and platforms, unlike std's hashers.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    let absorb = |hash: u64, &byte: &u8| scramble(hash.wrapping_add(u64::from(byte) + 1));
    bytes.iter().fold(0, absorb)
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    (hash(bytes) as u16).to_le_bytes()
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn poll(&mut self, poll: PollId) {
        self.0.extend(poll.task.0.to_le_bytes());
        self.number(poll.number.into());
    }

    fn deviation(&mut self, deviation: &Deviation) {
        match *deviation {
            Deviation::Hold { poll, until } => {
                self.0.push(until.is_some().into());
                self.poll(poll);
                until.into_iter().for_each(|until| self.poll(until));
            }
            Deviation::Answer { question, answer } => {
                self.0.push(2 + question.topic as u8);
                self.0.extend(question.task.0.to_le_bytes());
                self.number(question.ordinal.into());
                self.number(answer.into());
            }
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn number<N: TryFrom<u128>>(&mut self) -> Option<N> {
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

    fn task(&mut self) -> Option<StableId> {
        let word = self.0.split_off(..4)?.try_into().ok()?;
        Some(StableId(u32::from_le_bytes(word)))
    }

    fn poll(&mut self) -> Option<PollId> {
        Some(PollId {
            task: self.task()?,
            number: self.number()?,
        })
    }

    fn deviation(&mut self) -> Option<Deviation> {
        Some(match self.byte()? {
            kind @ (0 | 1) => Deviation::Hold {
                poll: self.poll()?,
                until: if kind == 1 { Some(self.poll()?) } else { None },
            },
            kind => Deviation::Answer {
                question: Question {
                    topic: *Topic::ALL.get(usize::from(kind - 2))?,
                    task: self.task()?,
                    ordinal: self.number()?,
                },
                answer: self.number()?,
            },
        })
    }
}
