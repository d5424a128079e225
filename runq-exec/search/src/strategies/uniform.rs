//! Each ready task is as likely as any other to run next.

use super::odds::Odds;
use crate::model::Question;
use crate::strategy::{Ready, Strategy};

pub(super) struct Uniform(pub Odds);

impl Strategy for Uniform {
    fn pick(&mut self, ready: &[Ready]) -> usize {
        self.0.rng.below(ready.len() as u32) as usize
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        self.0.answer(question, options)
    }
}
