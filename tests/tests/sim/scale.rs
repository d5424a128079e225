//! Large runs and long searches.

use runq_exec::time::{advance, sleep};
use runq_exec::{spawn, yield_now};
use runq_exec_tests::{HeapUse, with_small_stack};

use crate::support::{SECOND, in_group, sim};

async fn crowd(tasks: u32) {
    in_group(|group| {
        for index in 0..tasks {
            group.spawn(async move {
                yield_now().await;
                sleep(SECOND * (index % 1000)).await;
            });
        }
    })
    .await;
}

/// Work that grew with the square of the tasks would pass the deadline.
#[test]
fn memory_and_time_grow_with_the_tasks_and_no_faster() {
    with_small_stack(|| {
        let peak = |tasks| {
            let search = || assert!(sim().schedules(2).check(|| crowd(tasks)).is_ok());
            HeapUse::of(search).peak_bytes
        };
        let (small, large) = (peak(12_500), peak(100_000));
        assert!(
            large < 10 * small && large < 100_000 * 1500,
            "{small} {large}"
        );
    });
}

#[test]
fn many_tasks_can_each_advance_the_clock() {
    let test = || {
        in_group(|group| {
            for index in 0..100_000 {
                group.spawn(advance(SECOND * index));
            }
        })
    };
    with_small_stack(move || sim().schedules(1).check(test)).unwrap();
}

#[test]
fn a_deadlock_of_a_long_chain_of_tasks_is_reported() {
    let failure = with_small_stack(|| {
        sim().schedules(1).check(|| async {
            let mut last = spawn(std::future::pending());
            for _ in 1..100_000 {
                last = spawn(async { last.await.unwrap() });
            }
            last.await.unwrap()
        })
    });
    let report = failure.unwrap_err().to_string();
    for part in [
        "main waits for task#100000",
        "each of 99999 tasks",
        "  task#1 (spawned",
    ] {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn a_longer_search_takes_no_more_memory() {
    let peak = |schedules| {
        let search = || assert!(sim().schedules(schedules).check(|| crowd(3)).is_ok());
        HeapUse::of(search).peak_bytes
    };
    let (short, long) = (peak(100), peak(5000));
    assert!(long < 2 * short, "{short} {long}");
}
