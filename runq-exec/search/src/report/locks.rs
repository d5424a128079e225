//! Who is in the way of a task that waits for a lock.

use std::fmt::{self, Formatter};

use super::names::{Names, counted};
use crate::model::{Claim, LockKind, Place, Record, Share, Standing, TaskIndex};

/// `subject` stands for `task` in a sentence.
pub(super) fn write(
    f: &mut Formatter<'_>,
    record: &Record,
    names: &Names<'_>,
    task: TaskIndex,
    subject: &str,
) -> fmt::Result {
    for wait in record.lock_waits.iter().filter(|it| it.own.task == task) {
        let lock = match wait.kind {
            LockKind::Mutex => "a Mutex",
            LockKind::RwLock => "an RwLock",
            LockKind::Semaphore => "a Semaphore",
        };
        let wanted = match wait.own.share {
            Share::Permits(count) => format!("{} of {lock}", counted(count, "permit")),
            share => format!("{lock}{}", purpose(share)),
        };
        let at =
            (wait.own.places.first()).map_or(String::new(), |it| format!(" at {}", it.briefly()));
        writeln!(f, "      {subject} asks for {wanted}{at}")?;
        for (standing, claim) in &wait.others {
            let name = match claim.task == task {
                true => format!("{} itself", names.of(task)),
                false => names.of(claim.task),
            };
            writeln!(f, "        {name} {}", describe(*standing, claim))?;
        }
        if wait.unlisted > 0 {
            writeln!(f, "        and {} more hold it or are ahead", wait.unlisted)?;
        }
    }
    Ok(())
}

/// A guard may have moved to another task, so this says who took a lock, and not who has it.
fn describe(standing: Standing, claim: &Claim) -> String {
    let (what, pronoun) = match claim.share {
        Share::Permits(count) => (
            counted(count, "permit"),
            if count == 1 { "it" } else { "them" },
        ),
        share => (format!("it{}", purpose(share)), "it"),
    };
    let places = Vec::from_iter(claim.places.iter().map(Place::line)).join(" or ");
    let at = if places.is_empty() { "" } else { " at " };
    match standing {
        Standing::Holds => format!("took {what}{at}{places}, and has not released {pronoun}"),
        Standing::Granted => {
            format!("was granted {what}{at}{places}, and has not polled that future since")
        }
        Standing::Ahead => format!("is ahead in the queue, and asks for {what}{at}{places}"),
    }
}

fn purpose(share: Share) -> &'static str {
    match share {
        Share::Reading => " to read",
        Share::Writing => " to write",
        Share::Lock | Share::Permits(_) => "",
    }
}
