//! The control messages of Guile's runqs.

use std::error::Error;
use std::fmt;

use super::public::Runq;
use crate::runq::strip::Strip;

/// A queue's answer to a [control message](Runq::control).
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Reply {
    /// The message asked for no answer.
    Done,
    /// The answer to `empty?`.
    Empty(bool),
    /// The answer to `length`.
    Length(usize),
}

/// A [control message](Runq::control) that a queue does not know, with the strips sent with it.
#[derive(Debug)]
pub struct NotUnderstood {
    message: String,
    strips: Vec<Strip>,
}

impl NotUnderstood {
    /// The message.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Hands back the message and the strips.
    pub fn into_parts(self) -> (String, Vec<Strip>) {
        (self.message, self.strips)
    }
}

impl fmt::Display for NotUnderstood {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a runq does not understand {:?}; it takes add!, enqueue!, push!, empty?, length and kill!",
            self.message
        )
    }
}

impl Error for NotUnderstood {}

impl Runq {
    /// Sends one of the messages of Guile's runqs.
    ///
    /// | Message | Effect | Reply |
    /// |---|---|---|
    /// | `add!`, `enqueue!` | [`add`](Self::add)s each strip | `Done` |
    /// | `push!` | [`push`](Self::push)es each strip in turn, so the last runs first | `Done` |
    /// | `empty?` | | `Empty` |
    /// | `length` | | `Length` |
    /// | `kill!` | [`kill`](Self::kill) | `Done` |
    ///
    /// The last three drop any strips sent with them.
    ///
    /// # Errors
    /// Any other message is handed back with its strips, except by a void queue, which ignores it.
    pub fn control(
        &self,
        message: &str,
        strips: impl IntoIterator<Item = Strip>,
    ) -> Result<Reply, NotUnderstood> {
        let strips = strips.into_iter();
        match message {
            "add!" | "enqueue!" => strips.for_each(|strip| self.add(strip)),
            "push!" => strips.for_each(|strip| self.push(strip)),
            "empty?" => return Ok(Reply::Empty(self.is_empty())),
            "length" => return Ok(Reply::Length(self.len())),
            "kill!" => self.kill(),
            _ if self.is_closed() => {}
            _ => {
                return Err(NotUnderstood {
                    message: message.into(),
                    strips: strips.collect(),
                });
            }
        }
        Ok(Reply::Done)
    }
}
