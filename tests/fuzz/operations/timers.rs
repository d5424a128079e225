//! The operations on timers.

use std::time::Duration;

use runq_exec::Group;
use runq_exec::time::sleep_until;

use crate::wakers::{poll, spy};
use crate::world::{below, pick, with};

pub fn operate() {
    let Some(executor) = with(|world| world.executor.clone()) else {
        return;
    };
    let _entered = Group::try_current().is_none().then(|| executor.enter());
    let clock = with(|world| world.timers.clock.clone());
    let span = Duration::from_micros(below(8) as u64) * [1, 1000, 1 << 30][below(3)];
    let (choice, later) = (below(6), clock.now() + span);
    let index = match choice {
        0 => return clock.advance(span),
        1 | 2 => with(|world| {
            world.timers.sleeps.push(Some(sleep_until(later)));
            Some(world.timers.sleeps.len() - 1)
        }),
        _ => pick(|world| world.timers.sleeps.len()),
    };
    let Some(index) = index else { return };
    let Some(mut sleep) = with(|world| world.timers.sleeps[index].take()) else {
        return;
    };
    let mut is_pending = with(|world| world.timers.withdraw(index));
    match choice {
        4 => sleep.reset(later),
        5 => return,
        _ => {
            is_pending = poll(&mut sleep, &spy(move || fired(index))).is_pending();
            assert_eq!(is_pending, clock.now() < sleep.deadline());
        }
    }
    with(|world| {
        world
            .timers
            .pending
            .extend(is_pending.then_some((sleep.deadline(), index)));
        world.timers.sleeps[index] = Some(sleep);
    });
}

fn fired(index: usize) {
    with(|world| {
        let timers = &mut world.timers;
        // An executor that is dropped wakes all its timers.
        if world.executor.is_none() {
            return assert!(timers.withdraw(index), "sleep {index} owed no wake");
        }
        world.model.settle();
        let (deadline, first) = timers.pending.pop_first().expect("no sleep owed a wake");
        assert_eq!(index, first, "the left sleep fired in place of the right");
        assert!(deadline <= timers.clock.now(), "sleep {index} fired early");
    });
}
