//! Instants, and the manual clock.

use std::sync::mpsc;
use std::time::Duration;

use runq_exec::time::{Instant, ManualClock, sleep};
use runq_exec_tests::with_deadline;

use crate::support::{Manual, ms};

#[test]
fn now_and_elapsed_read_the_executors_clock() {
    let time = Manual::new();
    time.ex.block_on(async {
        let start = Instant::now();
        assert_eq!((start, start.elapsed()), (time.clock.now(), ms(0)));
        time.clock.advance(ms(5000));
        assert_eq!(start.elapsed(), ms(5000));
    });
}

#[test]
fn outside_an_executor_now_is_the_systems_time() {
    let before = std::time::Instant::now();
    let now = Instant::now();
    assert!((before..=std::time::Instant::now()).contains(&now.into_std()));
    assert_eq!(Instant::from(std::time::Instant::from(now)), now);
}

#[test]
fn sums_and_differences_saturate() {
    let early = Instant::now();
    let late = early + ms(3);
    assert_eq!((late - early, early - late), (ms(3), ms(0)));
    assert_eq!(late - ms(3), early);
    assert_eq!(early.checked_duration_since(late), None);
    assert_eq!(early.checked_add(Duration::MAX), None);
    assert_eq!(early + Duration::MAX, late + Duration::MAX + ms(1));
}

#[test]
fn an_advance_from_another_thread_always_rouses_the_executor() {
    const ROUNDS: usize = 2000;
    with_deadline(|| {
        let time = Manual::new();
        let (clock, start) = (time.clock.clone(), time.clock.now());
        let (ask, asked) = mpsc::channel();
        let host = std::thread::spawn(move || asked.iter().for_each(|step| clock.advance(step)));
        time.ex.block_on(async move {
            for _ in 0..ROUNDS {
                let sleep = sleep(ms(60_000));
                // The first advance is too short, so the executor has to watch the clock again.
                ask.send(ms(1)).unwrap();
                ask.send(ms(59_999)).unwrap();
                sleep.await;
            }
        });
        host.join().unwrap();
        assert_eq!(time.clock.now() - start, ms(60_000) * ROUNDS as u32);
    });
}

#[test]
fn one_advance_serves_every_executor_on_the_clock() {
    with_deadline(|| {
        let clock = ManualClock::new();
        let (made, all_made) = mpsc::channel();
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    Manual::on(clock.clone()).ex.block_on(async {
                        let (start, sleep) = (Instant::now(), sleep(ms(3_600_000)));
                        made.send(()).unwrap();
                        sleep.await;
                        assert_eq!(start.elapsed(), ms(3_600_000));
                    });
                });
            }
            all_made.iter().take(2).for_each(drop);
            clock.advance(ms(3_600_000));
        });
    });
}
