//! The bytes of a token of format 1.
//!
//! ```text
//! token = number(test) number(seed) (deviation* | 0xff number(schedule))
//! deviation = 0 poll | 1 poll poll | 2+topic task:4 number(ordinal) number(answer)
//! poll = task:4 number(poll)
//! ```

use crate::bytes::Reader;
use crate::model::{
    Contents, Deviation, Format, PollId, Question, Rules, Schedule, StableId, Topic,
};

const NUMBERED: u8 = 0xff;

pub(crate) fn read(mut input: Reader<'_>) -> Option<Contents> {
    let (test, seed) = (input.number()?, input.number()?);
    let schedule = if let [NUMBERED, rest @ ..] = input.0 {
        input.0 = rest;
        Schedule::Numbered(input.number().filter(|&number| number > 0)?)
    } else {
        let mut deviations = Vec::new();
        while !input.0.is_empty() {
            deviations.push(deviation(&mut input)?);
        }
        Schedule::Deviations(deviations)
    };
    let rules = Rules {
        format: Format::One,
        ..Rules::default()
    };
    input.0.is_empty().then_some(Contents {
        test,
        seed,
        rules,
        schedule,
    })
}

fn deviation(input: &mut Reader<'_>) -> Option<Deviation> {
    Some(match input.byte()? {
        kind @ (0 | 1) => Deviation::Hold {
            poll: poll(input)?,
            until: if kind == 1 { Some(poll(input)?) } else { None },
        },
        kind => Deviation::Answer {
            question: Question {
                topic: *Topic::ALL
                    .get(usize::from(kind - 2))
                    .filter(|&&topic| Format::One.asks_about(topic))?,
                task: task(input)?,
                ordinal: input.number()?,
            },
            answer: input.number()?,
        },
    })
}

fn poll(input: &mut Reader<'_>) -> Option<PollId> {
    Some(PollId {
        task: task(input)?,
        number: input.number()?,
    })
}

fn task(input: &mut Reader<'_>) -> Option<StableId> {
    Some(StableId(u32::from_le_bytes(input.array()?).into()))
}
