//! Runs the same three tasks under three arrangements of queues, and prints the orders side by side.

use std::cell::RefCell;
use std::rc::Rc;

use runq_exec::{Runq, Strip, yield_now};

const STEPS: usize = 3;

type Log = Rc<RefCell<Vec<String>>>;

/// A task that logs each of its steps, and yields between them.
fn task(name: char, log: &Log) -> Strip {
    let log = log.clone();
    Strip::from_future(async move {
        for step in 1..=STEPS {
            log.borrow_mut().push(format!("{name}{step}"));
            if step < STEPS {
                yield_now().await;
            }
        }
    })
}

/// Puts task A on `root`, and B and C on `others`, then steps `root` until it is empty.
fn order(root: &Runq, others: &Runq) -> Vec<String> {
    let log = Log::default();
    root.add(task('A', &log));
    others.add(task('B', &log));
    others.add(task('C', &log));
    while root.step() {}
    log.take()
}

fn main() {
    let queue = Runq::fair();
    let fair = order(&queue, &queue);

    let queue = Runq::exclusive();
    let exclusive = order(&queue, &queue);

    let superior = Runq::fair();
    let subordinate = order(&superior, &Runq::subordinate(&superior, Runq::exclusive()));

    println!("poll  fair  exclusive  subordinate");
    for poll in 0..fair.len() {
        println!(
            "{:>4}  {:4}  {:9}  {}",
            poll + 1,
            fair[poll],
            exclusive[poll],
            subordinate[poll]
        );
    }
    println!(
        "
Tasks A, B and C each take {STEPS} steps, and yield between them.
fair:         a task that yields goes to the back.
exclusive:    a task that yields goes to the front, so it runs to its end.
subordinate:  B and C are on an exclusive queue, which takes turns with A on a fair one.
              A turn has as many polls as the subordinate has ready tasks."
    );
}
