//! What clients saw of one key, and whether a single copy of it could have shown them that.

use std::cell::{Cell, RefCell};

use crate::cluster;

#[derive(Default)]
pub struct History {
    /// Counts the starts and ends of calls.
    clock: Cell<u32>,
    calls: RefCell<Vec<Call>>,
}

#[derive(Clone, Debug)]
struct Call {
    action: Action,
    start: u32,
    end: u32,
}

#[derive(Clone, Debug)]
enum Action {
    Put(String),
    Got(Option<String>),
}

impl History {
    pub async fn put(&self, node: &str, value: &str) {
        let start = self.tick();
        let outcome = cluster::put(node, value).await;
        // A write that failed may take effect at any later time, even after every read.
        let end = outcome.map_or(u32::MAX, |()| self.tick());
        self.record(Action::Put(value.to_owned()), start, end);
    }

    /// Says whether the read succeeded.
    pub async fn get(&self, node: &str) -> bool {
        let start = self.tick();
        let outcome = cluster::get(node).await;
        outcome
            .map(|value| self.record(Action::Got(value), start, self.tick()))
            .is_ok()
    }

    #[track_caller]
    pub fn assert_linearizable(&self) {
        let calls = self.calls.borrow();
        assert!(can_follow(None, &calls), "no order explains {calls:?}");
    }

    fn tick(&self) -> u32 {
        self.clock.replace(self.clock.get() + 1)
    }

    fn record(&self, action: Action, start: u32, end: u32) {
        self.calls.borrow_mut().push(Call { action, start, end });
    }
}

/// Tries as the next call each one that began before any had ended.
fn can_follow(value: Option<&str>, calls: &[Call]) -> bool {
    let Some(first_end) = calls.iter().map(|call| call.end).min() else {
        return true;
    };
    let mut candidates = (0..calls.len()).filter(|&index| calls[index].start < first_end);
    candidates.any(|index| {
        let mut rest = calls.to_vec();
        match rest.remove(index).action {
            Action::Put(new) => can_follow(Some(&new), &rest),
            Action::Got(seen) => seen.as_deref() == value && can_follow(value, &rest),
        }
    })
}

#[test]
fn only_histories_of_a_single_copy_are_accepted() {
    let call = |action, start, end| Call { action, start, end };
    let put = |value: &str, start, end| call(Action::Put(value.into()), start, end);
    let got = |value: &str, start, end| call(Action::Got(Some(value.into())), start, end);
    let after_old = |calls: &[Call]| can_follow(Some("old"), calls);
    assert!(after_old(&[
        put("new", 0, 9),
        got("old", 1, 2),
        got("new", 3, 4)
    ]));
    assert!(after_old(&[put("new", 0, u32::MAX), got("old", 1, 2)]));
    assert!(!after_old(&[
        put("new", 0, 9),
        got("new", 1, 2),
        got("old", 3, 4)
    ]));
    assert!(!after_old(&[put("new", 0, 1), got("old", 2, 3)]));
    assert!(!after_old(&[got("new", 0, 1), put("new", 2, 3)]));
}
