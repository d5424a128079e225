use std::future::{pending, ready};
use std::pin::{Pin, pin};

use runq_exec::{Executor, join, select, try_join};
use runq_exec_tests::{DropCounter, Gate, HeapUse, Log, Panic, catch_panic, yield_times};

use crate::run;

async fn winner_of_three() -> usize {
    select! { n = ready(0) => n, n = ready(1) => n, n = ready(2) => n }
}

async fn winners(count: usize) -> Vec<usize> {
    let mut winners = Vec::new();
    for _ in 0..count {
        winners.push(winner_of_three().await);
    }
    winners
}

#[test]
fn a_value_that_does_not_match_disables_its_branch() {
    run(async || {
        // `ready` panics if it is polled again.
        let winner = select! {
            Some(n) = ready(None) => n,
            1 | 2 = ready(3) => 1,
            () = yield_times(3) => 2,
        };
        assert_eq!(winner, 2);
        let winner = select! { Ok(()) = ready(Err(())) => 1, else => 2 };
        assert_eq!(winner, 2);
        assert_eq!(select! { else => 3 }, 3);
    });
}

#[test]
fn patterns_bind_in_every_mode() {
    run(async || {
        let text = || ready(Some(String::from("a")));
        let moved = select! { Some(mut text) = text() => { text.push('b'); text } };
        let borrowed = select! { Some(ref mut text) = text() => { text.push('c'); text.clone() } };
        let copied = select! { &n = ready(&4) => n };
        assert_eq!((&*moved, &*borrowed, copied), ("ab", "ac", 4));
    });
}

#[test]
fn guards_come_first_and_a_disabled_future_is_made_but_not_polled() {
    run(async || {
        let log = Log::new();
        let guard = |name, value| {
            log.push(name);
            value
        };
        let make = |name| {
            log.push(name);
            log.yielder(name, 1)
        };
        select! {
            () = make("a"), if guard("g", false) => log.push("A"),
            () = make("b"), if guard("h", true) => { log.push("B") },
            else => log.push("else"),
        }
        assert_eq!(log.take(), "g h a b b1 B");
    });
}

#[test]
fn with_every_branch_disabled_and_no_else_it_panics_at_the_callers_line() {
    let (line, stuck) = (line!(), async { select!(1 = ready(0) => {}) });
    let Panic { message, place } = catch_panic(|| runq_exec::block_on(stuck)).unwrap_err();
    assert_eq!(place, Some((file!().to_owned(), line)));
    assert!(message.contains("no `else` branch"), "{message}");
}

#[test]
fn futures_are_dropped_before_the_handler_runs() {
    run(async || {
        let (drops, mut list) = (DropCounter::new(), vec![1]);
        select! {
            biased;
            () = drops.track(async { list.push(2); pending().await }) => {}
            () = ready(()) => list.push(drops.count()),
        }
        assert_eq!(list, [1, 2, 1]);
    });
}

#[test]
fn a_borrowed_future_survives_and_handlers_steer_the_loop() {
    async fn count(limit: u32) -> Result<u32, u32> {
        let mut slow = pin!(yield_times(5));
        let mut rounds = 0;
        let rounds = loop {
            rounds += 1;
            select! {
                biased;
                () = &mut slow => break rounds,
                () = ready(()), if limit == 0 => return Ok(0),
                () = ready(()), if rounds == limit => ready(Err(rounds)).await?,
                () = ready(()) => continue,
            }
            unreachable!();
        };
        Ok(rounds)
    }
    let results = run(async || join!(count(0), count(3), count(9)));
    assert_eq!(results, (Ok(0), Err(3), Ok(6)));
}

#[test]
fn a_wake_reaches_any_branch() {
    run(async || {
        let (shut, gate) = (Gate::new(), Gate::new());
        let opener = gate.clone();
        runq_exec::spawn(async move { opener.open() });
        let winner = select! { () = shut.wait() => 0, () = gate.wait() => 1 };
        assert_eq!((winner, gate.polls()), (1, 2));
    });
}

#[test]
fn no_branch_starves_however_many_selects_share_a_loop() {
    for selects in 1..=6 {
        let winners = run(async move || winners(300 * selects).await);
        for place in 0..selects {
            let mut wins = [0; 3];
            for &winner in winners[place..].iter().step_by(selects) {
                wins[winner] += 1;
            }
            assert!(wins.iter().all(|n| (60..140).contains(n)), "{wins:?}");
        }
    }
}

#[test]
fn every_executor_draws_the_same_order() {
    let first = Executor::fair().block_on(winners(50));
    let outside = futures::executor::block_on(winners(50));
    assert!((0..3).all(|branch| outside.contains(&branch)));
    assert_eq!(Executor::exclusive().block_on(winners(50)), first);
}

#[test]
fn sixty_four_branches_can_each_win_or_be_joined() {
    macro_rules! check {
        ($($n:literal)*) => {
            let mut seen = 0_u64;
            for _ in 0..1000 {
                seen |= 1 << select! { $(n = ready($n) => n,)* else => unreachable!() };
            }
            assert_eq!(seen, u64::MAX);
            let all = join!($(async { yield_times($n).await; $n }),*);
            assert!(matches!(all, ($($n),*)));
        };
    }
    run(async || {
        check!(
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
            32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60
            61 62 63
        );
    });
}

#[test]
fn the_macros_nest_are_send_and_allocate_nothing() {
    async fn nested() -> usize {
        select! {
            never = pending::<std::convert::Infallible>() => match never {},
            (a, ()) = async { join!(winner_of_three(), yield_times(2)) } => select! {
                Ok((b,)) = async { try_join!(ready(Ok::<_, ()>(10))) } => a + b,
            },
        }
    }
    let executor = Executor::fair();
    executor.block_on(Box::pin(nested()) as Pin<Box<dyn Future<Output = usize> + Send>>);
    let heap = HeapUse::of(|| assert!((10..13).contains(&executor.block_on(nested()))));
    assert_eq!(heap.allocations, 0);
}

#[test]
fn a_future_takes_its_room_once() {
    let big = || ready([0_u8; 4096]);
    let selecting = async {
        select! { _ = big() => {} () = pending() => {} }
    };
    let joining = async { join!(big(), ready(())) };
    let sizes = [size_of_val(&selecting), size_of_val(&joining)];
    assert!(sizes.iter().all(|&size| size < 4096 + 256), "{sizes:?}");
}

#[test]
fn cfg_leaves_a_branch_out() {
    use std::future::ready;
    let winners = runq_exec::block_on(async {
        let kept = runq_exec::select! {
            biased;
            #[cfg(not(test))]
            missing = no_such_future(), if no_such_guard => { missing }
            #[cfg(test)]
            n = ready(1), if false => { n },
            #[cfg(test)]
            n = ready(2) => n,
            n = ready(3) => n,
            #[cfg(not(test))]
            missing = no_such_future() => missing
        };
        let none = runq_exec::select! {
            #[cfg(not(test))]
            n = ready(1) => n,
            else => 0,
        };
        (kept, none)
    });
    assert_eq!(winners, (2, 0));
}
