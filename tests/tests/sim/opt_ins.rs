//! Mishaps that correct code may rely on not meeting: absent by default, found when asked for.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::task::Poll;

use runq_exec::sim::{self, FailureKind, Sim};
use runq_exec::tag::Tags;
use runq_exec::time::{self, sleep, timeout};
use runq_exec::{Group, join, scope, select, spawn, spawn_blocking, yield_now};
use runq_exec_tests::{Log, WakerSlot, yield_times};

use crate::support::{SECOND, assert_says, every_log, found_and_replayed, sim};

#[track_caller]
fn needs<F>(opt_in: fn(Sim) -> Sim, test: fn() -> F, kind: FailureKind, deviation: &str)
where
    F: Future<Output = ()>,
{
    assert!(sim().exhaustive().check(test).unwrap().is_complete());
    opt_in(sim()).schedules(1).check(test).unwrap();
    for search in [sim(), sim().exhaustive()] {
        let failure = found_and_replayed(opt_in(search), test);
        assert_eq!(
            (failure.kind(), failure.deviations()),
            (kind, 1),
            "{failure}"
        );
        assert_says(&failure, &[deviation]);
        let without = sim().replay(failure.token()).check(test).unwrap_err();
        assert_eq!(without.kind(), kind);
    }
}

#[test]
fn time_can_pass_while_tasks_are_ready() {
    let test = || async { timeout(SECOND, yield_times(3)).await.unwrap() };
    needs(Sim::time_passes, test, FailureKind::Panic, "let time pass");
}

#[test]
fn a_task_can_be_polled_without_a_wake() {
    let test = || async {
        let mut nap = std::pin::pin!(sleep(SECOND));
        assert!(futures::poll!(&mut nap).is_pending());
        let mut was_polled = false;
        poll_fn(|_| match std::mem::replace(&mut was_polled, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
        assert!(futures::poll!(nap).is_ready());
    };
    needs(
        Sim::spurious_polls,
        test,
        FailureKind::Panic,
        "nothing has woken it",
    );
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_future_that_keeps_its_first_waker_hangs_with_new_ones() {
    let test = || async {
        let slot = WakerSlot::new();
        let (first, mut polls) = (slot.clone(), 0);
        spawn(async move {
            sleep(SECOND).await;
            first.get().wake();
        });
        poll_fn(|cx| {
            polls += 1;
            if polls == 1 {
                slot.set(cx.waker());
                cx.waker().wake_by_ref();
            }
            if polls < 3 {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        })
        .await;
    };
    needs(Sim::new_wakers, test, FailureKind::Deadlock, "a new waker");
}

#[test]
fn a_marked_future_is_cancelled_at_each_await_in_turn() {
    let test = async |log: Log| log.push(sim::cancellable(log.yielder("a", 3)).await.is_some());
    let all = ["a1 a2 a3 true", "a1 false", "a1 a2 false"];
    assert_eq!(every_log(sim(), test), all);
    let log = Log::new();
    sim().schedules(3).check(|| test(log.clone())).unwrap();
    assert_eq!(log.take(), all.join(" "));
    runq_exec::block_on(test(log.clone()));
    assert_eq!(log.take(), all[0]);

    let failure = found_and_replayed(sim(), || async {
        let is_torn = Cell::new(false);
        sim::cancellable(async {
            yield_now().await;
            is_torn.set(true);
            yield_now().await;
            is_torn.set(false);
        })
        .await;
        assert!(!is_torn.get());
    });
    assert_eq!((failure.schedules(), failure.deviations()), (3, 1));
}

#[test]
fn the_crates_own_futures_survive_every_mishap_together() {
    let search = sim()
        .time_passes()
        .spurious_polls()
        .new_wakers()
        .forbid_leaks();
    let summary = search.schedules(1500).check(|| async {
        let (tags, group) = (Tags::new(), Group::builder().build());
        let (wait, stuck) = (tags.wait(1), group.spawn(pending::<()>()));
        let mut set = runq_exec::task::JoinSet::new();
        set.spawn(sleep(2 * SECOND));
        set.spawn(yield_times(2));
        group.spawn(async move {
            let mut ticks = time::interval(SECOND);
            for _ in 0..3 {
                ticks.tick().await;
            }
            tags.signal(&1);
            stuck.abort();
        });
        join!(
            wait,
            group.join(),
            time::advance(SECOND),
            async { while set.join_next().await.is_some() {} },
            async { spawn_blocking(|| ()).await.unwrap() },
            async {
                select! { () = sleep(SECOND) => {}, () = pending() => {} }
            },
            scope(async |s| s.spawn(sleep(SECOND)).await),
            yield_times(3),
        );
    });
    summary.unwrap();
}
