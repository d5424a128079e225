//! What the attribute's options ask of the simulation.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::process::{ExitCode, Termination};
use std::rc::Rc;
use std::task::Poll;

use futures::task::LocalSpawnExt;
use runq_exec::pool::LocalPool;
use runq_exec::time::{Duration, Instant, sleep, timeout};
use runq_exec::{sim, spawn, yield_now};

const HOUR: Duration = Duration::from_secs(3600);
const MANY: usize = 100;

/// Passes in production's order only.
pub async fn race() {
    let task = spawn(async {});
    yield_now().await;
    assert!(task.is_finished(), "one yield was not enough");
}

/// Pending once, and woken by a task through the first waker that it was given.
async fn wait_carelessly() {
    let (is_set, mut has_begun) = (Rc::new(Cell::new(false)), false);
    poll_fn(|cx| {
        if std::mem::replace(&mut has_begun, true) {
            assert!(is_set.get(), "polled before the wake");
            return Poll::Ready(());
        }
        let (is_set, waker) = (is_set.clone(), cx.waker().clone());
        spawn(async move {
            is_set.set(true);
            waker.wake();
        });
        Poll::Pending
    })
    .await;
}

#[runq_exec::test]
async fn time_is_virtual() {
    let began = Instant::now();
    sleep(HOUR).await;
    assert_eq!(began.elapsed(), HOUR);
}

#[runq_exec::test]
fn time_is_virtual_in_a_plain_function() {
    LocalPool::new().run_until(async {
        let began = Instant::now();
        sleep(HOUR).await;
        assert_eq!(began.elapsed(), HOUR);
    });
}

#[runq_exec::test(real)]
async fn a_real_test_is_not_simulated() {
    assert!(!sim::is_active());
}

#[runq_exec::test(real)]
fn nor_is_a_real_plain_function() {
    assert!(!sim::is_active());
    runq_exec::block_on(race());
}

#[runq_exec::test(fixed)]
async fn the_default_is_productions_order_with_no_mishaps() {
    race().await;
    wait_carelessly().await;
}

#[runq_exec::test(schedules = 2 * MANY, seed = 0x7)]
#[should_panic(expected = "one yield was not enough")]
async fn schedules_are_searched() {
    race().await;
}

const fn pick<const A: u64, const B: u64>() -> u64 {
    10 * A + B
}

#[runq_exec::test(fixed, seed = pick::<1, 2>(), schedules = 100)]
#[should_panic(expected = "seed 12")]
async fn a_value_may_hold_a_comma() {
    race().await;
}

#[runq_exec::test(seed = if 1 < MANY { 3 } else { 0 } << 2, schedules = 1 << 7, fixed)]
#[should_panic(expected = "seed 12")]
async fn a_value_may_compare_and_shift() {
    race().await;
}

macro_rules! searched {
    ($name:ident, $option:meta, $seed:expr, $output:ty) => {
        #[runq_exec::test(fixed, $option, seed = $seed,)]
        #[should_panic(expected = "seed 12")]
        async fn $name() -> $output {
            race().await;
        }
    };
}

searched!(
    options_may_come_from_another_macro,
    schedules = 100,
    3 * 4,
    ()
);

#[runq_exec::test(exhaustive)]
#[should_panic(expected = "one yield was not enough")]
async fn exhaustive_searches() {
    race().await;
}

#[runq_exec::test(max_time = HOUR)]
#[should_panic(expected = "one yield was not enough")]
async fn a_time_limit_alone_searches() {
    race().await;
}

#[runq_exec::test(schedules = 100)]
#[should_panic(expected = "out of order")]
fn a_pool_is_searched_as_it_stands() {
    let (mut pool, last) = (LocalPool::new(), Rc::new(Cell::new(0)));
    for number in [1, 2] {
        let last = last.clone();
        let task = async move { last.set(number) };
        pool.spawner().spawn_local(task).unwrap();
    }
    pool.run();
    assert_eq!(last.get(), 2, "out of order");
}

#[runq_exec::test(foreign_wait = Duration::ZERO)]
#[should_panic(expected = "deadlock: no task can run")]
async fn a_deadlock_fails() {
    pending().await
}

#[runq_exec::test(max_steps = 50)]
#[should_panic(expected = "still running after 50 steps")]
async fn steps_are_limited() -> ! {
    loop {
        yield_now().await;
    }
}

#[runq_exec::test(forbid_leaks)]
#[should_panic(expected = "left 1 task alive")]
async fn leaks_can_be_forbidden() {
    spawn(pending::<()>());
}

#[runq_exec::test(schedules = 200, time_passes)]
#[should_panic(expected = "Elapsed")]
async fn time_can_pass() {
    timeout(HOUR, spawn(yield_now())).await.unwrap().unwrap();
}

#[runq_exec::test(schedules = 200, spurious_polls)]
#[should_panic(expected = "polled before the wake")]
async fn polls_can_be_spurious() {
    wait_carelessly().await;
}

#[cfg(target_pointer_width = "64")]
#[runq_exec::test(schedules = 200, new_wakers)]
#[should_panic(expected = "a new waker came")]
async fn wakers_can_be_new() {
    let waker = || poll_fn(|cx| Poll::Ready(cx.waker().data()));
    let first = waker().await;
    yield_now().await;
    assert_eq!(waker().await, first, "a new waker came");
}

#[runq_exec::test(exhaustive)]
#[should_panic(expected = "the test returned \"the second way\"")]
async fn an_error_in_any_schedule_fails() -> Result<(), &'static str> {
    [Ok(()), Err("the second way"), Ok(())][sim::choose(3)]
}

#[runq_exec::test(exhaustive)]
#[should_panic(expected = "the test returned ExitCode")]
fn so_does_an_exit_code() -> Result<ExitCode, ()> {
    Ok([ExitCode::SUCCESS, ExitCode::FAILURE][sim::choose(2)])
}

#[runq_exec::test]
#[should_panic(expected = "the test returned ExitCode")]
async fn so_does_an_opaque_type() -> impl Termination {
    ExitCode::FAILURE
}
