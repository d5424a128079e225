use std::cell::Cell;
use std::future::ready;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Waker};

use runq_exec::{Executor, consume_budget, join, select, spawn};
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
fn there_is_no_budget_under_a_foreign_waker() {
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
