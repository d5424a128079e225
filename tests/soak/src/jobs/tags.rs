//! Jobs that wait on one table, which every thread shares for the whole run.

use std::sync::LazyLock;

use futures::channel::oneshot;
use runq_exec::tag::{Tags, Wait};

use crate::chores;
use crate::rng::Rng;

static TAGS: LazyLock<Tags<u64>> = LazyLock::new(Tags::new);

pub async fn wait_for_signal(mut rng: Rng) {
    let tag = rng.number();
    let (wait, _) = wait_and_signal(tag, &mut rng);
    assert_eq!(wait.await, tag);
}

pub async fn signal_races_timeout(mut rng: Rng) {
    let (wait, delivered) = wait_and_signal(rng.number(), &mut rng);
    let received = wait.timeout(rng.moment()).await.is_ok();
    assert_eq!(delivered.await, Ok(received), "signal and wait disagree");
}

/// Also gives whether the signal found a waiter.
fn wait_and_signal(tag: u64, rng: &mut Rng) -> (Wait<u64>, oneshot::Receiver<bool>) {
    let (wait, is_concrete) = match rng.below(3) {
        0 => (TAGS.wait(tag), true),
        1 => (TAGS.wait_any([rng.number(), tag]), true),
        _ => (TAGS.wait_where(move |other| *other == tag), false),
    };
    let (report, delivered) = oneshot::channel();
    let way = rng.below(3);
    chores::post("outside: signals", move || {
        _ = report.send(match way {
            0 => TAGS.signal_one(&tag),
            1 if is_concrete => TAGS.signal_where(|other| *other == tag) == 1,
            _ => TAGS.signal(&tag) == 1,
        });
    });
    (wait, delivered)
}
