//! What timers allocate, and what they give back.

use runq_exec::time::{Instant, Sleep, sleep};
use runq_exec_tests::{CountingAllocator, HeapUse};

use crate::support::{Manual, Probe, ms};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn set(probe: &Probe, millis: u64) -> Sleep {
    let mut sleep = sleep(ms(millis));
    assert!(probe.poll(&mut sleep).is_pending());
    sleep
}

#[test]
fn setting_resetting_and_cancelling_allocate_nothing_once_warm() {
    let (time, probe) = (Manual::new(), Probe::default());
    let _entered = time.ex.enter();
    let mut sleeps = Vec::new();
    let mut round = || {
        sleeps.extend((1..=1000).map(|millis| set(&probe, millis)));
        for mut sleep in sleeps.drain(..) {
            sleep.reset(Instant::now() + ms(7));
        }
    };
    round();
    let heap = HeapUse::of(|| (0..100).for_each(|_| round()));
    assert_eq!((heap.allocations, probe.held()), (0, 0));
}

#[test]
fn a_crowd_of_timers_gives_its_memory_back() {
    let (time, probe) = (Manual::new(), Probe::default());
    let _entered = time.ex.enter();
    let heap = HeapUse::of(|| {
        let _sleeps: Vec<_> = (1..=100_000).map(|millis| set(&probe, millis)).collect();
        time.pass(ms(50_000));
    });
    assert_eq!(probe.wakes(), 50_000);
    assert!(heap.live_bytes < heap.peak_bytes / 100, "{heap:?}");
}

#[test]
fn a_sleep_that_outlives_its_executor_frees_the_rest() {
    let round = || {
        let (time, probe) = (Manual::new(), Probe::default());
        let entered = time.ex.enter();
        let survivor = set(&probe, 1);
        drop(set(&probe, 1));
        drop(entered);
        drop(time);
        drop(survivor);
    };
    round();
    assert_eq!(HeapUse::of(round).live_bytes, 0);
}
