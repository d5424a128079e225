use std::cell::Cell;
use std::future::{pending, ready};
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Waker};
use std::time::Duration;

use futures::stream::{self, FuturesUnordered};
use futures::{AsyncReadExt, StreamExt};
use runq_exec::net::UnixStream;
use runq_exec::time::{sleep, timeout};
use runq_exec::{Executor, consume_budget, join, scope, select, spawn};
use runq_exec_tests::with_deadline;

use crate::run;

const BUDGET: usize = 128;

async fn spend_for_ever(count: &Cell<usize>) {
    loop {
        consume_budget().await;
        count.set(count.get() + 1);
    }
}

#[test]
fn a_spent_budget_gives_way_on_fair_and_exclusive_executors() {
    for make in [Executor::fair, Executor::exclusive] {
        with_deadline(move || {
            let (executor, count) = (make(), Rc::new(Cell::new(0)));
            let (spent, seen) = (count.clone(), count.clone());
            executor.spawn(async move { spend_for_ever(&spent).await });
            let neighbour = executor.spawn(async move { seen.get() });
            assert_eq!(executor.block_on(neighbour).unwrap(), BUDGET);
        });
    }
}

#[test]
fn there_is_no_budget_under_a_waker_that_wakes_nothing() {
    fn finishes_in_one_poll() -> bool {
        let spender = pin!(async {
            for _ in 0..10 * BUDGET {
                select! { () = consume_budget() => {} }
            }
        });
        let mut cx = Context::from_waker(Waker::noop());
        spender.poll(&mut cx).is_ready()
    }
    assert!(finishes_in_one_poll());
    run(async || {
        for _ in 0..BUDGET {
            consume_budget().await;
        }
        assert!(finishes_in_one_poll());
    });
}

#[test]
fn a_spent_budget_does_not_hand_a_biased_select_to_a_later_branch() {
    run(async || {
        let neighbour = spawn(async {});
        while !neighbour.is_finished() {
            select! {
                biased;
                () = consume_budget() => {}
                () = ready(()) => panic!("the first branch is always ready"),
            }
        }
    });
}

#[test]
fn a_branch_that_spends_the_whole_budget_starves_no_other() {
    run(async || {
        let count = Cell::new(0);
        for _ in 0..20 {
            select! {
                () = spend_for_ever(&count) => unreachable!(),
                () = consume_budget() => {}
            }
        }
        let done = Cell::new(false);
        let greedy = async {
            count.set(0);
            while !done.get() {
                consume_budget().await;
                count.set(count.get() + 1);
            }
        };
        join!(greedy, async {
            consume_budget().await;
            done.set(true);
        });
        assert!(count.get() <= BUDGET + 1);
    });
}

/// Runs `forever` under the waker of a `FuturesUnordered`, until a neighbour has had a turn.
fn gives_way_in_a_combinator(forever: impl AsyncFn() + Send + 'static) {
    with_deadline(move || {
        for executor in [Executor::fair(), Executor::exclusive()] {
            let mut set = FuturesUnordered::from_iter([forever()]);
            executor.block_on(async {
                let neighbour = spawn(async {});
                select! {
                    biased;
                    ended = neighbour => ended.unwrap(),
                    _ = set.next() => unreachable!(),
                }
            });
        }
    });
}

#[test]
fn every_source_gives_way_in_a_combinator() {
    gives_way_in_a_combinator(async || spend_for_ever(&Cell::new(0)).await);
    gives_way_in_a_combinator(async || {
        // At its end, a socket is always ready.
        let (mut ended, _) = UnixStream::pair().unwrap();
        while ended.read(&mut [0]).await.unwrap() == 0 {}
    });
    gives_way_in_a_combinator(async || {
        loop {
            sleep(Duration::ZERO).await
        }
    });
    gives_way_in_a_combinator(
        async || while timeout(Duration::ZERO, pending::<()>()).await.is_err() {},
    );
    gives_way_in_a_combinator(async || scope(async |_| spend_for_ever(&Cell::new(0)).await).await);
    gives_way_in_a_combinator(async || {
        loop {
            select! { biased; () = consume_budget() => {} () = ready(()) => {} }
        }
    });
}

#[test]
fn a_stream_of_short_futures_gives_way() {
    gives_way_in_a_combinator(async || {
        stream::repeat_with(consume_budget)
            .buffer_unordered(5000)
            .count()
            .await;
    });
}

#[test]
fn a_ready_future_wins_over_an_expired_timeout_in_a_combinator() {
    run(async || {
        let attempt = async |is_idle| match is_idle {
            true => pending().await,
            false => {
                for _ in 0..10 * BUDGET {
                    timeout(Duration::ZERO, consume_budget()).await.unwrap();
                }
            }
        };
        let mut set = FuturesUnordered::from_iter([true, true, false].map(attempt));
        assert_eq!(set.next().await, Some(()));
    });
}

#[test]
fn another_block_on_inside_a_task_gets_past_the_budget() {
    with_deadline(|| {
        let spend = async || {
            for _ in 0..10 * BUDGET {
                select! { () = sleep(Duration::ZERO) => {} }
            }
        };
        let nested =
            || futures::executor::block_on(FuturesUnordered::from_iter([spend(), spend()]).count());
        let ended = runq_exec::block_on(async {
            futures::executor::block_on(spend());
            nested()
        });
        assert_eq!(ended, 2);
    });
}
