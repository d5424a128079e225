//! The operations on tags.

use std::task::Poll;

use runq_exec::tag::Wait;

use crate::tag_model::{Signal, Waiter};
use crate::wakers::{poll, spy};
use crate::world::{below, pick, with};

pub fn operate() {
    let table = with(|world| world.tags.table.clone());
    let (choice, set) = (below(8), below(256));
    let (tag, has) = (set % 8, move |tag: &usize| set >> tag & 1 == 1);
    let expect = |signal, tags| with(|world| world.tags.expect(signal, tags));
    match choice {
        0 => add(table.wait(tag), 1 << tag, false),
        1 => add(table.wait_any((0..8).filter(has)), set, false),
        2 => add(table.wait_where(has), set, true),
        3 => assert_eq!(expect(Signal::All, 1 << tag), table.signal(&tag)),
        4 => assert_eq!(expect(Signal::One, 1 << tag) == 1, table.signal_one(&tag)),
        5 => assert_eq!(expect(Signal::Where, set), table.signal_where(has)),
        _ => {
            let Some(index) = pick(|world| world.tags.waiters.len()) else {
                return;
            };
            let (wait, claim) = with(|world| {
                let waiter = &mut world.tags.waiters[index];
                (waiter.wait.take(), waiter.claim)
            });
            match (wait, claim) {
                (Some(wait), _) if choice == 6 => poll_wait(index, wait, claim),
                (Some(_dropped), Some((tag, true))) => _ = expect(Signal::One, tag),
                _ => {}
            }
        }
    }
    let lost = with(|world| world.tags.wakes_due.pop_front());
    assert_eq!(lost, None, "a tag's waiter was not woken");
}

fn add(wait: Wait<usize>, wanted: usize, is_predicate: bool) {
    let waiter = Waiter {
        wait: Some(wait),
        wanted,
        is_predicate,
        has_waker: false,
        claim: None,
    };
    with(|world| world.tags.waiters.push(waiter));
}

fn poll_wait(index: usize, mut wait: Wait<usize>, claim: Option<(usize, bool)>) {
    let waker = spy(move || {
        let due = with(|world| world.tags.wakes_due.pop_front());
        assert_eq!(Some(index), due, "a tag's waiter was woken out of turn");
    });
    match (poll(&mut wait, &waker), claim) {
        (Poll::Ready(tag), Some((tags, _))) if tags >> tag & 1 == 1 => {}
        (Poll::Pending, None) => with(|world| {
            let waiter = &mut world.tags.waiters[index];
            (waiter.wait, waiter.has_waker) = (Some(wait), true);
        }),
        (poll, claim) => panic!("a wait gave {poll:?}, but its claim is {claim:?}"),
    }
}
