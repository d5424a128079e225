use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use runq_exec::tag::Tags;
use runq_exec::time::{ManualClock, sleep};
use runq_exec::{Executor, Strip, yield_now};
use runq_exec_tests::with_deadline;

#[test]
fn the_hook_is_asked_only_when_nothing_else_is_ready() {
    with_deadline(|| {
        let (trace, tags) = (Rc::new(RefCell::new(String::new())), Tags::new());
        let (hook_trace, hook_tags) = (trace.clone(), tags.clone());
        let executor = Executor::builder()
            .on_idle(move || {
                hook_trace.borrow_mut().push('i');
                let tags = hook_tags.clone();
                Some(Strip::from_future(async move {
                    assert_eq!(tags.signal(&()), 1)
                }))
            })
            .build();
        executor.block_on(async {
            for _ in 0..2 {
                trace.borrow_mut().push('a');
                yield_now().await;
                trace.borrow_mut().push('b');
                tags.wait(()).await;
            }
        });
        assert_eq!(trace.take(), "abiabi");
    });
}

#[test]
fn a_hook_that_always_has_work_does_not_starve_a_sleep() {
    with_deadline(|| {
        let asked = Rc::new(Cell::new(0));
        let count = asked.clone();
        let hook = move || {
            count.set(count.get() + 1);
            Some(Strip::new(|| None))
        };
        let executor = Executor::builder().on_idle(hook).build();
        executor.block_on(async {
            while asked.get() < 2 {
                sleep(Duration::from_millis(10)).await;
            }
        });
    });
}

#[test]
fn a_hook_may_advance_the_clock_instead_of_returning_a_strip() {
    with_deadline(|| {
        let clock = ManualClock::new();
        let (start, hand) = (clock.now(), clock.clone());
        let hook = move || {
            hand.advance(Duration::from_secs(3_600));
            None
        };
        let executor = Executor::builder()
            .clock(clock.clone())
            .on_idle(hook)
            .build();
        executor.block_on(async { sleep(Duration::from_secs(3_600)).await });
        assert_eq!(clock.now() - start, Duration::from_secs(3_600));
    });
}

#[test]
fn an_advance_on_another_thread_ends_the_sleep_that_follows_the_hook() {
    with_deadline(|| {
        let (clock, hour) = (ManualClock::new(), Duration::from_secs(3_600));
        let mut hand = Some(clock.clone());
        let hook = move || {
            let hand = hand.take()?;
            std::thread::spawn(move || hand.advance(hour));
            None
        };
        let executor = Executor::builder()
            .clock(clock.clone())
            .on_idle(hook)
            .build();
        let due = clock.now() + hour;
        executor.block_on(runq_exec::time::sleep_until(due));
        assert_eq!(clock.now(), due);
    });
}
