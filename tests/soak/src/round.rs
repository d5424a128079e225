//! One round: work from every thread, and then no more, so that every task must end.
//!
//! Steady traffic would hide a lost wake, since the next one would rouse the executor. So rounds
//! are short, and nothing prods the executor at the end but the wakes that its tasks wait for.

use std::thread;

use futures::StreamExt;
use futures::channel::mpsc;
use runq_exec::Executor;

use crate::executors::{Target, live_briefly};
use crate::rng::Rng;
use crate::{chores, jobs};

const OUTSIDE_THREADS: usize = 4;

pub fn run(lasting: &Executor, mut rng: Rng) {
    Target::Lasting.point_at(lasting);
    Target::Brief.point_at(&Executor::fair());
    // New work has stopped when every sender has been dropped.
    let (working, mut stopped) = mpsc::unbounded::<()>();

    let mut threads = Vec::new();
    for _ in 0..OUTSIDE_THREADS {
        let (mut rng, working) = (rng.fork(), working.clone());
        threads.push(thread::spawn(move || {
            for _ in 0..rng.below(40) {
                jobs::spawn_from_outside(&mut rng);
                chores::run_one();
            }
            drop(working);
            chores::serve();
        }));
    }
    let mut its_rng = rng.fork();
    threads.push(thread::spawn(move || {
        (0..its_rng.below(4)).for_each(|_| live_briefly(&mut its_rng, true));
        drop(working);
    }));

    jobs::populate(lasting, &mut rng);
    lasting.block_on(stopped.next());
    lasting.run();
    // This thread's task table outlives the executor, and so shows what its drop leaks.
    live_briefly(&mut rng, false);
    lasting.run();

    (0..OUTSIDE_THREADS).for_each(|_| chores::dismiss_one());
    for thread in threads {
        thread.join().expect("a panic ends the process");
    }
}
