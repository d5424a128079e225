//! What tasks ask the four outside threads to do to them.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};

use crate::tally;

type Chore = Box<dyn FnOnce() + Send>;

/// `None` dismisses one thread.
static QUEUE: Mutex<VecDeque<Option<Chore>>> = Mutex::new(VecDeque::new());
static POSTED: Condvar = Condvar::new();

/// Has another thread run `chore` before the round ends.
pub fn post(name: &'static str, chore: impl FnOnce() + Send + 'static) {
    tally::count(name);
    push(Some(Box::new(chore)));
}

/// Ends one `serve`, after the chores that have been posted.
pub fn dismiss_one() {
    push(None);
}

fn push(entry: Option<Chore>) {
    QUEUE.lock().unwrap().push_back(entry);
    POSTED.notify_one();
}

/// Runs the oldest chore, if there is one. No thread may have been dismissed yet.
pub fn run_one() {
    let entry = QUEUE.lock().unwrap().pop_front();
    if let Some(chore) = entry {
        chore.expect("dismissed too early")();
    }
}

/// Runs chores until dismissed.
pub fn serve() {
    while let Some(chore) = next() {
        chore();
    }
}

fn next() -> Option<Chore> {
    let queue = POSTED.wait_while(QUEUE.lock().unwrap(), |queue| queue.is_empty());
    queue.unwrap().pop_front().flatten()
}
