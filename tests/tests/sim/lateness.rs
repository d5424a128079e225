//! Ready tasks that run late, without bound or within a jitter.

use std::time::Duration;

use futures::channel::oneshot;
use runq_exec::sim::Sim;
use runq_exec::spawn;
use runq_exec::time::{Instant, sleep, timeout};

use crate::support::{assert_says, found_and_replayed, sim};

const MS: Duration = Duration::from_millis(1);

async fn reply_within(limit: Duration) {
    let (reply, answer) = oneshot::channel();
    spawn(async {
        sleep(20 * MS).await;
        let _asker_may_be_gone = reply.send(());
    });
    assert!(timeout(limit, answer).await.is_ok(), "too late");
}

#[test]
fn a_lone_task_can_be_late_when_time_passes() {
    assert!(
        sim()
            .exhaustive()
            .check(|| reply_within(500 * MS))
            .unwrap()
            .is_complete()
    );
    let failure = found_and_replayed(sim().time_passes(), || reply_within(500 * MS));
    assert_says(&failure, &["too late", "let time pass"]);
}

#[test]
fn jitter_expires_a_tight_timeout_and_its_token_needs_no_option() {
    let failure = found_and_replayed(sim().jitter(10 * MS), || reply_within(25 * MS));
    assert_says(&failure, &["too late", "have the ready tasks run"]);
    assert!(
        Sim::new()
            .replay(failure.token())
            .check(|| reply_within(25 * MS))
            .is_err()
    );
}

#[test]
fn jitter_spares_a_timeout_with_room() {
    let summary = sim()
        .jitter(10 * MS)
        .exhaustive()
        .check(|| reply_within(500 * MS))
        .unwrap();
    assert!(
        summary.is_complete() && summary.schedules() > 10,
        "{summary}"
    );
}

#[test]
fn no_task_is_later_than_the_jitter_however_many_others_run_first() {
    let search = sim().jitter(10 * MS).check(|| async {
        let naps = [1, 2, 3, 4, 5, 6].map(|ms| {
            spawn(async move {
                for _ in 0..3 {
                    let due = Instant::now() + ms * MS;
                    sleep(ms * MS).await;
                    assert!(due.elapsed() <= 10 * MS, "{:?}", due.elapsed());
                }
            })
        });
        futures::future::try_join_all(naps).await.unwrap();
    });
    assert!(search.unwrap().searched().contains(&"time passing"));
}
