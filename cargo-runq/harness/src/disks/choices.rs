//! What a disk asks of the search, and tells its report.

use std::backtrace::Backtrace;
use std::io;

use runq_exec_search::model::{Event, Question, StopKind, Topic, Unsynced};
use runq_exec_search::wire;
use runq_exec_sim::run::{Frames, Recorder, places};

/// Why a call does not return.
pub enum Halt {
    Stop(StopKind),
    Error(io::Error),
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Error(error)
    }
}

/// A change that a cut may lose. Its question is that of the task that made it, so that it stays
/// the same as a schedule is shrunk.
pub struct Losable {
    question: Question,
    /// What it is and where it was made, in a final replay that may lose it. Otherwise empty.
    what: String,
}

wire! {
    struct Losable { question, what }
}

pub struct Choices<'a> {
    pub recorder: &'a mut Recorder,
    pub is_final_replay: bool,
    /// The points so far at which the process could have been stopped. `None` if it cannot be now.
    pub stop_points: Option<&'a mut Vec<Unsynced>>,
    /// What the disks had not synced before this call.
    pub unsynced: Unsynced,
}

impl Choices<'_> {
    /// Lets the search stop the process before a call.
    pub fn before(&mut self, call: &dyn Fn() -> String) -> Result<(), Halt> {
        let when = |this: &Self| format!("before the {}{}", call(), this.place());
        if let Some(kind) = self.offer_stop(Topic::Stop, &when) {
            return Err(Halt::Stop(kind));
        }
        self.note(call);
        Ok(())
    }

    pub fn offer_stop(&mut self, topic: Topic, when: &dyn Fn(&Self) -> String) -> Option<StopKind> {
        self.stop_points.as_mut()?.push(self.unsynced);
        let question = self.recorder.next_question(topic);
        let (kind, verb) = match self.recorder.answer(false, question, 3) {
            0 => return None,
            answer if answer == StopKind::Kill as usize => (StopKind::Kill, "kill the process"),
            _ => (StopKind::PowerCut, "cut the power"),
        };
        if self.is_final_replay {
            self.recorder.log_detail(format!("{verb} {}", when(self)));
        }
        Some(kind)
    }

    pub fn losable(&mut self, topic: Topic, what: &dyn Fn(&Self) -> String) -> Losable {
        let question = self.recorder.next_question(topic);
        let is_reported = self.is_final_replay && self.recorder.has_answer(question);
        let what = if is_reported {
            what(self)
        } else {
            String::new()
        };
        Losable { question, what }
    }

    /// Picks one of `options`, of which 0 keeps the change. For another, `part` says what of it is lost.
    pub fn ask(&mut self, of: &Losable, options: usize, part: &dyn Fn(usize) -> String) -> usize {
        let answer = self.recorder.answer(false, of.question, options);
        if answer > 0 && self.is_final_replay {
            (self.recorder).log_detail(format!("lose {}the {}", part(answer), of.what));
        }
        answer
    }

    pub fn note(&mut self, text: &dyn Fn() -> String) {
        if self.is_final_replay {
            self.recorder.log(Event::Note(text()));
        }
    }

    /// The line that has made the call, as the end of a sentence.
    pub fn place(&self) -> String {
        let frames = (self.is_final_replay).then(|| Frames::of(&Backtrace::force_capture()));
        let place = frames.as_ref().and_then(places::of_stop);
        place.map_or_else(String::new, |it| format!(", at {}", it.without_column()))
    }
}
