//! A job that fills a group, then pauses, retunes or kills it.

use std::time::Duration;

use runq_exec::time::sleep;
use runq_exec::{Group, Turn, spawn};

use super::{OnDrop, any, local};
use crate::rng::Rng;

pub async fn disturb(rng: Rng) {
    // A `Group` is not `Send`, as a job must be.
    let child = spawn(disturb_locally(rng));
    child
        .await
        .expect("a child is cancelled only with its parent");
}

async fn disturb_locally(mut rng: Rng) {
    let mut builder = Group::builder().turn(any_turn(&mut rng));
    if rng.one_in(3) {
        builder = builder.exclusive();
    }
    let group = builder.priority(any_priority(&mut rng)).build();
    let members: Vec<_> = (0..rng.below(12))
        .map(|_| group.spawn(local(any(&mut rng))))
        .collect();
    sleep(rng.moment()).await;

    let paused = rng.one_in(2).then(|| {
        group.pause();
        OnDrop(|| group.resume())
    });
    sleep(rng.moment()).await;
    let killed = rng.one_in(3);
    if killed {
        group.kill();
    } else {
        group.set_turn(any_turn(&mut rng));
        group.set_priority(any_priority(&mut rng));
    }
    drop(paused);

    group.join().await;
    for member in members {
        assert!(member.is_finished(), "a task outlived its group's `join`");
        if let Err(error) = member.await {
            assert!(killed && error.is_cancelled(), "{error}");
        }
    }
}

fn any_turn(rng: &mut Rng) -> Turn {
    match rng.below(3) {
        0 => Turn::Length,
        1 => Turn::Time(Duration::from_micros(1) + rng.moment()),
        _ => Turn::Polls(1 + rng.below(32)),
    }
}

fn any_priority(rng: &mut Rng) -> i32 {
    rng.below(3) as i32 - 1
}
